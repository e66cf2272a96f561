package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"brine/agent/link"
	"brine/agent/modules"
	"brine/internal/event"
	"brine/internal/mine"
	"brine/internal/value"
)

// heldMine is what this process has put in the mine, so that a master which was away can be brought up to date.
type heldMine struct {
	mu      sync.Mutex
	entries *value.Dict
	backlog map[*peer]*mineBacklog
}

// mineBacklog is what one master has yet to hear. Guarded by heldMine.mu.
type mineBacklog struct {
	flush   bool
	names   map[string]bool // set or deleted since
	sending sync.Mutex      // keeps requests in order
}

func newHeldMine(peers []*peer) *heldMine {
	h := &heldMine{backlog: map[*peer]*mineBacklog{}}
	for _, p := range peers {
		h.backlog[p] = &mineBacklog{names: map[string]bool{}}
	}
	return h
}

func (h *heldMine) change(load *value.Dict) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.entries = mine.Changed(h.entries, load)
	for _, b := range h.backlog {
		if mine.Replaces(load) {
			b.flush, b.names = true, map[string]bool{}
		}
		b.note(load)
	}
}

// note adds what a request says to the backlog.
func (b *mineBacklog) note(load *value.Dict) {
	for name := range load.Dict("data").All() {
		b.names[value.Text(name)] = true
	}
	switch load.Str("cmd") {
	case "_mine_delete":
		b.names[load.Str("fun")] = true
	case "_mine_flush":
		b.flush = true
	}
}

// take empties a master's backlog into requests. A stock master mishandles clear, so a flush stands for it.
func (h *heldMine) take(b *mineBacklog, everything bool) (loads []*value.Dict) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if b.flush {
		loads = append(loads, value.NewDict().SetStr("cmd", "_mine_flush"))
	}
	for name := range b.names {
		if !h.entries.Has(name) {
			loads = append(loads, value.NewDict().SetStr("cmd", "_mine_delete").SetStr("fun", name))
		}
	}
	data := value.NewDict()
	for name, entry := range h.entries.All() {
		if everything || b.flush || b.names[value.Text(name)] {
			data.SetKey(name, entry)
		}
	}
	if data.Len() > 0 {
		loads = append(loads, value.NewDict().SetStr("cmd", "_mine").Set("data", data).Set("clear", value.Bool(false)))
	}
	b.flush, b.names = false, map[string]bool{}
	return loads
}

// send tells a master its backlog or, on a new link, everything: the master may have lost its cache.
func (h *heldMine) send(ctx context.Context, p *peer, l *link.Link, everything bool) (err error) {
	b := h.backlog[p]
	b.sending.Lock()
	defer b.sending.Unlock()
	var refused error
	for _, load := range h.take(b, everything) {
		var reply value.Value
		if err == nil {
			reply, err = l.Ask(ctx, load)
		}
		if err != nil {
			h.mu.Lock()
			b.note(load)
			h.mu.Unlock()
		} else if reply == value.Bool(false) && load.Has("data") {
			refused = errRefused
		}
	}
	if err := errors.Join(err, refused); err != nil {
		return fmt.Errorf("master %s: %w", p.master.Name, err)
	}
	return nil
}

func (a *Agent) resendMine(p *peer, l *link.Link) {
	if err := a.mine.send(l.Context(), p, l, true); err != nil && l.Context().Err() == nil {
		a.Log().Warn("the mine was not sent", "error", err)
	}
}

// ChangeMine implements modules.Host. With no link up it succeeds, since the next one gets the change.
func (a *Agent) ChangeMine(ctx context.Context, load *value.Dict) error {
	if err := a.changeMine(ctx, load); !errors.Is(err, errNoLink) {
		return err
	}
	return nil
}

// changeMine waits for every master that is up, and fails only if none takes the change.
func (a *Agent) changeMine(ctx context.Context, load *value.Dict) error {
	if _, err := value.Pack(load); err != nil {
		return err
	}
	a.mine.change(load)
	outcomes, links := make(chan error, len(a.peers)), 0
	var sends sync.WaitGroup
	a.mu.Lock()
	for _, p := range a.peers {
		if l := p.link; l != nil && p.state != event.LinkStopped {
			links++
			sends.Go(func() { outcomes <- a.mine.send(ctx, p, l, false) })
		}
	}
	a.mu.Unlock()
	sends.Wait()
	var failures []error
	for range links {
		if err := <-outcomes; err != nil {
			failures = append(failures, err)
		}
	}
	switch {
	case links == 0:
		return errNoLink
	case len(failures) == links:
		return errors.Join(failures...)
	case len(failures) > 0:
		a.Log().Warn("the mine did not reach every master", "error", errors.Join(failures...))
	}
	return nil
}

// ChangeMine goes through the daemon, which would otherwise put back what it holds.
func (c *caller) ChangeMine(ctx context.Context, load *value.Dict) error {
	if c.local != nil {
		return modules.ErrNoMaster
	}
	if _, err := c.askDaemon(ctx, opChangeMine, load); err == nil {
		return nil
	}
	if load.Bool("clear") {
		if err := c.links.postToAll(ctx, value.NewDict().SetStr("cmd", "_mine_flush"), c.Log()); err != nil {
			return err
		}
		load = load.Copy().Set("clear", value.Bool(false))
	}
	return c.links.postToAll(ctx, load, c.Log())
}
