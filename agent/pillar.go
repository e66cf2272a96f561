package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"brine/agent/link"
	"brine/internal/event"
	"brine/internal/value"
	"brine/internal/wire"
)

const cleanCacheField = "clean_cache"

// heldPillar is the one pillar in memory.
type heldPillar struct {
	asked     chan struct{} // closed once a master has first answered, well or badly
	markAsked func()

	mu       sync.Mutex
	data     *value.Dict
	state    event.PillarStatus
	tickets  int64 // so that a slow, older answer does not replace a newer one
	settled  int64 // the newest ticket with any outcome
	good     int64 // and with a good pillar
	received bool  // some master has sent a pillar, good or not
}

func newHeldPillar() *heldPillar {
	asked := make(chan struct{})
	return &heldPillar{asked: asked, markAsked: sync.OnceFunc(func() { close(asked) }), data: value.NewDict()}
}

func (h *heldPillar) wasAsked() bool {
	select {
	case <-h.asked:
		return true
	default:
		return false
	}
}

func (h *heldPillar) status() event.PillarStatus {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state
}

func (h *heldPillar) ticket() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tickets++
	return h.tickets
}

// settle takes a master's answer, or the failure to get one, and reports whether that is news.
// After a failure the last good pillar stays; only without one is a broken one kept.
func (h *heldPillar) settle(ticket int64, master string, got wire.Pillar, failure error) bool {
	defer h.markAsked()
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.state
	switch {
	case failure == nil && ticket > h.good:
		h.data, h.good = got.Data, ticket
		h.state = event.PillarStatus{Digest: value.Digest(got.Data), Master: master, Time: time.Now(), Revision: got.Revision}
		if ticket < h.settled { // a later request has failed, and that stands
			h.state.Stale, h.state.Error = before.Stale, before.Error
		}
	case failure != nil && ticket > h.settled:
		h.state.Stale, h.state.Error = true, failure.Error()
		if h.good == 0 && got.Data != nil {
			h.data = got.Data
		}
	}
	h.settled, h.received = max(h.settled, ticket), h.received || got.Data != nil
	return h.state.Digest != before.Digest || h.state.Error != before.Error
}

// missing says why there is no pillar to work with. Only a good one will do for matching targets.
func (h *heldPillar) missing(mustBeGood bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.good > 0 || h.received && !mustBeGood {
		return nil
	}
	return fmt.Errorf("the minion has no pillar yet: %s", cmp.Or(h.state.Error, "no master has answered"))
}

// renderError is a pillar that came with _errors.
type renderError string

func (e renderError) Error() string { return "pillar failed to render: " + string(e) }

func renderErrorOf(data *value.Dict) error {
	if !data.Bool("_errors") {
		return nil
	}
	return renderError(strings.Join(value.Strings(data.Get("_errors")), "; "))
}

// keepPillar asks a master for pillar when its link comes up and when it says that something changed.
func (a *Agent) keepPillar(p *peer, l *link.Link) {
	const firstRetry, slowestRetry = time.Second, time.Minute
	ctx := l.Context()
	for retry := firstRetry; ; {
		select {
		case <-p.refresh:
		case <-ctx.Done():
			return
		}
		err := a.refreshFrom(ctx, p, l, false)
		if _, answered := errors.AsType[renderError](err); err == nil || answered {
			retry = firstRetry
		} else if pause(ctx, retry) {
			retry = min(2*retry, slowestRetry)
			p.refresh.raise()
		}
	}
}

// refreshFrom asks for the pillar to hold. With cleanCache, a stock master's pillar_cache is passed by.
func (a *Agent) refreshFrom(ctx context.Context, p *peer, l *link.Link, cleanCache bool) error {
	ticket := a.pillar.ticket()
	got, err := l.Pillar(ctx, a.pillarRequest("", "", nil).Set(wire.HoldField, value.Bool(true)).Set(cleanCacheField, value.Bool(cleanCache)))
	if err != nil && (ctx.Err() != nil || l.Err() != nil) {
		return err // this says nothing of the pillar, and the next link asks again
	}
	if err == nil {
		err = renderErrorOf(got.Data)
	}
	if a.pillar.settle(ticket, p.master.Name, got, err) {
		a.reportSoon()
		if err != nil {
			a.Log().Error("pillar is stale", "master", p.master.Name, "error", err)
		}
	}
	a.followPillar()
	return err
}

// Pillar implements modules.Host.
func (a *Agent) Pillar() *value.Dict {
	a.pillar.mu.Lock()
	defer a.pillar.mu.Unlock()
	return a.pillar.data
}

// RefreshPillar implements modules.Host.
func (a *Agent) RefreshPillar(ctx context.Context) error {
	p, l, err := a.linkFor(ctx)
	if err != nil {
		return err
	}
	return a.refreshFrom(ctx, p, l, true)
}

// CompilePillar implements modules.Host.
func (a *Agent) CompilePillar(ctx context.Context, saltenv, pillarenv string, override *value.Dict) (*value.Dict, error) {
	_, l, err := a.linkFor(ctx)
	if err != nil {
		return nil, err
	}
	got, err := l.Pillar(ctx, a.pillarRequest(saltenv, pillarenv, override))
	return got.Data, err
}

// ReloadGrains implements modules.Host. Masters learn grains only from pillar requests, so each gets one.
func (a *Agent) ReloadGrains(ctx context.Context) error {
	if err := a.collectGrains(ctx); err != nil {
		return err
	}
	for _, p := range a.peers {
		p.refresh.raise()
	}
	return nil
}
