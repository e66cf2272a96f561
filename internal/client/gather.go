package client

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// Return is one minion's answer. Data holds return, retcode, success and perhaps out.
type Return struct {
	Minion string
	Data   *value.Dict
}

// Watcher is told how a job goes. Either field may be nil.
type Watcher struct {
	Published func(Published)
	Returned  func(Return) // once for each minion
}

// Run publishes a job and waits as long as any minion is at work on it.
// It returns the minions that never answered, sorted.
func (c *Client) Run(ctx context.Context, job Job, watcher Watcher) (silent []string, err error) {
	var reader sync.WaitGroup
	defer reader.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	subscription, err := c.Subscribe(ctx)
	if err != nil {
		return nil, err
	}
	returns := make(chan event.Event)
	reader.Go(func() {
		defer subscription.Close()
		for ctx.Err() == nil {
			e, err := await(subscription, isReturn)
			if err != nil {
				stop(err)
				return
			}
			select {
			case returns <- e:
			case <-ctx.Done():
			}
		}
	})
	published, err := c.Publish(ctx, job)
	if err != nil {
		return nil, err
	}
	if watcher.Published != nil {
		watcher.Published(published)
	}
	g := gathering{client: c, jid: published.JID, returns: returns, returned: watcher.Returned, awaited: map[string]bool{}, answered: map[string]bool{}}
	for _, minion := range published.Minions {
		g.awaited[minion] = true
	}
	err = g.gather(ctx, cmp.Or(job.Timeout, c.config.Timeout), cmp.Or(job.GatherTimeout, c.config.GatherJobTimeout))
	return g.silent(), err
}

// isReturn checks the whole tag, since on a stock master a minion can fire one that merely resembles it.
func isReturn(e event.Event) bool {
	return strings.HasPrefix(e.Tag, "salt/job/") && e.Tag == event.ReturnTag(e.Data.Str("jid"), e.Data.Str("id")) && e.Data.Has("return")
}

type gathering struct {
	client            *Client
	jid               string
	returns           <-chan event.Event
	returned          func(Return)
	awaited, answered map[string]bool
	poll              string          // the jid of the current saltutil.find_job
	unpolled          map[string]bool // awaited minions that have not answered it
	working           bool            // one of them said that it is at work
}

func (g *gathering) silent() []string { return slices.Sorted(maps.Keys(g.awaited)) }

func (g *gathering) gather(ctx context.Context, timeout, gatherTimeout time.Duration) error {
	for {
		if err := g.collect(ctx, timeout, func() bool { return false }); err != nil || len(g.awaited) == 0 {
			return err
		}
		poll, err := g.client.Publish(ctx, Job{
			Target: value.FromStrings(g.silent()), TargetType: "list", Fun: value.Str("saltutil.find_job"), Arg: []value.Value{value.Str(g.jid)},
		})
		if errors.Is(err, ErrNoMinions) {
			return nil
		}
		if err != nil {
			return err
		}
		g.poll, g.unpolled, g.working = poll.JID, maps.Clone(g.awaited), false
		// "Not running" may overtake the return itself, so only "at work" ends the wait early.
		if err := g.collect(ctx, gatherTimeout, func() bool { return g.working && len(g.unpolled) == 0 }); err != nil || !g.working {
			return err
		}
	}
}

// collect takes returns until all are in, enough says so, or the time is up.
func (g *gathering) collect(ctx context.Context, limit time.Duration, enough func() bool) error {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for len(g.awaited) > 0 && !enough() {
		select {
		case e := <-g.returns:
			g.take(Return{Minion: e.Data.Str("id"), Data: e.Data})
		case <-timer.C:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (g *gathering) take(r Return) {
	switch jid := r.Data.Str("jid"); {
	case jid == g.poll:
		delete(g.unpolled, r.Minion)
		g.working = g.working || r.Data.Dict("return").Len() > 0
	case jid == g.jid && !g.answered[r.Minion]:
		g.answered[r.Minion] = true
		delete(g.awaited, r.Minion)
		delete(g.unpolled, r.Minion)
		if g.returned != nil {
			g.returned(r)
		}
	}
}
