package demo

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"brine/backend/fleet"
	"brine/tui"
	"brine/views"
)

const (
	readingTime = 5 * time.Second // between the steps of the tour
	sceneLimit  = 45 * time.Second
	chatterPace = 6 * time.Second
	// Keys pressed faster than they are carried out are dropped past this many.
	maxRequests = 8
)

// director makes things happen on the stage, one at a time. All that it knows
// of their outcome comes from the console's snapshots.
type director struct {
	*stage
	narrate  func(tui.Cue) error
	requests chan func(context.Context) error
	latest   atomic.Pointer[fleet.Snapshot]
	changed  chan struct{}
	chats    int
}

// errOverruled ends what is under way because the operator has asked for something else.
var errOverruled = errors.New("overruled")

func newDirector(s *stage) *director {
	d := &director{stage: s, requests: make(chan func(context.Context) error, maxRequests), changed: make(chan struct{}, 1)}
	d.latest.Store(fleet.New().Snapshot(time.Time{}))
	return d
}

func (d *director) observe(snapshot *fleet.Snapshot) {
	d.latest.Store(snapshot)
	d.wake()
}

func (d *director) wake() {
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

func (d *director) request(do func(context.Context) error) {
	select {
	case d.requests <- do:
	default:
	}
	d.wake()
}

// await returns once done is true of a snapshot, or false once limit has passed.
func (d *director) await(ctx context.Context, limit time.Duration, done func(*fleet.Snapshot) bool) (bool, error) {
	expired := time.After(limit)
	for !done(d.latest.Load()) {
		if len(d.requests) > 0 {
			return false, errOverruled
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-expired:
			return false, nil
		case <-d.changed:
		}
	}
	return true, nil
}

func (d *director) pause(ctx context.Context, length time.Duration) error {
	_, err := d.await(ctx, length, func(*fleet.Snapshot) bool { return false })
	return err
}

// play acts a scene out and waits for the console to observe its outcome.
func (d *director) play(ctx context.Context, s scene) (seen outcome, err error) {
	began := time.Now()
	found := false
	if err = s.act(ctx); err == nil {
		found, err = d.await(ctx, sceneLimit, func(snapshot *fleet.Snapshot) bool {
			seen = s.outcome(snapshot, began)
			return seen.summary != ""
		})
	}
	if errors.Is(err, context.DeadlineExceeded) || err == nil && !found {
		err = fmt.Errorf("the console did not observe the %s", s.name)
	}
	return seen, err
}

// mainScenes are made one at a time, since each depends on how the last left the fleet.
func (d *director) mainScenes() []func() scene {
	return []func() scene{
		func() scene { return d.killing(d.masters[0]) },
		func() scene { return d.reviving(d.masters[0]) },
		func() scene { return d.resending(d.minions[0]) },
		d.editing,
	}
}

// tell plays the main scenes as text.
func (d *director) tell(ctx context.Context, say func(format string, args ...any) error) error {
	for _, next := range append([]func() scene{d.opening}, d.mainScenes()...) {
		s := next()
		if err := say("%s", s.intro); err != nil {
			return err
		}
		seen, err := d.play(ctx, s)
		if err != nil {
			return err
		}
		for _, detail := range seen.details {
			if err := say("    %s", detail); err != nil {
				return err
			}
		}
		if err := say("  Observed %s: %s\n", s.name, seen.summary); err != nil {
			return err
		}
	}
	return say("That was the tour. On a terminal, brine demo shows it in the console.")
}

// show plays a scene under the console's banner.
func (d *director) show(ctx context.Context, s scene) error {
	if err := d.narrate(tui.Cue{Text: s.intro, Turn: s.view != views.Events, View: s.view, Minion: s.minion}); err != nil {
		return err
	}
	seen, err := d.play(ctx, s)
	if err != nil {
		return err
	}
	return d.narrate(tui.Cue{Text: seen.summary, Turn: true, View: s.view, Minion: s.minion})
}

// direct starts the fleet, gives the tour, and then does what the keys ask until ctx ends.
func (d *director) direct(ctx context.Context) error {
	switch err := d.show(ctx, d.opening()); {
	case err == nil:
		d.request(d.tour)
	case !errors.Is(err, errOverruled):
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(chatterPace):
			d.chatter(ctx)
		case do := <-d.requests:
			if err := do(ctx); err != nil && !errors.Is(err, errOverruled) {
				_ = d.narrate(tui.Cue{Text: err.Error()})
			}
		}
	}
}

func (d *director) tour(ctx context.Context) error {
	primary := d.masters[0]
	for _, m := range d.masters {
		if err := m.revive(ctx); err != nil {
			return err
		}
	}
	home := func(snapshot *fleet.Snapshot) bool { return len(d.holding(snapshot, primary)) == len(d.minions) }
	if _, err := d.await(ctx, sceneLimit, home); err != nil {
		return err
	}
	for _, next := range append(d.mainScenes(),
		func() scene { return d.cutting(d.minions[1], primary) },
		func() scene { return d.freezing(primary) },
		func() scene { return d.reviving(primary) },
	) {
		d.chatter(ctx)
		if err := d.pause(ctx, readingTime); err != nil {
			return err
		}
		if err := d.show(ctx, next()); err != nil {
			return err
		}
	}
	return d.narrate(tui.Cue{Text: "That was the tour. Look around with 1-6, or break things yourself.", Turn: true, View: views.Timeline})
}

func (d *director) actions() []tui.Action {
	action := func(key, label, help string, choose func(*minionHost, *masterHost) scene) tui.Action {
		return tui.Action{Key: key, Label: label, Help: help, Do: func(selected tui.Selection) {
			d.request(func(ctx context.Context) error { return d.show(ctx, choose(d.chosen(selected))) })
		}}
	}
	return []tui.Action{
		action("K", "kill", "kill the [chosen] master", func(_ *minionHost, m *masterHost) scene { return d.killing(m) }),
		action("F", "freeze", "freeze the [chosen] master", func(_ *minionHost, m *masterHost) scene { return d.freezing(m) }),
		action("R", "revive", "revive or thaw a master", func(_ *minionHost, m *masterHost) scene { return d.reviving(d.ailing(m)) }),
		action("C", "cut link", "cut this minion's link, silently", d.cutting),
		action("D", "resend event", "lose an event's acknowledgement", func(m *minionHost, _ *masterHost) scene { return d.resending(m) }),
		action("P", "edit pillar", "edit a pillar file", func(*minionHost, *masterHost) scene { return d.editing() }),
		{Key: "T", Label: "tour", Help: "play the tour again", Do: func(tui.Selection) { d.request(d.retour) }},
	}
}

func (d *director) retour(ctx context.Context) error {
	if err := d.narrate(tui.Cue{Text: "The tour starts again in a moment."}); err != nil {
		return err
	}
	return d.tour(ctx)
}

func (d *director) chosen(selected tui.Selection) (*minionHost, *masterHost) {
	minion, host := d.minions[0], d.masters[0]
	for _, m := range d.minions {
		if m.id == selected.Minion {
			minion = m
		}
	}
	for _, m := range d.masters {
		if m.name == selected.Master {
			host = m
		}
	}
	return minion, host
}

// ailing is the chosen master, unless it is well and another is not.
func (d *director) ailing(chosen *masterHost) *masterHost {
	for _, m := range d.masters {
		if chosen.well() && !m.well() {
			return m
		}
	}
	return chosen
}
