//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"brine/agent/outbox"
	"brine/internal/event"
	"brine/internal/value"
)

// message names an event or a return.
type message struct{ minion, tag string }

// findings compares what the minions did with what the masters stored.
type findings struct {
	lost, twice, deaf []string

	asked, published, repeats     int
	runs, interrupted             int
	events, called                int
	copies, droppedRepeats, drops int
	stored                        map[message]bool
	cluster                       string // a line of the report
}

// audit waits until nothing is missing or the time is up, stops the fleet, and counts.
func audit(ctx context.Context, f *fleet, work *workload) (*findings, error) {
	for deadline := time.Now().Add(f.settle); ; {
		found, err := count(ctx, f, work)
		if err != nil {
			return nil, err
		}
		if len(found.lost) == 0 || time.Now().After(deadline) {
			f.stop()
			return count(ctx, f, work)
		}
		if !pause(ctx, pollEvery) {
			return nil, context.Cause(ctx)
		}
	}
}

func count(ctx context.Context, f *fleet, work *workload) (*findings, error) {
	found := &findings{asked: work.asked, published: work.published, repeats: work.repeat, called: len(work.called), stored: map[message]bool{}}
	for _, m := range f.masters {
		if err := found.readMaster(ctx, m); err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, err)
		}
	}
	for _, m := range f.minions {
		runs, err := os.ReadFile(m.runsPath())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		found.readRuns(m.name, string(runs))
	}
	for _, sent := range work.called {
		found.events++
		found.expect(sent)
	}
	if f.cluster {
		return found, found.auditCluster(ctx, f, work)
	}
	return found, nil
}

func (found *findings) readMaster(ctx context.Context, m *master) error {
	stored, err := m.openHistory(ctx)
	if err != nil {
		return err
	}
	defer stored.Close()
	here := map[message]bool{}
	for e, err := range stored.Events(ctx, time.Time{}, 0) {
		if err != nil {
			return err
		}
		key := message{e.Data.Str("id"), e.Tag}
		switch {
		case e.Data.Has(event.ClusterKey):
		case e.Tag == event.DuplicateTag:
			found.droppedRepeats++
		case strings.HasPrefix(e.Tag, "brine/outbox/dropped/"):
			found.drops++
		case !strings.HasPrefix(e.Tag, eventPrefix) && e.Data.Str("cmd") != "_return":
		case here[key]:
			found.twice = append(found.twice, fmt.Sprintf("%s stored %s of %s again", m.name, e.Tag, key.minion))
		case found.stored[key]:
			here[key] = true
			found.copies++
		default:
			here[key], found.stored[key] = true, true
			if strings.Contains(value.Text(e.Data.Get("return")), outbox.Interrupted) {
				found.interrupted++
			}
		}
	}
	return nil
}

func (found *findings) readRuns(minion, lines string) {
	ran := map[string]bool{}
	for line := range strings.Lines(lines) {
		token, jid, _ := strings.Cut(strings.TrimSpace(line), " ")
		if ran[token] {
			found.twice = append(found.twice, fmt.Sprintf("%s ran %s again", minion, token))
		}
		ran[token] = true
		found.runs++
		found.expect(message{minion, event.ReturnTag(jid, minion)})
		if strings.HasPrefix(token, eventPrefix) {
			found.events++
			found.expect(message{minion, token})
		}
	}
}

func (found *findings) expect(m message) {
	if !found.stored[m] {
		found.lost = append(found.lost, fmt.Sprintf("no master has %s of %s", m.tag, m.minion))
	}
}

func (found *findings) print(out io.Writer) {
	const shown = 10
	fmt.Fprintf(out, "jobs: %d of %d publishes went out, %d of them repeats of a job id or once key\n", found.published, found.asked, found.repeats)
	fmt.Fprintf(out, "runs: %d; returns that say interrupted: %d\n", found.runs, found.interrupted)
	fmt.Fprintf(out, "events accepted: %d, %d of them by salt-call\n", found.events, found.called)
	fmt.Fprintf(out, "masters: %d events and returns stored, %d copies on another master, %d retries dropped, %d reports of outbox drops\n",
		len(found.stored), found.copies, found.droppedRepeats, found.drops)
	fmt.Fprint(out, found.cluster)
	for _, problems := range [][]string{found.lost, found.twice, found.deaf} {
		for _, problem := range problems[:min(shown, len(problems))] {
			fmt.Fprintln(out, "  ", problem)
		}
	}
	fmt.Fprintf(out, "lost %d\nrun twice %d\ndeaf %d\n", len(found.lost), len(found.twice), len(found.deaf))
}

func (found *findings) failure() error {
	switch {
	case len(slices.Concat(found.lost, found.twice, found.deaf)) > 0:
		return errors.New("a promise was broken")
	case found.runs == 0 || found.events == 0:
		return errors.New("no job ran or no event was sent, so nothing was shown")
	}
	return nil
}
