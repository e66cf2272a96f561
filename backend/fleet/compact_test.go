package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"brine/backend/source"
	"brine/internal/value"
)

func TestBudgetShrinksOnlyForALargeFleet(t *testing.T) {
	for minions, want := range map[int]int{0: 1000, 2500: 1000, 5000: 500, 10_000: 250, MaxMinions: 250} {
		if got := Budget(1000, minions); got != want {
			t.Errorf("%d minions get %d, want %d", minions, got, want)
		}
	}
}

func TestAPackedMomentReadsTheSame(t *testing.T) {
	at := time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)
	for _, want := range []Moment{{}, {Time: time.Unix(0, 0).UTC()}, {Lost, at, at.Add(-1), "web", "a", "b", ReasonMoved, 7, Inferred, "why"}} {
		packed := want.pack()
		if got := packed.unpack(want.Minion); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestGrainsReadTheSameSharedOrNot(t *testing.T) {
	s := newScript(t)
	long := strings.Repeat("x", 2*maxGrainBytes)
	grainsOf := func(id string) []Grain {
		return []Grain{{"empty", ""}, {"id", id}, {"long", id + long}, {"os", "Debian"}}
	}
	for n := range 4 {
		id, data := fmt.Sprint("web", n%3), value.NewDict()
		for _, grain := range slices.Backward(grainsOf(id)) {
			data.SetStr(grain.Name, grain.Text)
		}
		s.observe("a", source.Grains{Minion: id, Data: data})
	}
	snapshot := s.fleet.Snapshot(s.now)
	for _, m := range snapshot.Minions {
		want := grainsOf(m.ID)
		want[2].Text = want[2].Text[:maxGrainBytes] + "…"
		if got := m.Grains(); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		for _, grain := range append(want, Grain{Name: "absent"}) {
			if text, known := GrainReader(grain.Name)(&m); text != grain.Text || known != (grain.Name != "absent") {
				t.Errorf("%s of %s is %q, %v", grain.Name, m.ID, text, known)
			}
		}
	}
	if a, b := snapshot.Minions[1].record.grains.common, snapshot.Minions[2].record.grains.common; len(a) != 2 || &a[0] != &b[0] {
		t.Errorf("%v and %v are not one list of two", a, b)
	}
}
