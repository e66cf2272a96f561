package builtin

import (
	"slices"
	"strings"
	"unicode"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

// wrapper breaks lines where Python's textwrap does.
type wrapper struct {
	*py.Machine
	width              int
	breakLong, hyphens bool
}

func wordwrap(c py.Call) value.Value {
	w := wrapper{c.Machine, c.Int(0), c.Bool(1), c.Bool(3)}
	if w.width <= 0 {
		py.Raise("invalid width %d (must be > 0)", w.width)
	}
	py.Times(len(c.SelfText()), py.ItemBytes) // each character may become a chunk
	var separator value.Value = value.Str("\n")
	if c.Args[2] != nil {
		separator = value.Str(c.Str(2))
	}
	var lines []value.Value
	for _, paragraph := range py.SplitLines(c.SelfText(), false) {
		wrapped := w.wrap(w.chunks([]rune(paragraph)))
		if len(wrapped) == 0 {
			wrapped = []value.Value{value.Str("")}
		}
		lines = c.Push(lines, wrapped...)
	}
	return c.Join(separator, lines, false)
}

func isGap(r rune) bool { return r == ' ' || r == '\t' }

// chunks splits text into gaps and the pieces of words that may end a line.
func (w wrapper) chunks(text []rune) [][]rune {
	var chunks [][]rune
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || isGap(text[i]) != isGap(text[i-1]) || w.hyphens && breaksAtHyphen(text, i) {
			w.Charge(2 * py.ItemBytes)
			chunks, start = append(chunks, text[start:i]), i
		}
	}
	return chunks
}

// breaksAtHyphen reports whether a word may be split before position i.
func breaksAtHyphen(text []rune, i int) bool {
	at := func(offset int) rune {
		if i+offset < 0 || i+offset >= len(text) {
			return ' '
		}
		return text[i+offset]
	}
	letter := func(offset int) bool { return py.IsWordRune(at(offset)) && !unicode.IsDigit(at(offset)) }
	// Two or more hyphens between words are a dash, which is a piece of its own.
	start, end := 0, 0
	for at(0) != '-' && at(start-1) == '-' {
		start--
	}
	for at(-1) != '-' && at(end) == '-' {
		end++
	}
	before := at(start - 1)
	return end-start >= 2 && (py.IsWordRune(before) || strings.ContainsRune(`!"'&.,?`, before)) && py.IsWordRune(at(end)) ||
		at(-1) == '-' && letter(-2) && (letter(-3) || at(-3) == '-' && letter(-4)) &&
			letter(0) && (letter(1) || at(1) == '-' && letter(2))
}

func (w wrapper) wrap(chunks [][]rune) (lines []value.Value) {
	for len(chunks) > 0 {
		w.Step()
		if len(lines) > 0 && isGap(chunks[0][0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		room := w.width
		for ; len(chunks) > 0 && len(chunks[0]) <= room; chunks = chunks[1:] {
			line, room = append(line, chunks[0]), room-len(chunks[0])
		}
		if len(chunks) > 0 && len(chunks[0]) > w.width {
			if w.breakLong {
				end := w.breakPoint(chunks[0], room)
				line, chunks[0] = append(line, chunks[0][:end]), chunks[0][end:]
			} else if len(line) == 0 {
				line, chunks = chunks[:1], chunks[1:]
			}
		}
		if last := len(line) - 1; last >= 0 && (len(line[last]) == 0 || isGap(line[last][0])) {
			line = line[:last]
		}
		if len(line) > 0 {
			lines = w.Push(lines, value.Str(slices.Concat(line...)))
		}
	}
	return lines
}

func (w wrapper) breakPoint(word []rune, room int) int {
	first := slices.IndexFunc(word[:room], func(r rune) bool { return r != '-' })
	for end := room; w.hyphens && first >= 0 && end > first+1; end-- {
		if word[end-1] == '-' {
			return end
		}
	}
	return room
}
