// Package plain keeps text from steering the terminal that shows it.
package plain

import (
	"fmt"
	"strings"
	"unicode"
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
