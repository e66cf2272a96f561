package yaml

import (
	"strings"
	"testing"

	"brine/internal/value"
)

func TestThousandsOfMapsMayGoOnAtTheMargin(t *testing.T) {
	const item = "- k:\n    v: {a: 1,\nb: 'c: d'}\n    t: |\n      e: f\n    -: \"g: h\" # i: j\n"
	v, err := Load([]byte(strings.Repeat(item, 1000)))
	items, _ := value.AsItems(v)
	if len(items) != 1000 || value.Repr(items[999]) != `{'k': {'v': {'a': 1, 'b': 'c: d'}, 't': 'e: f\n', '-': 'g: h'}}` {
		t.Fatalf("got %.200s, %v", value.Repr(v), err)
	}
}

func TestSizeAndRepairsAreBounded(t *testing.T) {
	for want, text := range map[string][]byte{
		"larger than 64 MiB":                   make([]byte, MaxBytes+1),
		"more such places than brine can mend": []byte(strings.Repeat("- 'a'# b\n", 30) + "# " + strings.Repeat("x", 1<<20)),
	} {
		if _, err := Load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
