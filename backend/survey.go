package backend

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
)

// SurveyEvents bounds what a survey reads of each master's history.
const SurveyEvents = 500_000

// Survey reads the sources' history since a time and their present state, and returns what that shows.
// A live source that has not given all of it within the timeout is shown as down.
// If keep is set, it chooses the observations to fold.
func Survey(ctx context.Context, sources []source.Source, since time.Time, timeout time.Duration, now func() time.Time, keep func(source.Fact) bool) (*fleet.Snapshot, error) {
	var waiting []string
	for _, s := range sources {
		if s.Live() {
			waiting = append(waiting, s.Names()...)
		}
	}
	live, reading := len(waiting) > 0, ctx
	if live {
		var cancel context.CancelFunc
		reading, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	// Half the time is kept for reading the others, should one not answer at all.
	feed := source.Start(reading, sources, source.Options{Since: since, PastLimit: SurveyEvents, KeysAndData: true, Settle: true, Patience: timeout / 2, Now: now})
	defer feed.Close()
	state := fleet.New()
	for _, s := range sources {
		for _, name := range s.Names() {
			state.Apply(source.Observation{Source: name, Fact: source.Description{Recorded: !s.Live()}})
		}
	}
	for !live || len(waiting) > 0 {
		batch, err := feed.Next(reading)
		if errors.Is(err, io.EOF) || reading.Err() != nil && ctx.Err() == nil {
			break
		} else if err != nil {
			return nil, err
		}
		for _, o := range batch {
			if _, settled := o.Fact.(source.Settled); settled {
				waiting = slices.DeleteFunc(waiting, func(name string) bool { return name == o.Source })
			} else if keep == nil || keep(o.Fact) {
				state.Apply(o)
			}
		}
	}
	for _, name := range waiting {
		state.Apply(source.Observation{Source: name, Time: now(), Fact: source.Gap{Down: true, Reason: "it was not read within " + timeout.String()}})
	}
	return state.Snapshot(state.Clock(now())), nil
}
