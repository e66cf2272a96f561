package backend

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
)

const (
	slowest, fastest = 0.25, 4096
	// Playing passes over the rest of a silence that would take longer than this to watch.
	longestSilence = 3 * time.Second
)

// Playback is where a Player stands.
type Playback struct {
	Paused bool
	Ended  bool // all is shown, as at first; Toggle and Step start over
	Speed  float64
}

// Player shows recordings at a pace that the operator sets. It opens at their end.
// Its methods never wait, may be called from any goroutine, and each brings a new snapshot.
type Player struct {
	sources []source.Source
	changed chan struct{}

	mu     sync.Mutex
	state  Playback
	rewind bool
	steps  int
}

// NewPlayer returns an error that says why, if the sources cannot be played.
func NewPlayer(sources []source.Source) (*Player, error) {
	if slices.ContainsFunc(sources, source.Source.Live) {
		return nil, errors.New("only recordings can be paused, stepped and sped up, and not beside a live source")
	}
	return &Player{sources: sources, changed: make(chan struct{}, 1), state: Playback{Paused: true, Ended: true, Speed: 1}}, nil
}

// State is where the player stands. The moment shown is the snapshot's Now.
func (p *Player) State() Playback {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

// Toggle pauses or plays.
func (p *Player) Toggle() { p.change(func() { p.leaveEnd(); p.state.Paused = !p.state.Paused }) }

// Step pauses, and goes on to the next event or gap.
func (p *Player) Step() { p.change(func() { p.leaveEnd(); p.state.Paused = true; p.steps++ }) }

// Rewind goes to the start, and pauses.
func (p *Player) Rewind() {
	p.change(func() { p.rewind, p.steps, p.state.Paused, p.state.Ended = true, 0, true, false })
}

// Faster doubles the speed.
func (p *Player) Faster() { p.change(func() { p.state.Speed = min(p.state.Speed*2, fastest) }) }

// Slower halves the speed.
func (p *Player) Slower() { p.change(func() { p.state.Speed = max(p.state.Speed/2, slowest) }) }

func (p *Player) leaveEnd() { p.rewind, p.state.Ended = p.rewind || p.state.Ended, false }

func (p *Player) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply()
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

func (p *Player) takeOrders() (state Playback, rewind bool, steps int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	rewind, steps, p.rewind, p.steps = p.rewind, p.steps, false, 0
	return p.state, rewind, steps
}

func (p *Player) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.rewind {
		p.state.Paused, p.state.Ended, p.steps = true, true, 0
	}
}

// Monitor takes the place of the package's Monitor.
func (p *Player) Monitor(ctx context.Context, now func() time.Time, show func(*fleet.Snapshot)) error {
	r := newReel(ctx, p.sources, now)
	defer func() { r.feed.Close() }()
	var playingSince time.Time // zero while paused
	for {
		state, rewind, steps := p.takeOrders()
		if rewind {
			r.feed.Close()
			r, playingSince = newReel(ctx, p.sources, now), time.Time{}
		}
		for range steps {
			r.step(ctx)
		}
		if state.Ended {
			r.finish(ctx, show)
		} else if !playingSince.IsZero() && steps == 0 {
			r.play(ctx, now().Sub(playingSince), state.Speed)
		}
		if _, more := r.peek(ctx); !more {
			p.end()
		}
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being stopped is no failure
		}
		if r.err != nil && !errors.Is(r.err, io.EOF) {
			return r.err
		}
		var tick <-chan time.Time
		if playingSince = (time.Time{}); !state.Paused && r.err == nil {
			playingSince, tick = now(), time.After(BusyPace)
		}
		show(r.fleet.Snapshot(r.position))
		select {
		case <-ctx.Done():
		case <-p.changed:
		case <-tick:
		}
	}
}

// reel is one pass through the recordings.
type reel struct {
	feed     *source.Feed
	fleet    *fleet.Fleet
	waiting  []source.Observation
	position time.Time
	err      error
}

// newReel stops short of the first event.
func newReel(ctx context.Context, sources []source.Source, now func() time.Time) *reel {
	r := &reel{feed: source.Start(ctx, sources, source.Options{Now: now}), fleet: fleet.New()}
	for o, more := r.peek(ctx); more && !isStep(o); o, more = r.peek(ctx) {
		r.advance()
	}
	if o, more := r.peek(ctx); more {
		r.position = o.Time
	}
	return r
}

func isStep(o source.Observation) bool {
	switch o.Fact.(type) {
	case source.Event, source.Gap:
		return true
	}
	return false
}

func (r *reel) peek(ctx context.Context) (source.Observation, bool) {
	if len(r.waiting) == 0 && r.err == nil {
		r.waiting, r.err = r.feed.Next(ctx)
	}
	if len(r.waiting) == 0 {
		return source.Observation{}, false
	}
	return r.waiting[0], true
}

func (r *reel) advance() {
	o := r.waiting[0]
	r.waiting = r.waiting[1:]
	r.fleet.Apply(o)
	// A description bears the time of recording, which is after any history that follows it.
	if !isDescription(o) && o.Time.After(r.position) {
		r.position = o.Time
	}
}

func (r *reel) step(ctx context.Context) {
	for o, more := r.peek(ctx); more; o, more = r.peek(ctx) {
		if r.advance(); isStep(o) {
			return
		}
	}
}

func (r *reel) play(ctx context.Context, elapsed time.Duration, speed float64) {
	r.position = r.position.Add(time.Duration(float64(elapsed) * speed))
	o, more := r.peek(ctx)
	for ; more && (!o.Time.After(r.position) || isDescription(o)); o, more = r.peek(ctx) {
		r.advance()
	}
	if lead := time.Duration(float64(longestSilence) * speed); more && o.Time.Sub(r.position) > lead {
		r.position = o.Time.Add(-lead)
	}
}

func isDescription(o source.Observation) bool {
	_, described := o.Fact.(source.Description)
	return described
}

// finish shows its progress through a long recording.
func (r *reel) finish(ctx context.Context, show func(*fleet.Snapshot)) {
	progress := time.NewTicker(BusyPace)
	defer progress.Stop()
	for _, more := r.peek(ctx); more; _, more = r.peek(ctx) {
		r.advance()
		select {
		case <-progress.C:
			show(r.fleet.Snapshot(r.position))
		default:
		}
	}
}
