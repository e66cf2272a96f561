package tui

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
	"brine/views"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

const (
	brineFleet   = "testdata/demo.jsonl" // brine tail --record, through the demo's tour
	awkwardFleet = "testdata/awkward.jsonl"
	stock3008    = "../backend/testdata/stock-3008.2.jsonl"
	stock3006    = "../backend/testdata/stock-3006.26.jsonl"
)

// console is the real model, with a fleet that the test feeds.
type console struct {
	*testing.T
	*model
	fleet *fleet.Fleet
}

func replay(t *testing.T, path string) *fleet.Fleet {
	sources, err := source.Open([]string{path})
	if err != nil {
		t.Fatal(err)
	}
	feed, state := source.Start(t.Context(), sources, source.Options{}), fleet.New()
	defer feed.Close()
	for {
		batch, err := feed.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return state
		} else if err != nil {
			t.Fatal(err)
		}
		for _, o := range batch {
			state.Apply(o)
		}
	}
}

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func show(t *testing.T, state *fleet.Fleet, width, height int, actions ...Action) console {
	c := console{t, newModel(Options{First: state.Snapshot(state.Clock(noon)), Zone: time.UTC, Actions: actions}), state}
	c.Update(tea.WindowSizeMsg{Width: width, Height: height})
	return c
}

// keys presses the named keys, and types any other word.
func (c console) keys(words string) console {
	named := map[string]tea.KeyType{
		"enter": tea.KeyEnter, "esc": tea.KeyEsc, "tab": tea.KeyTab, "up": tea.KeyUp, "left": tea.KeyLeft, "right": tea.KeyRight,
		"pgdown": tea.KeyPgDown, "backspace": tea.KeyBackspace, "ctrl+c": tea.KeyCtrlC, "ctrl+d": tea.KeyCtrlD, "ctrl+k": tea.KeyCtrlK,
	}
	for word := range strings.FieldsSeq(words) {
		if kind, ok := named[word]; ok {
			c.Update(tea.KeyMsg{Type: kind})
		} else {
			c.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(word)})
		}
	}
	return c
}

func (c console) shows(patterns ...string) console {
	c.Helper()
	for _, pattern := range patterns {
		pattern, absent := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile(pattern).MatchString(c.View()) == absent {
			c.Fatalf("%q: absent should be %v in\n%s", pattern, absent, c.View())
		}
	}
	return c
}

func (c console) fire(tag, minion string) console {
	data := value.NewDict().SetStr("id", minion).SetStr("cmd", "_minion_event")
	c.fleet.Apply(source.Observation{Source: "m1", Time: c.snapshot.Now, Fact: source.NewEvent(event.Event{Tag: tag, Data: data})})
	c.Update(c.fleet.Snapshot(c.snapshot.Now))
	return c
}

func observed(facts ...source.Fact) *fleet.Fleet {
	state := fleet.New()
	for _, fact := range facts {
		state.Apply(source.Observation{Source: "m1", Time: noon.Add(-time.Minute), Fact: fact})
	}
	return state
}

func compareGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, _ := os.ReadFile(path); got != string(want) {
		t.Errorf("%s differs; if the change is meant, run with -update:\n%s", path, got)
	}
}

func TestGoldenScreens(t *testing.T) {
	for name, state := range map[string]*fleet.Fleet{
		"brine": replay(t, brineFleet), "stock": replay(t, stock3008), "awkward": replay(t, awkwardFleet),
		"empty": observed(source.Connected{}), "down": observed(source.Gap{Down: true, Reason: "the master is not running"}),
	} {
		for _, size := range [][2]int{{80, 24}, {200, 50}} {
			var got string
			for _, keys := range []string{"1", "2", "3", "4", "5", "6"} {
				got += regexp.MustCompile(`(?m) +$`).ReplaceAllString(show(t, state, size[0], size[1]).keys(keys).View(), "") + "\n\n"
			}
			path := filepath.Join("testdata", "screens", fmt.Sprintf("%s-%dx%d.txt", name, size[0], size[1]))
			compareGolden(t, path, got)
		}
	}
}

// fits fails unless the screen is exactly this size, with no control character but those of its colours.
func (c console) fits(size [2]int) {
	c.Helper()
	rows := strings.Split(regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(c.View(), ""), "\n")
	for _, row := range rows {
		if len(rows) != size[1] || ansi.StringWidth(row) != size[0] || strings.ContainsFunc(row, unicode.IsControl) || strings.Contains(row, "\u202e") {
			c.Fatalf("at %v: %d rows, with %q in\n%s", size, len(rows), row, c.View())
		}
	}
}

func TestEveryScreenFitsAndIsSafe(t *testing.T) {
	for _, state := range []*fleet.Fleet{replay(t, awkwardFleet), replay(t, stock3006), fleet.New()} {
		for _, size := range [][2]int{{1, 1}, {39, 9}, {40, 10}, {41, 13}, {59, 16}, {73, 21}, {125, 30}, {181, 11}} {
			c := show(t, state, size[0], size[1], Action{Key: "K", Label: "kill"})
			c.state.Palette = views.Colors256
			for key := range strings.FieldsSeq("j j enter esc G right ? G esc 2 k r k k tab w pgdown esc d 3 r left m 4 - + + j G /東京 enter :\x1b[2J enter") {
				c.keys(key).fits(size)
			}
		}
	}
}

func TestStockFleetsAsRecorded(t *testing.T) {
	for _, path := range []string{stock3008, stock3006} {
		c := show(t, replay(t, path), 200, 50)
		c.shows(`hot1 +~ok +~ seen.*~ seen`, `roam1 +~ok +~ left.*~ seen`)
		c.keys("2d").shows(`unique +hot1 +deploy/finished`, `▸.*probable-duplicate +hot1 +deploy/finished`, `__pub_jid`, `!salt/auth`)
		c.keys("3").shows(`hot1 +changed`, `~ db:password`, `\+ cache`, `- legacy`)
		c.keys("4").shows(`~ roam1 +failed over from m1 to m2 · inferred, between \S+ and \S+ · a sign-in on m2, and silence on m1`, `!hot1 +failed`)
	}
}

func TestScrollingPausesTheViewButNotTheCollection(t *testing.T) {
	c := show(t, observed(source.Connected{}), 80, 24).keys("2").fire("one", "web").fire("two", "web").shows(`▸.*two`, `following`)
	c.keys("k").fire("three", "web").shows(`▸.*one`, `paused, 1 waiting`, `!three`)
	c.keys("G").shows(`▸.*three`, `following`)
	c.keys("s").fire("four", "web").shows(`!four`).keys("s").shows(`▸.*four`)
}

func TestSelectionSticksToAMinion(t *testing.T) {
	c := show(t, observed(source.Connected{}), 80, 24).fire("x", "b").fire("x", "c").keys("j").shows(`▸c `)
	c.fire("x", "a").shows(`▸c `).keys("t").shows(`Timeline 5`, `▸c `).keys("e").shows(`1 of 3 /c`)
}

func TestFilter(t *testing.T) {
	c := show(t, replay(t, stock3008), 80, 24)
	c.keys("/ROAMq").shows(`0 of 2 /ROAMq`, `Nothing matches`).keys("backspace enter").shows(`1 of 2`, `▸roam1`)
	c.keys("esc /!roam enter").shows(`▸hot1`, `!roam1`).keys("esc esc esc ctrl+d ctrl+k").shows(`Minions 2 `)
	if c.quitting {
		t.Error("a letter in a prompt, or esc, quit")
	}
}

func TestCommands(t *testing.T) {
	c := show(t, replay(t, stock3008), 80, 24)
	c.keys(":ti").shows(`:ti meline`).keys("tab enter").shows(`Timeline 5`)
	c.keys(":ls enter").shows(`No command "ls"`).keys("1: up up enter").shows(`Timeline 5`)
	if c.keys(":q enter"); !c.quitting {
		t.Error(":q did not quit")
	}
}

func TestDuplicateLeadsToItsFirstThroughAFilter(t *testing.T) {
	show(t, replay(t, stock3008), 200, 50).keys("2 /probable enter").shows(`Events 1 of`).
		keys("f").shows(`▸.*unique +hot1 +deploy/finished`, `1 ×\s+│?(?s:.*)probable-duplicate`)
}

func TestPillarIsMaskedUntilRevealedAndOnlyInThatView(t *testing.T) {
	c := show(t, replay(t, awkwardFleet), 200, 50)
	c.keys("3").shows(`!hunter2`, `rev main@fedcba98`, `rev main@01234567`, `Rendering SLS 'db' failed`).keys("r").shows(`"hunter2"`, `revealed`)
	c.keys("2 /pillar enter k").shows(`!hunter2`, `masked`).keys("r").shows(`password: hunter2`)
}

func TestPillarBetweenGenerationsAndMasters(t *testing.T) {
	c := show(t, replay(t, stock3008), 80, 24).keys("3").shows(`1 changed, 1 added, 1 removed`)
	c.keys("left left left").shows(`The first that is known: 4 keys`)
	c.keys("m").shows(`- \S+ m1`, `\+ \S+ m2`, `No difference in 4 keys`)
}

func TestActionsGetTheSelectionAndCuesYieldToTheOperator(t *testing.T) {
	var got Selection
	c := show(t, replay(t, stock3008), 80, 24, Action{Key: "K", Label: "kill", Help: "end a master", Do: func(s Selection) { got = s }})
	c.Update(Cue{Text: "look here", Turn: true, View: views.Pillar})
	c.shows(`look here`, `Pillar 2`).keys("1 j right K ?").shows(`end a master`).keys("esc")
	c.Update(Cue{Text: "and here", Turn: true, View: views.Timeline})
	if c.shows(`and here`, `Minions 2`); got != (Selection{"roam1", "m2"}) {
		t.Errorf("the action got %+v", got)
	}
}
