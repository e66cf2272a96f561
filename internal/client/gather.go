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

// Return is one minion's answer. Data holds jid, return, retcode, success and perhaps out.
type Return struct {
	Minion string
	Data   *value.Dict
}

// Retcode is the return's code; for a compound job, the highest of its functions'.
func (r Return) Retcode() int {
	codes := append([]value.Value{r.Data.Get("retcode")}, r.Data.Items("retcode")...)
	for _, code := range r.Data.Dict("retcode").All() {
		codes = append(codes, code)
	}
	var worst value.Int
	for _, code := range codes {
		if n, _ := code.(value.Int); n != 0 && (worst == 0 || n > worst) {
			worst = n
		}
	}
	return int(worst)
}

// Watcher is told how a job goes. Either field may be nil.
type Watcher struct {
	Published func(Published)
	Returned  func(Return) // once for each minion
}

// Run publishes a job and waits as long as any minion is at work on it.
// It returns the minions that never answered, sorted.
func (c *Client) Run(ctx context.Context, job Job, watcher Watcher) (silent []string, err error) {
	in, err := c.openInbox(ctx)
	if err != nil {
		return nil, err
	}
	defer in.close()
	g, err := in.start(job, watcher)
	if err != nil {
		return nil, err
	}
	for err == nil && !g.done() {
		err = in.step(time.Time{})
	}
	return g.silent(), err
}

// inbox follows any number of jobs on one subscription.
type inbox struct {
	client  *Client
	ctx     context.Context
	close   func()
	returns chan event.Event
	open    []*gathering
}

func (c *Client) openInbox(ctx context.Context) (*inbox, error) {
	ctx, stop := context.WithCancelCause(ctx)
	subscription, err := c.Subscribe(ctx)
	if err != nil {
		stop(nil)
		return nil, err
	}
	var reader sync.WaitGroup
	in := &inbox{client: c, ctx: ctx, returns: make(chan event.Event), close: func() { stop(nil); reader.Wait() }}
	reader.Go(func() {
		defer subscription.Close()
		for ctx.Err() == nil {
			e, err := await(subscription, isReturn)
			if err != nil {
				stop(err)
				return
			}
			select {
			case in.returns <- e:
			case <-ctx.Done():
			}
		}
	})
	return in, nil
}

// isReturn checks the whole tag, since on a stock master a minion can fire one that merely resembles it.
func isReturn(e event.Event) bool {
	return strings.HasPrefix(e.Tag, "salt/job/") && e.Tag == event.ReturnTag(e.Data.Str("jid"), e.Data.Str("id")) && e.Data.Has("return")
}

func (in *inbox) start(job Job, watcher Watcher) (*gathering, error) {
	published, err := in.client.Publish(in.ctx, job)
	if err != nil {
		return nil, err
	}
	if watcher.Published != nil {
		watcher.Published(published)
	}
	g := &gathering{
		jid: published.JID, returned: watcher.Returned, awaited: map[string]bool{}, answered: map[string]bool{},
		timeout: cmp.Or(job.Timeout, in.client.config.Timeout), gatherTimeout: cmp.Or(job.GatherTimeout, in.client.config.GatherJobTimeout),
	}
	for _, minion := range published.Minions {
		g.awaited[minion] = true
	}
	g.wait()
	in.open = append(in.open, g)
	return g, nil
}

// step waits for one return, for the first job whose time is up, or until wake if that is set and sooner.
func (in *inbox) step(wake time.Time) error {
	in.open = slices.DeleteFunc(in.open, (*gathering).done)
	var due *gathering
	for _, g := range in.open {
		if wake.IsZero() || g.deadline.Before(wake) {
			due, wake = g, g.deadline
		}
	}
	timer := time.NewTimer(time.Until(wake))
	defer timer.Stop()
	select {
	case e := <-in.returns:
		for _, g := range in.open {
			g.take(Return{Minion: e.Data.Str("id"), Data: e.Data})
		}
	case <-timer.C:
		if due != nil {
			return due.expire(in.ctx, in.client)
		}
	case <-in.ctx.Done():
		return context.Cause(in.ctx)
	}
	return nil
}

// gathering is the wait for one job. It alternates between waiting and asking the silent whether they are at work.
type gathering struct {
	jid                    string
	returned               func(Return)
	timeout, gatherTimeout time.Duration
	awaited, answered      map[string]bool
	deadline               time.Time
	poll                   string          // the jid of the saltutil.find_job under way, if one is
	unpolled               map[string]bool // awaited minions that have not answered it
	working                bool            // one of them said that it is at work
	givenUp                bool
}

func (g *gathering) silent() []string { return slices.Sorted(maps.Keys(g.awaited)) }

func (g *gathering) done() bool { return g.givenUp || len(g.awaited) == 0 }

func (g *gathering) wait() { g.poll, g.working, g.deadline = "", false, time.Now().Add(g.timeout) }

func (g *gathering) expire(ctx context.Context, c *Client) error {
	if g.poll != "" {
		g.givenUp = !g.working
		g.wait()
		return nil
	}
	poll, err := c.Publish(ctx, Job{
		Target: value.FromStrings(g.silent()), TargetType: "list", Fun: value.Str("saltutil.find_job"), Arg: []value.Value{value.Str(g.jid)},
	})
	if g.givenUp = errors.Is(err, ErrNoMinions); g.givenUp {
		return nil
	}
	g.poll, g.unpolled, g.deadline = poll.JID, maps.Clone(g.awaited), time.Now().Add(g.gatherTimeout)
	return err
}

func (g *gathering) take(r Return) {
	switch jid := r.Data.Str("jid"); {
	case g.poll != "" && jid == g.poll:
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
	// "Not running" may overtake the return itself, so only "at work" ends the asking early.
	if g.working && len(g.unpolled) == 0 {
		g.wait()
	}
}
