// Package backend is the console's data side: it runs the sources through the
// fold, away from the screen, and hands out snapshots.
package backend

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
)

const (
	// The console opens with this much of each brine master's history.
	historyAge    = 24 * time.Hour
	historyEvents = 20_000

	// A source on another machine that takes longer than this to answer does not hold up the rest.
	distantPatience = 3 * time.Second

	// BusyPace is the least time between snapshots, however busy the fleet.
	BusyPace = 150 * time.Millisecond
	idlePace = time.Second // however quiet it is, ages still tick
)

// Monitor watches the sources until ctx ends, and calls show with each new
// snapshot. show must not wait. It fails only if a recording cannot be read.
func Monitor(ctx context.Context, sources []source.Source, now func() time.Time, show func(*fleet.Snapshot)) error {
	ctx, stop := context.WithCancelCause(ctx)
	batches := make(chan []source.Observation)
	var reader sync.WaitGroup
	var failure error
	var minions atomic.Int64
	reader.Go(func() {
		options := source.Options{Since: now().Add(-historyAge), PastLimit: historyEvents, KeysAndData: true, Patience: distantPatience, Now: now}
		options.Budget = func(bytes int) int { return fleet.Budget(bytes, int(minions.Load())) }
		if err := read(ctx, sources, options, batches); !errors.Is(err, io.EOF) && ctx.Err() == nil {
			failure = err
			stop(err)
		}
	})
	fold(ctx, batches, now, func(snapshot *fleet.Snapshot) {
		minions.Store(int64(len(snapshot.Minions)))
		show(snapshot)
	})
	stop(nil)
	reader.Wait()
	return failure
}

func read(ctx context.Context, sources []source.Source, options source.Options, batches chan<- []source.Observation) error {
	feed := source.Start(ctx, sources, options)
	defer feed.Close()
	for {
		batch, err := feed.Next(ctx)
		if err != nil {
			return err
		}
		select {
		case batches <- batch:
		case <-ctx.Done():
		}
	}
}

func fold(ctx context.Context, batches <-chan []source.Observation, now func() time.Time, show func(*fleet.Snapshot)) {
	const settle = 20 * time.Millisecond // what belongs together tends to arrive together
	state := fleet.New()
	due := time.NewTimer(idlePace)
	defer due.Stop()
	var shown time.Time
	for changed := false; ; {
		select {
		case <-ctx.Done():
			return
		case batch := <-batches:
			for _, o := range batch {
				state.Apply(o)
			}
			if !changed {
				changed = true
				due.Reset(max(settle, BusyPace-time.Since(shown)))
			}
		case <-due.C:
			show(state.Snapshot(state.Clock(now())))
			shown, changed = time.Now(), false
			due.Reset(idlePace)
		}
	}
}
