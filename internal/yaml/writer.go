package yaml

import (
	"strings"
	"unicode/utf8"
)

// writer tracks the column and indentation of the text being dumped.
type writer struct {
	strings.Builder
	DumpOptions
	column    int
	indent    int  // -1 outside every collection
	spaced    bool // the next token needs no space before it
	indenting bool // the line holds only indentation so far
}

type indicatorFlags int

const (
	spaceBefore indicatorFlags = 1 << iota
	countsAsSpace
	countsAsIndent
)

func (w *writer) put(text string) {
	w.WriteString(text)
	w.column += utf8.RuneCountInString(text)
}

func (w *writer) putRune(c rune) {
	w.WriteRune(c)
	w.column++
}

func (w *writer) lineBreak(c rune) {
	w.WriteRune(c)
	w.column = 0
	w.indenting = true
}

func (w *writer) indicator(text string, flags indicatorFlags) {
	if flags&spaceBefore != 0 && !w.spaced {
		w.put(" ")
	}
	w.put(text)
	w.spaced = flags&countsAsSpace != 0
	w.indenting = w.indenting && flags&countsAsIndent != 0
}

// newLine moves to the current indentation, on this line if nothing is in the way.
func (w *writer) newLine() {
	indent := max(w.indent, 0)
	if !w.indenting || w.column > indent || w.column == indent && !w.spaced {
		w.lineBreak('\n')
	}
	w.put(strings.Repeat(" ", indent-w.column))
	w.spaced, w.indenting = true, true
}

func (w *writer) pastWidth() bool { return w.column > w.Width }

func (w *writer) wrap() {
	if w.pastWidth() {
		w.newLine()
	}
}

func (w *writer) deepenFlow() { w.indent = max(w.indent, 0) + w.Indent }

func (w *writer) deepenBlock() {
	if w.indent < 0 {
		w.indent = 0
	} else {
		w.indent += w.Indent
	}
}

func (w *writer) restoreIndent(indent int) { w.indent = indent }
