// Package reactor runs a master's reactions to events.
//
// Events are taken in order. Jobs are published in that order too, while runner,
// wheel and caller actions run beside them. Everything the reactor does or fails
// to do is itself an event, under brine/reactor/.
package reactor

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/files"
	"brine/internal/jinja"
	"brine/internal/target"
	"brine/internal/value"
	"brine/master/duplicate"
	"brine/master/runners"
)

const (
	// Beyond this many waiting events, or side actions, new ones are dropped and reported.
	maxWaiting = 10000
	// This many runner, wheel and caller actions run at once.
	sideWorkers = 10
	drainLimit  = 2 * time.Second

	// user marks what the reactor causes, which it never reacts to.
	user = "Reactor"
)

// Caller runs an execution function on the master's own machine.
type Caller func(ctx context.Context, fun string, arg []value.Value) error

// Env is what a reactor needs of its master.
type Env struct {
	Config  *config.Master
	Files   *files.Server
	Log     *slog.Logger
	Fire    func(tag string, data *value.Dict)
	Publish func(context.Context, client.Job) (client.Published, error)
	// Call runs a runner or wheel function and returns the data of its ret event.
	Call   func(ctx context.Context, kind runners.Kind, fun string, arg []value.Value, user string) *value.Dict
	Caller Caller
	Claim  Claim // nil outside a cluster
}

// Reactor reacts to the events that it is offered.
type Reactor struct {
	env        Env
	templates  *jinja.Cache
	waiting    chan offered
	shared     chan offered // in a cluster, minions' events: they may wait for its database, and hold up no other
	side       chan func(context.Context)
	unfinished atomic.Int64
	dropped    atomic.Int64
}

type offered struct {
	event.Event
	files  []string
	at     time.Time
	shared bool
}

// New returns a reactor for the rules in env.Config.
func New(env Env) *Reactor {
	r := &Reactor{env: env, templates: new(jinja.Cache), waiting: make(chan offered, maxWaiting), side: make(chan func(context.Context), maxWaiting)}
	if env.Claim != nil {
		r.shared = make(chan offered, maxWaiting)
	}
	return r
}

// Offer gives the reactor an event. It never blocks.
func (r *Reactor) Offer(e event.Event, byMinion bool) {
	var matched []string
	for _, rule := range r.env.Config.Current().Reactor {
		if target.Glob(rule.Tag, e.Tag) {
			matched = append(matched, rule.Files...)
		}
	}
	// A minion's events always carry its id, so it cannot hide one behind the reactor's name.
	if len(matched) == 0 || e.Tag == event.DuplicateTag || e.Data.Str("user") == user && !e.Data.Has("id") {
		return
	}
	queue := r.waiting
	if byMinion && r.shared != nil {
		queue = r.shared
	}
	r.unfinished.Add(1)
	select {
	case queue <- offered{e, matched, time.Now(), queue == r.shared}:
	default:
		r.unfinished.Add(-1)
		r.dropped.Add(1)
	}
}

// Run reacts until ctx ends.
func (r *Reactor) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	for range sideWorkers {
		workers.Go(func() {
			for {
				select {
				case action := <-r.side:
					action(ctx)
					r.unfinished.Add(-1)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	workers.Go(func() { r.serve(ctx, r.shared) })
	r.serve(ctx, r.waiting)
}

func (r *Reactor) serve(ctx context.Context, queue <-chan offered) {
	var probable duplicate.Probable
	for {
		select {
		case e := <-queue:
			r.react(ctx, e, &probable)
			r.unfinished.Add(-1)
			if dropped := r.dropped.Swap(0); dropped > 0 {
				r.fail(value.NewDict(), fmt.Errorf("%d events got no reaction, because %d were waiting", dropped, maxWaiting))
			}
		case <-ctx.Done():
			return
		}
	}
}

// Unfinished counts the events and actions that wait or are under way.
func (r *Reactor) Unfinished() int64 { return r.unfinished.Load() }

// Drain gives the reactions that are under way a moment to finish before the master stops.
func (r *Reactor) Drain() {
	for deadline := time.Now().Add(drainLimit); r.unfinished.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if left := r.unfinished.Load(); left > 0 {
		r.env.Log.Error("stopping with reactions unfinished", "count", left)
	}
}

func (r *Reactor) react(ctx context.Context, e offered, probable *duplicate.Probable) {
	about := value.NewDict().SetStr("tag", e.Tag)
	for _, source := range [][2]string{{"minion", "id"}, {"origin", event.OriginKey}} {
		if text := e.Data.Str(source[1]); text != "" {
			about.SetStr(source[0], text)
		}
	}
	if probable.Seen(e.Event, e.at) {
		r.tell("held", about)
		return
	}
	for _, action := range r.render(ctx, e, about) {
		report := about.Copy().SetStr("file", action.file).SetStr("action", action.kind+"."+action.fun)
		if e.shared && !r.wins(ctx, action, e, report) {
			continue
		}
		if action.kind == kindLocal {
			r.perform(ctx, action, e.Event, report)
			continue
		}
		r.unfinished.Add(1)
		select {
		case r.side <- func(ctx context.Context) { r.perform(ctx, action, e.Event, report) }:
		default:
			r.unfinished.Add(-1)
			r.fail(report, fmt.Errorf("the action was not run, because %d were waiting", maxWaiting))
		}
	}
}

func (r *Reactor) tell(what string, data *value.Dict) {
	r.env.Fire("brine/reactor/"+what, data.Copy().SetStr("user", user))
}

func (r *Reactor) fail(about *value.Dict, err error) {
	r.env.Log.Error("a reaction failed", "tag", about.Str("tag"), "file", about.Str("file"), "error", err)
	r.tell("error", about.Copy().SetStr("error", err.Error()))
}
