package function

import (
	"strings"
	"testing"

	"brine/internal/value"
)

// No word of a command line is lost, and a keyword is typed alike by the client and by a minion.
func FuzzArguments(f *testing.F) {
	for _, word := range []string{"a=1", "pillar={a: [b, 0644]}", "echo a: b # c", "a==b", "20270101000000000000", "'q'", "é.x-1=\xff"} {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		parsed := ParseArgs([]string{word})
		if len(parsed) != 1 {
			t.Fatalf("got %s", value.Repr(value.Tuple(parsed)))
		}
		if !strings.Contains(word, kwargMarker) {
			_, atClient := SplitArgs(parsed)
			if _, atMinion := SplitArgs([]value.Value{value.Str(word)}); atMinion.Len() > 0 && value.Repr(atMinion) != value.Repr(atClient) {
				t.Errorf("the client reads %s, and a minion %s", value.Repr(atClient), value.Repr(atMinion))
			}
		}
		if _, isText := value.AsString(parsed[0]); isText && strings.Contains(word, "#") && parsed[0] != value.FromRaw(word) {
			t.Errorf("a comment was cut: %s", value.Repr(parsed[0]))
		}
	})
}
