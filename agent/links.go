package agent

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"brine/agent/failover"
	"brine/agent/link"
	"brine/agent/outbox"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/value"
)

// peer is one configured master, across all its links.
type peer struct {
	index   int
	master  config.MasterAddress
	serials link.Serials
	work    signal // there may be something to send
	refresh signal // pillar should be asked for

	// Guarded by Agent.mu.
	state        event.LinkState
	hangup       context.CancelFunc
	link         *link.Link    // while up or probing
	served       chan struct{} // closed when the latest link has nothing more to send, ever
	reported     int64         // the last report that it has
	toldUpTo     int64         // the last transition that it has
	startsPosted int
}

func newPeer(index int, master config.MasterAddress) *peer {
	return &peer{index: index, master: master, work: newSignal(), refresh: newSignal()}
}

// signal wakes one goroutine, and never blocks the one that raises it.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// step gives the failover machine an input and carries out what it decides.
func (a *Agent) step(input failover.Input) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stepLocked(input)
}

func (a *Agent) stepLocked(input failover.Input) {
	effects, wake := a.machine.Step(input, time.Now())
	for _, effect := range effects {
		switch p := a.peers[effect.Master]; effect.Kind {
		case failover.Dial:
			ctx, hangup := context.WithCancel(a.ctx)
			p.hangup = hangup
			a.tasks.Go(func() {
				defer hangup()
				a.attempt(ctx, p, effect.Attempt)
			})
		case failover.Hangup:
			hangup, served := p.hangup, p.served
			a.tasks.Go(func() {
				// The master that is left gets a last report, or it would show the link as up.
				defer hangup()
				select {
				case <-served:
				case <-time.After(flushLimit):
				}
			})
		case failover.Changed:
			a.changed(p, effect.Transition, input.Error)
		}
	}
	if a.alarm.Stop(); !wake.IsZero() {
		a.alarm.Reset(time.Until(wake))
	}
}

func (a *Agent) changed(p *peer, t event.Transition, cause string) {
	p.state = t.To
	level := slog.LevelInfo
	switch t.To {
	case event.LinkUp:
		a.box.SetRole(p.master.Name, outbox.Active)
		p.refresh.raise()
	case event.LinkProbing:
		a.box.SetRole(p.master.Name, outbox.Answering)
	case event.LinkStopped: // the link stays for the last deliveries
	default:
		a.box.SetRole(p.master.Name, outbox.Away)
		p.link = nil
	}
	attributes := []any{"master", t.Master, "reason", t.Reason}
	if t.To.Failing() {
		level, attributes = slog.LevelWarn, append(attributes, "error", cause)
	}
	a.Log().Log(a.ctx, level, "link "+string(t.To), attributes...)
	a.transitions = append(a.transitions[max(0, len(a.transitions)-transitionsKept+1):], t)
	a.announceLink(t)
	a.reportSoonLocked()
}

// attempt connects to a master and serves the link until it ends.
func (a *Agent) attempt(ctx context.Context, p *peer, number int) {
	input := failover.Input{Master: p.index, Attempt: number}
	options := a.linkOptions(p.master)
	options.Attempt, options.Serials = number-1, &p.serials
	options.Reached = func(address string) {
		reached := input
		reached.Kind, reached.Address = failover.Reached, address
		a.step(reached)
	}
	l, err := link.Connect(ctx, options)
	if err == nil {
		defer l.Close()
		served := make(chan struct{})
		a.mu.Lock()
		p.link, p.served, input.Kind = l, served, failover.Connected
		a.stepLocked(input)
		a.mu.Unlock()
		err, input.LastHeard = a.serve(p, l, served), l.LastHeard()
	}
	input.Kind, input.Reason, input.Error = failover.Failed, link.ReasonOf(err), err.Error()
	if ctx.Err() == nil {
		a.step(input)
	}
}

func (a *Agent) serve(p *peer, l *link.Link, served chan struct{}) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() {
		defer close(served)
		a.deliver(p, l)
	})
	helpers.Go(func() { a.keepPillar(p, l) })
	helpers.Go(func() { a.resendMine(p, l) })
	if interval := a.config.MasterAliveInterval; interval > 0 {
		helpers.Go(func() {
			for pause(l.Context(), interval) {
				_ = l.Probe(l.Context()) // no answer ends the link
			}
		})
	}
	return l.Listen(link.Listener{
		Job:           func(job *value.Dict) { a.takeJob(p, l, job) },
		PillarChanged: p.refresh.raise,
		Skipped:       func(err error) { a.Log().Warn("cannot read a publication", "master", p.master.Name, "error", err) },
	})
}

// pause waits, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

type askerKey struct{}

var errNoLink = errors.New("no master is connected")

// linkFor returns the link of the master whose job ctx belongs to, or else any that is up.
func (a *Agent) linkFor(ctx context.Context) (*peer, *link.Link, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if asker, ok := ctx.Value(askerKey{}).(*peer); ok && asker.link != nil {
		return asker, asker.link, nil
	}
	for _, p := range a.peers {
		if p.state == event.LinkUp {
			return p, p.link, nil
		}
	}
	return nil, nil, errNoLink
}

// Links returns the link table.
func (a *Agent) Links() []event.Link {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.linksLocked()
}

func (a *Agent) linksLocked() []event.Link {
	table := a.machine.Links()
	for i, p := range a.peers {
		if p.link != nil {
			table[i].RoundTrip = p.link.RoundTrip()
		}
	}
	return table
}

// MasterConnected implements modules.Host.
func (a *Agent) MasterConnected(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.peers {
		if isNamed(p.master, name) && p.link != nil {
			return true
		}
	}
	return false
}
