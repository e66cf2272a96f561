package pyre

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"brine/internal/value"
)

// answers are those of search, match, fullmatch and sub as Python shows them; nil for an error.
func answers(pattern, text, replacement string) []string {
	re, err := Compile(pattern, 0)
	if err != nil {
		return nil
	}
	var shown []string
	for _, find := range []func(string) (*Match, error){re.Search, re.Match, re.FullMatch} {
		match, _ := find(text)
		if match == nil {
			shown = append(shown, "None")
			continue
		}
		groups := make(value.Tuple, len(match.Groups))
		for i, group := range match.Groups {
			if group.Matched {
				groups[i] = value.Str(group.Text)
			}
		}
		shown = append(shown, value.Repr(groups))
	}
	replaced, err := re.Sub(replacement, text, 0)
	if err != nil {
		return nil
	}
	return append(shown, replaced)
}

func TestAgreesWithPython(t *testing.T) {
	var cases []struct {
		Pattern, Text, Replacement string
		Want                       []string
	}
	data, _ := os.ReadFile("testdata/python.json")
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		if got := answers(c.Pattern, c.Text, c.Replacement); !slices.Equal(got, c.Want) {
			t.Errorf("%s on %q: got %q, want %q", c.Pattern, c.Text, got, c.Want)
		}
	}
}

func TestRunawayPatternEnds(t *testing.T) {
	re, _ := Compile(`(a+)+$`, 0)
	re.anywhere.MatchTimeout = time.Millisecond
	if _, err := re.Search(strings.Repeat("a", 60) + "b"); !errors.Is(err, ErrTimeout) {
		t.Errorf("got %v", err)
	}
}
