package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"brine/agent/failover"
	"brine/agent/link"
	"brine/internal/event"
	"brine/internal/value"
	"brine/internal/wire"
)

var errRefused = errors.New("the master refused it; its log says why")

// post sends an event or a return. With nil or errRefused it must not be sent there again.
func post(ctx context.Context, l *link.Link, load *value.Dict) error {
	reply, err := l.Request(ctx, load)
	if fields, _ := reply.(*value.Dict); fields.Has(wire.RetryField) {
		return fmt.Errorf("the master could not store it: %s", fields.Str(wire.RetryField))
	}
	if refused, isBool := reply.(value.Bool); isBool && !bool(refused) {
		return errRefused
	}
	return err
}

// deliver sends a master what it is owed, one message at a time, until the
// link ends, or is being left and has nothing more to carry.
func (a *Agent) deliver(p *peer, l *link.Link) {
	const firstRetry, slowestRetry = 100 * time.Millisecond, 5 * time.Second
	ctx := l.Context()
	for retry := firstRetry; ctx.Err() == nil; {
		load, delivered, last := a.nextDelivery(p, l)
		if load == nil {
			if last {
				return
			}
			select {
			case <-p.work:
			case <-ctx.Done():
			}
			continue
		}
		err := post(ctx, l, load)
		if err != nil && ctx.Err() == nil && retry == firstRetry {
			a.Log().Warn("a message was not delivered", "master", p.master.Name, "tag", load.Str("tag"), "jid", load.Str("jid"), "error", err)
		}
		if err == nil || errors.Is(err, errRefused) {
			retry = firstRetry
			delivered()
		} else if pause(ctx, retry) {
			retry = min(2*retry, slowestRetry)
		}
	}
}

// nextDelivery returns a request and what to do once it has arrived, or else whether more can ever come.
func (a *Agent) nextDelivery(p *peer, l *link.Link) (load *value.Dict, delivered func(), last bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	locked := func(change func()) func() {
		return func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			change()
		}
	}
	held := p.link == l
	last = !held || p.state == event.LinkStopped
	// Reactors to the start event run jobs, which need pillar.
	if held && p.state == event.LinkUp && p.startsPosted < len(a.startEvents) && a.pillar.wasAsked() {
		return a.startEvents[p.startsPosted], locked(func() { p.startsPosted++ }), last
	}
	message, waiting := a.box.Next(p.master.Name)
	waiting = waiting && held
	// A stopping minion has little time, and its returns matter more than its report.
	if p.reported < a.reports && (!last || !waiting) {
		report := a.reportLocked(p)
		load := eventRequest(report.Tag(), report.Data())
		return load, locked(func() {
			p.reported, p.toldUpTo = report.Sequence, report.Transitions[len(report.Transitions)-1].Sequence
		}), last
	}
	if !waiting {
		return nil, nil, last
	}
	load, _ = value.UnpackDict(message.Load) // the outbox takes only what can be read back
	return load, func() {
		a.box.Ack(p.master.Name, message.Origin)
		a.noteWorkload()
	}, last
}

func (a *Agent) wakeDeliveries() {
	for _, p := range a.peers {
		p.work.raise()
	}
}

// noteWorkload tells the failover machine which masters still wait for a return.
func (a *Agent) noteWorkload() {
	if !a.failsOver() {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.peers {
		input := failover.Input{Kind: failover.Idle, Master: p.index}
		if a.box.Awaits(p.master.Name) {
			input.Kind = failover.Busy
		}
		a.stepLocked(input)
	}
}

// SendEvent implements modules.Host. It returns once the event is in the outbox.
func (a *Agent) SendEvent(_ context.Context, tag string, data value.Value) error {
	return a.queueEvent(eventRequest(tag, data))
}

func (a *Agent) queueEvent(load *value.Dict) error {
	defer a.wakeDeliveries()
	return a.box.PutEvent(load, time.Now())
}

// newStartEvents returns the events that each master gets once from this process.
// They share their origin ids across masters, and stay out of the outbox, since a later process has its own.
func (a *Agent) newStartEvents() []*value.Dict {
	c := a.config
	tags := []string{"salt/minion/" + c.ID + "/start"}
	if c.EnableLegacyStartupEvents {
		tags = []string{"minion_start", tags[0]}
	}
	chosen := value.NewDict()
	for _, name := range c.StartEventGrains {
		if grain, ok := a.Grains().Lookup(name); ok {
			chosen.Set(name, grain)
		}
	}
	sentence := value.Str(fmt.Sprintf("Minion %s started at %s", c.ID, a.started.Format(time.ANSIC)))
	var loads []*value.Dict
	for _, tag := range tags {
		load := eventRequest(tag, sentence).SetStr(event.OriginKey, a.box.NewOrigin())
		if len(c.StartEventGrains) > 0 {
			load.Set("grains", chosen)
		}
		loads = append(loads, load)
	}
	return loads
}

// announceDrops reports what the outbox has given up. It waits for a master, so
// that reports do not themselves queue up through an outage.
func (a *Agent) announceDrops() {
	if _, _, err := a.linkFor(a.ctx); err != nil {
		return
	}
	request := func(counts *value.Dict) *value.Dict { return eventRequest("brine/outbox/dropped/"+a.config.ID, counts) }
	if told := a.box.ReportDrops(request, time.Now()); told.Total() > 0 {
		a.Log().Error("the outbox gave up messages", "counts", value.Repr(told.Data()))
		a.reportSoon()
	}
}
