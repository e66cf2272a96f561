package pyre

import (
	"errors"
	"testing"
	"unicode/utf8"
)

// Escaped text matches itself, and putting each match in its own place changes nothing.
func FuzzPattern(f *testing.F) {
	f.Add(`(?i)^(?P<a>[^\W\d]+)\s{,2}(?P=a)(?<!x)\Z`, `\g<a>\1\n`, "ab AB")
	f.Add(`(?x) [\x41-\u00e9]*+ (?#c) (a)?(?(1)b|\101) # d`, `\0`, "éA")
	f.Fuzz(func(t *testing.T, pattern, replacement, text string) {
		if !utf8.ValidString(text) || len(text) > 100 {
			return
		}
		literal, err := Compile(Escape(text), Verbose)
		if err != nil {
			t.Fatal(err)
		}
		if match, err := literal.FullMatch(text); match == nil && err == nil {
			t.Errorf("%q does not match its text", Escape(text))
		}
		re, err := Compile(pattern, 0)
		if err != nil {
			return
		}
		re.anywhere.MatchTimeout = Timeout / 20
		if same, err := re.Sub(`\g<0>`, text, 0); same != text && !errors.Is(err, ErrTimeout) {
			t.Errorf("got %q, %v", same, err)
		}
		if match, err := re.Search(text); match == nil && err == nil {
			if same, err := re.Sub(replacement, text, 0); err == nil && same != text {
				t.Errorf("without a match, got %q", same)
			}
		} else {
			_, _ = re.Sub(replacement, text, 1) // any answer but a panic
		}
	})
}
