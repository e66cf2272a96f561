// Package plain keeps text from steering the terminal, the template or the command that it is put in.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isControl includes the marks that reorder text, but neither tabs nor newlines.
func isControl(c rune) bool {
	return unicode.IsControl(c) && c != '\n' && c != '\t' || c >= '\u202a' && c <= '\u202e' || c >= '\u2066' && c <= '\u2069'
}

// Text replaces with "?" every character that a terminal would act on, but for tabs and newlines.
func Text(text string) string {
	return strings.Map(func(c rune) rune {
		if isControl(c) {
			return '?'
		}
		return c
	}, text)
}

// JSON escapes those of them that encoders leave in a document's strings.
func JSON(document string) string {
	if !strings.ContainsFunc(document, isControl) {
		return document
	}
	var escaped strings.Builder
	for _, c := range document {
		if isControl(c) {
			fmt.Fprintf(&escaped, `\u%04x`, c)
		} else {
			escaped.WriteRune(c)
		}
	}
	return escaped.String()
}

// IsLine reports whether text is one line wherever it is put, and reads as it is written. YAML and
// Python also end a line at U+2028 and U+2029, which are no control characters.
func IsLine(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(c rune) bool {
		return unicode.IsControl(c) || c > unicode.MaxLatin1 && unicode.In(c, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	})
}

// IsWord reports whether text means only itself on a command line: to a shell, to flags, and as a glob or in a list of ids.
func IsWord(text string) bool {
	return text != "" && text[0] != '-' && !strings.ContainsFunc(text, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-@:+", c)
	})
}
