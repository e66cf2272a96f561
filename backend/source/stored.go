package source

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"brine/internal/event"
	"brine/internal/history"
)

const (
	// An event stored this long ago has been on the bus already.
	busDelay = 5 * time.Second
	// maxCatchUp bounds the events taken from the history after a gap.
	maxCatchUp = 20_000
)

// stamped tells an event in the history from others, and matches it on the bus.
type stamped struct{ tag, stamp string }

func stampOf(e event.Event) stamped { return stamped{e.Tag, e.Data.Str("_stamp")} }

// stored yields a brine master's events. Other masters have none.
func (m *master) stored(ctx context.Context, since time.Time, limit int) iter.Seq2[history.Event, error] {
	return func(yield func(history.Event, error) bool) {
		file, err := history.Open(ctx, m.history)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(history.Event{}, err)
			}
			return
		}
		defer file.Close()
		file.Events(ctx, since, limit)(yield)
	}
}

// storedPast reads the newest events at once, to learn which may also come on
// the bus, and the older ones only as they are wanted.
func (w *watcher) storedPast(ctx context.Context) past {
	if w.options.Since.IsZero() {
		return func(func(Observation, error) bool) {}
	}
	split := w.newest.Add(-busDelay)
	newest, failure := w.takeOverlap(ctx, split, w.options.PastLimit)
	return func(yield func(Observation, error) bool) {
		give := func(e history.Event) bool {
			return e.Received.Before(w.options.Since) || yield(Observation{w.name, e.Received, NewEvent(e.Event)}, nil)
		}
		for e, err := range w.stored(ctx, w.options.Since, w.options.PastLimit) {
			if err != nil {
				failure = err
			}
			if err != nil || len(newest) > 0 && e.ID >= newest[0].ID || len(newest) == 0 && !e.Received.Before(split) {
				break
			}
			if !give(e) {
				return
			}
		}
		for _, e := range newest {
			if !give(e) {
				return
			}
		}
		if failure != nil && ctx.Err() == nil {
			yield(w.observe(Gap{Reason: "cannot read the history: " + failure.Error()}), nil)
		}
	}
}

func (w *watcher) takeOverlap(ctx context.Context, since time.Time, limit int) ([]history.Event, error) {
	var events []history.Event
	w.overlap = map[stamped]int{}
	for e, err := range w.stored(ctx, since, limit) {
		if err != nil {
			return events, err
		}
		events = append(events, e)
		w.overlap[stampOf(e.Event)]++
		if stamp, ok := e.Time(); ok && stamp.After(w.newest) {
			w.newest = stamp
		}
	}
	return events, nil
}

// catchUp passes on what a brine master stored while its bus was not being read.
// The gap is on record already, so a history that cannot be read adds nothing to it.
func (w *watcher) catchUp(ctx context.Context) {
	seen := w.newest
	events, _ := w.takeOverlap(ctx, seen, maxCatchUp)
	for _, e := range events {
		if stamp, ok := e.Time(); ok && stamp.After(seen) {
			w.emit(ctx, e.Received, e.Event)
		}
	}
}

// fromHistory reports whether an event on the bus has been passed on already.
func (w *watcher) fromHistory(e event.Event) bool {
	if len(w.overlap) == 0 {
		return false
	}
	key := stampOf(e)
	if w.overlap[key] == 0 {
		return false
	}
	w.overlap[key]--
	return true
}
