package tui

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/value"
	"brine/views"
)

// Two stock masters with one reactor rule: a duplicate, a pillar check, a killed master, and a killed minion that is pinged.
const troubledFleet = "testdata/stock-trouble.jsonl"

// troubled is that recording, once its last ping has gone unanswered for long enough.
func troubled(t *testing.T) *fleet.Fleet {
	state := replay(t, troubledFleet)
	state.Apply(source.Observation{Source: "m1", Time: state.Clock(noon).Add(fleet.PingPatience), Fact: source.Notice{}})
	return state
}

func awkward(t *testing.T) *fleet.Fleet {
	state := replay(t, awkwardFleet)
	grains := value.NewDict().SetStr("os", "東京\x1b[2J").SetStr("名前\u202e", strings.Repeat("値", 100))
	for _, fact := range []source.Fact{source.Grains{Minion: "東京-サーバー-01", Data: grains}, source.Skew{Ahead: -90 * time.Second, Within: time.Second}} {
		state.Apply(source.Observation{Source: "tokyo", Time: state.Clock(noon), Fact: fact})
	}
	return state
}

func (c console) look(words string) console {
	for word := range strings.FieldsSeq(words) {
		if c.keys(word); c.errands.out > 0 {
			c.settle()
		}
	}
	return c
}

func TestGoldenModes(t *testing.T) {
	modes := []string{"b", "b b", "G enter", "2 d z g", "2 J g j", "2 o", "2 H", "3 s", "3 v", "3 c j", "4 i", "4 i G enter"}
	for name, state := range map[string]*fleet.Fleet{
		"trouble": troubled(t), "awkward": awkward(t), "unknown": observed(source.Connected{}, source.Keys{"quiet": source.KeyAccepted}),
		"empty": observed(source.Connected{}), "down": observed(source.Gap{Down: true, Reason: "the master is not running"}),
	} {
		for _, size := range [][2]int{{80, 24}, {200, 50}} {
			var got string
			for _, keys := range modes {
				screen := regexp.MustCompile(`(?m) +$`).ReplaceAllString(show(t, state, size[0], size[1]).look(keys).View(), "")
				got += "keys: " + keys + "\n" + regexp.MustCompile(`(?m)^(│ +│)+\n`).ReplaceAllString(screen, "") + "\n\n"
			}
			path := filepath.Join("testdata", "screens", fmt.Sprintf("modes-%s-%dx%d.txt", name, size[0], size[1]))
			compareGolden(t, path, got)
		}
	}
}

func TestEveryModeFitsAndIsSafe(t *testing.T) {
	for _, state := range []*fleet.Fleet{awkward(t), troubled(t), fleet.New()} {
		for _, size := range [][2]int{{40, 10}, {41, 13}, {73, 21}, {181, 11}} {
			c := show(t, state, size[0], size[1])
			c.state.Palette = views.Colors256
			for key := range strings.FieldsSeq("b enter j b G enter G esc 2 z J o k enter H f G s 3 s v esc esc c j r 4 j j j tab i enter k esc esc") {
				c.look(key).fits(size)
			}
		}
	}
}

func TestQuestionsOnRecordedStockMasters(t *testing.T) {
	c := show(t, troubled(t), 160, 50)
	c.keys("b").shows(`1 deaf`, `▸⊟ 1 ~deaf · m1: a ping went unanswered; m2: a ping`, `Try: Check that salt-minion runs`)
	c.keys("enter").shows(`▸⊞ 1 ~deaf`, `!hot1 +~deaf`).enter(":group saltversion").shows(`2 saltversion: 3008`, `1 deaf · 1 ok`)
	c.keys("2dzk").shows(`×2 +hot1`, `~ 2 reactions, inferred`, `m1 got the event more than once`).keys("J").shows(`"release": "1.4.2"`)
	c.keys("3 c j").shows(`- hot1`, `\+ roam1`, `~ me +•••• → ••••`, `!"hot1"`).keys("r").shows(`"hot1" → "roam1"`)
	c.keys("4i").shows(`events from m1 stopped at \S+ 1 minion turned up elsewhere within 5.1s`, `\? roam1 +heard on m2`)
	c.look("enter").shows(`History`, `▸.* m1 +gap`, `m2 .*salt/auth`).keys("esc").shows(`Incidents 1`)
}

func TestHistoryIsSearchedBeyondTheScrollback(t *testing.T) {
	sources, err := source.Open([]string{troubledFleet})
	if err != nil {
		t.Fatal(err)
	}
	c := show(t, observed(source.Connected{}), 120, 30)
	c.archives = []fleet.Archive{sources[0]}
	c.look("2 /1.4.2 enter H").shows(`History 3 `, `all stored 1.4.2`, `probable dup +deploy/finished`).keys("H").shows(`Nothing older`)
	c.look("/first-secret enter H").shows(`No event was found`).keys("esc").shows(`Events 0`)
}

// slowArchive finds one older event at each step.
type slowArchive struct{ source.Source }

func (a slowArchive) Search(ctx context.Context, q source.Query, sofar source.Found) (source.Found, error) {
	all, err := a.Stored(ctx, q)
	found := source.Found{Events: all[len(all)-len(sofar.Events)-1:]}
	if len(found.Events) < len(all) {
		found.Paused = found.Events[0].Time
	}
	return found, err
}

func TestALongSearchShowsWhatItHasAndEndsWhenLeft(t *testing.T) {
	sources, err := source.Open([]string{troubledFleet})
	if err != nil {
		t.Fatal(err)
	}
	c := show(t, observed(source.Connected{}), 120, 30)
	c.archives = []fleet.Archive{slowArchive{sources[0]}}
	c.keys("2 /1.4.2 enter H").Update(<-c.errands.answers)
	c.shows(`History 1 `, `searched back to \d`).settle().shows(`History 3 `, `probable dup +deploy/finished`, `!searched back`)
	c.keys("/1.4.2 enter H esc").Update(<-c.errands.answers)
	if c.errands.out > 0 {
		t.Error("the search went on after it was left")
	}
}

func TestNoisiestLeadsToItsEvents(t *testing.T) {
	c := show(t, observed(source.Connected{}), 80, 24)
	c.fire("salt/beacon/web/load", "web").fire("salt/beacon/db/load", "db").fire("other", "web")
	c.keys("2").shows(`3/min`).keys("o").shows(`▸2/min .* tag +salt/beacon/\*/load`, `2/min .* minion +web`)
	c.keys("enter").shows(`Events 2 of 3`)
}

func TestSkewIsShown(t *testing.T) {
	show(t, awkward(t), 200, 50).shows(`● tokyo clock -1m30s`, `its clock is -1m30s from ours, give or take 1.0s`)
}
