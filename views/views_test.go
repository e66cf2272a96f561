package views

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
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

// largeFleet has 10,000 minions that each failed over once among 3 masters.
func largeFleet(now time.Time) *fleet.Fleet {
	state := fleet.New()
	for n := range 10_000 {
		id := fmt.Sprintf("minion-%05d", n)
		report := event.LinkReport{Minion: id, Epoch: "e", Time: now, TTL: time.Hour, Via: "b", Links: []event.Link{
			{Master: "a", State: event.LinkDown, Since: now}, {Master: "b", State: event.LinkUp, Since: now}, {Master: "c", State: event.LinkStandby},
		}, Transitions: []event.Transition{
			{Sequence: 1, Time: now.Add(-time.Hour), Master: "a", To: event.LinkUp},
			{Sequence: 2, Time: now.Add(-time.Duration(n)), Master: "a", To: event.LinkDown},
			{Sequence: 3, Time: now, Master: "b", To: event.LinkUp, Reason: event.ReasonFailover},
		}}
		for _, fact := range []source.Fact{
			source.NewEvent(event.Event{Tag: report.Tag(), Data: value.NewDict().SetStr("id", id).Set("data", report.Data())}),
			source.NewEvent(event.Event{Tag: "app/tick", Data: value.NewDict().SetStr("id", id)}),
			source.Pillar{Minion: id, Digest: "d", Data: value.NewDict().SetStr("id", id)},
		} {
			state.Apply(source.Observation{Source: "b", Time: now, Fact: fact})
		}
	}
	return state
}

// BenchmarkFrame draws a fresh snapshot each time, at 200x50.
func BenchmarkFrame(b *testing.B) {
	now := time.Now()
	state := largeFleet(now)
	b.Run("Snapshot", func(b *testing.B) {
		for b.Loop() {
			state.Snapshot(now)
		}
	})
	for view := range ViewCount {
		b.Run(view.String(), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				snapshot := state.Snapshot(now)
				b.StartTimer()
				Render(snapshot, &State{Width: 200, Height: 50, Palette: Colors256, Zone: time.UTC, View: view})
			}
		})
	}
}
