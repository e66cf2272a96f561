package tui

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"brine/backend"
	"brine/backend/act"
	"brine/backend/fleet"
	"brine/backend/source"
)

const (
	stockJobs   = "testdata/stock-jobs.jsonl" // this console acting on two Salt 3008.2 masters
	awkwardJobs = "testdata/awkward-jobs.jsonl"
)

// showActing is a console whose first master can act on every minion.
func showActing(t *testing.T, state *fleet.Fleet, width, height int) console {
	c, master := show(t, state, width, height), &fakeMaster{}
	for _, m := range c.snapshot.Minions {
		master.minions = append(master.minions, m.ID)
	}
	c.masters = act.Masters{{Name: c.snapshot.Masters[0].Name, Actor: master}}
	return c
}

func TestGoldenJobsAndKeys(t *testing.T) {
	for name, scripts := range map[string][]string{
		stockJobs:   {"5", "5f", "5 /web enter enter", "5s", "6", "6G", "6 * af", "6 j ad"},
		awkwardJobs: {"5", "5 G enter", "5 enter", "5s", "6", "6 jjjj", "6 * ap", "6 * ad"},
	} {
		state := replay(t, name)
		for _, size := range [][2]int{{80, 24}, {200, 50}} {
			var got string
			for _, keys := range scripts {
				got += regexp.MustCompile(`(?m) +$`).ReplaceAllString(showActing(t, state, size[0], size[1]).keys(keys).settle().View(), "") + "\n\n"
			}
			path := fmt.Sprintf("testdata/screens/%s-%dx%d.txt", strings.TrimSuffix(filepath.Base(name), ".jsonl"), size[0], size[1])
			compareGolden(t, path, got)
		}
	}
}

func TestJobsKeysAndDialogsFitAndAreSafe(t *testing.T) {
	state := replay(t, awkwardJobs)
	for _, size := range [][2]int{{1, 1}, {40, 10}, {41, 13}, {79, 21}, {125, 30}} {
		c := showActing(t, state, size[0], size[1])
		for key := range strings.FieldsSeq("5 enter j enter esc esc G enter G f s j 6 j right right * a p pgdown esc a d pgdown esc d :log enter") {
			rows := strings.Split(c.keys(key).settle().View(), "\n")
			for _, row := range rows {
				if len(rows) != size[1] || ansi.StringWidth(row) != size[0] || strings.ContainsFunc(row, unicode.IsControl) {
					t.Fatalf("at %v after %q: %d rows, with %q", size, key, len(rows), row)
				}
			}
			if c.dialog != nil && c.dialog.confirm != nil && size[0] >= 40 {
				c.shows(`o ahead`)
			}
		}
	}
}

func TestStockJobsAsRecorded(t *testing.T) {
	c := show(t, replay(t, stockJobs), 200, 50).keys("5").shows(`!find_job`, `state.single .*G@kernel:Linux and \*1 `, `state.high .*hot1,solo1`)
	c.keys("/sleep enter").shows(`on m1, m2`, `hot1 +\? no answer +it had ended by`, `solo1 +✓ done`)
	c.keys("esc /web enter enter").shows(`solo1 +✕ failed +1 failed, 1 changed, 1 unchanged`, `(?s)✕ nginx.*± motd.*-old.*\+hello.*✓ quiet`)
	c.keys("f").shows(`!hot1 +✓`, `✕ nginx`, `!± motd`).keys("esc").shows(`Jobs 1 of`)
	c.Update(c.fleet.Snapshot(c.snapshot.Now.Add(20 * time.Second))) // the recording ends before its last ping is overdue
	c.keys("6").shows(`hot1 .*≠ pillar`, `new1 .*≠ key state`, `solo1 .*≠ who is up`)
}

func TestARecordingIsRewoundSteppedAndSpedUp(t *testing.T) {
	sources, err := source.Open([]string{stockJobs})
	if err != nil {
		t.Fatal(err)
	}
	c := show(t, fleet.New(), 80, 24)
	if c.player, err = backend.NewPlayer(sources); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	snapshots := make(chan tea.Msg)
	go func() {
		defer close(snapshots)
		_ = c.player.Monitor(ctx, time.Now, func(s *fleet.Snapshot) { snapshots <- s })
	}()
	defer func() {
		stop()
		for range snapshots { // until the player has ended
		}
	}()
	until := func(pattern string) {
		for snapshot := range snapshots {
			if c.Update(snapshot); regexp.MustCompile(pattern).MatchString(c.View()) {
				return
			}
		}
		t.Fatalf("never showed %s:\n%s", pattern, c.View())
	}
	c.keys("2R")
	until(`(?s)paused ×1.*Events 0`)
	c.keys("..")
	until(`Events 2 `)
	c.keys("5 >>>>>>>>>>> < P")
	until(`(?s)end ×1024.*Jobs 13`)
}
