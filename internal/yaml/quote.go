package yaml

import (
	"math"
	"strings"
)

// DoubleQuoted writes text as one double-quoted scalar, with no final newline.
// Of the options, Width and ASCII count.
func DoubleQuoted(text string, options DumpOptions) string {
	if options.Width == 0 {
		options.Width = 80
	} else if options.Width < 0 {
		options.Width = math.MaxInt
	}
	d := dumper{writer: writer{DumpOptions: options, indent: 2, spaced: true}}
	d.doubleQuoted([]rune(text), true)
	return d.String()
}

// SingleQuoted writes text as one single-quoted scalar, with no final newline.
func SingleQuoted(text string) string {
	var out strings.Builder
	previous := rune(0)
	for _, c := range text {
		// A lone newline would be folded into a space.
		if c == '\'' || c == '\n' && !isBreak(previous) {
			out.WriteRune(c)
		}
		out.WriteRune(c)
		previous = c
	}
	return "'" + out.String() + "'"
}
