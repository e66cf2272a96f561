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

// stored yields the events of the source's history, if it has one.
func (m *master) stored(ctx context.Context, since time.Time, limit int) iter.Seq2[history.Event, error] {
	if m.asksRemote() {
		return m.remote.history(ctx, since, limit)
	}
	return func(yield func(history.Event, error) bool) {
		path := m.historyPath()
		file, err := history.Open(ctx, path)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(history.Event{}, err)
			}
			return
		}
		defer file.Close()
		var last history.Event
		for last, err = range file.Events(ctx, since, limit) {
			if !yield(last, err) || err != nil {
				return
			}
		}
		// A watch that was killed has not said that it ended.
		if last.Data != nil && path == m.watchPath() && !beingWatched(path) {
			yield(history.Event{ID: last.ID + 1, Received: last.Received, Event: gapRecord(WatchEnded())}, nil)
		}
	}
}

func noPast(func(Observation, error) bool) {}

// storedPast reads the newest events at once, to learn which may also come on
// the bus, and the older ones only as they are wanted.
func (w *watcher) storedPast(ctx context.Context) past {
	if w.options.Since.IsZero() {
		return noPast
	}
	split := w.newest.Add(-busDelay)
	newest, failure := w.takeOverlap(ctx, split, w.options.PastLimit)
	return func(yield func(Observation, error) bool) {
		give := func(e history.Event) bool {
			return e.Received.Before(w.options.Since) || yield(Observation{w.name, e.Received, storedFact(e.Event)}, nil)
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
		if stamp, ok := w.stampTime(e.Event); ok && stamp.After(w.newest) {
			w.newest = stamp
		}
	}
	return events, nil
}

// catchUp passes on what a brine master stored while its bus was not being read.
// The gap is on record already, so a history that cannot be read adds nothing to it.
func (w *watcher) catchUp(ctx context.Context) {
	if w.options.Keeper {
		return
	}
	seen := w.newest
	events, _ := w.takeOverlap(ctx, seen, maxCatchUp)
	for _, e := range events {
		if stamp, ok := w.stampTime(e.Event); ok && stamp.After(seen) {
			w.emit(ctx, e.Received, e.Event)
		}
	}
}

// stampTime is an event's _stamp by our clock.
func (w *watcher) stampTime(e event.Event) (time.Time, bool) {
	stamp, ok := e.Time()
	return stamp.Add(-w.ahead), ok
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
