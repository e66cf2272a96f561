package py

import (
	"slices"
	"strings"
	"unicode/utf8"

	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

func defineSplits(t Table) {
	t.DefFree("split rsplit", "sep=None, maxsplit=-1", split)
	t.DefFree("splitlines", "keepends=False", func(c Call) Value {
		var lines []Value
		for _, line := range SplitLines(c.SelfText(), c.Bool(0)) {
			lines = c.Push(lines, Like(c.Self, line))
		}
		return value.NewList(lines...)
	})
	t.Def("partition rpartition", "sep", func(c Call) Value {
		text, separator := c.SelfText(), c.separator()
		before, after, found := strings.Cut(text, separator)
		if c.Name == "rpartition" {
			after, before, found = cutLast(text, separator)
		}
		if !found {
			separator = ""
		}
		return value.Tuple{Like(c.Self, before), Like(c.Self, separator), Like(c.Self, after)}
	})
}

func (c Call) separator() string {
	if c.Str(0) == "" {
		Raise("empty separator")
	}
	return c.Str(0)
}

// cutLast is strings.Cut from the other end: the last part comes first.
func cutLast(text, separator string) (last, rest string, found bool) {
	if i := strings.LastIndex(text, separator); i >= 0 {
		return text[i+len(separator):], text[:i], true
	}
	return text, "", false
}

func cutWord(text string) (word, rest string, more bool) {
	rest = strings.TrimLeftFunc(text, notSpace)
	word, rest = text[:len(text)-len(rest)], strings.TrimLeftFunc(rest, syntax.IsSpace)
	return word, rest, rest != ""
}

func cutLastWord(text string) (word, rest string, more bool) {
	rest = strings.TrimRightFunc(text, notSpace)
	word, rest = text[len(rest):], strings.TrimRightFunc(rest, syntax.IsSpace)
	return word, rest, rest != ""
}

func notSpace(r rune) bool { return !syntax.IsSpace(r) }

func split(c Call) Value {
	text, more, backwards := c.SelfText(), true, c.Name == "rsplit"
	cut, cutAt, trim := cutWord, strings.Cut, strings.TrimLeftFunc
	if backwards {
		cut, cutAt, trim = cutLastWord, cutLast, strings.TrimRightFunc
	}
	if c.Args[0] == nil {
		text = trim(text, syntax.IsSpace)
		more = text != ""
	} else {
		separator := c.separator()
		cut = func(text string) (string, string, bool) { return cutAt(text, separator) }
	}
	var parts []Value
	for limit := c.Int(1); more; limit-- {
		part := text
		if more = limit != 0; more {
			part, text, more = cut(text)
		}
		parts = c.Push(parts, Like(c.Self, part))
	}
	if backwards {
		slices.Reverse(parts)
	}
	return value.NewList(parts...)
}

func endsLine(r rune) bool {
	return r >= '\n' && r <= '\r' || r >= 0x1c && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029
}

// SplitLines is Python's splitlines.
func SplitLines(text string, keepEnds bool) []string {
	var lines []string
	for text != "" {
		Fit(ItemBytes * len(lines))
		end := strings.IndexFunc(text, endsLine)
		if end < 0 {
			return append(lines, text)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			size = 2
		}
		next := end + size
		if keepEnds {
			end = next
		}
		lines, text = append(lines, text[:end]), text[next:]
	}
	return lines
}
