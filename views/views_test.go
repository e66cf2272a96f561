package views

import (
	"slices"
	"testing"
	"time"

	"brine/backend/fleet"
)

func TestCleanSpellsOutWhatCouldSteerATerminal(t *testing.T) {
	for given, want := range map[string]string{
		"plain 東京 é": "plain 東京 é", "\x1b[2J\r\n\t\x7f": `\x1b[2J\r\n\t\x7f`, "\u009b\u202e\u2028": `\u009b\u202e\u2028`, "\x9b\xff": `\x9b\xff`,
	} {
		if got := Clean(given); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTextIsMeasuredInCells(t *testing.T) {
	var rows []string
	for _, row := range ink(plain, "one two three 東京東京東京東").wrap(9, 2) {
		rows = append(rows, row.String())
	}
	rows = append(rows, ink(plain, "東京東京").fit(6).String(), fitEnds(plain, "web.example.com-17", 9).String())
	if want := []string{"one two", "  three", "  東京東", "  京東京", "  東", "東京… ", "web.…m-17"}; !slices.Equal(rows, want) {
		t.Errorf("got %q, want %q", rows, want)
	}
}

func TestBriefDeafnessKeepsACellOfItsLane(t *testing.T) {
	start := time.Unix(1000, 0)
	at := func(seconds float64) time.Time { return start.Add(time.Duration(seconds * float64(time.Second))) }
	got := newAxis(at(10), 10*time.Second, 11).minionLane([]fleet.Span{
		{From: at(1), To: at(4.1), Condition: fleet.Connected, Columns: []int{0}},
		{From: at(4.1), To: at(4.2), Condition: fleet.Deaf},
		{From: at(4.2), To: at(8), Condition: fleet.Connected, Columns: []int{1}},
		{From: at(8), To: at(10), Condition: fleet.Stopped},
	})
	if want := "·A━━▆B━━▁▁▁"; got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
