// Package runners holds the functions that run on a master: the runners of
// salt-run, and the key wheel. They reach the master as any local client does,
// so those that need no minion work while it is down too.
package runners

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"time"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/files"
	"brine/internal/function"
	"brine/internal/history"
	"brine/internal/onmaster"
	"brine/internal/pillar"
	"brine/internal/value"
	"brine/master/store"
)

// Kind is a family of functions.
type Kind string

// The families.
const (
	Runner Kind = "runner"
	Wheel  Kind = "wheel"
)

// Tag is the start of the tags of one call's events.
func (k Kind) Tag(jid string) string {
	if k == Runner {
		return "salt/run/" + jid
	}
	return "salt/wheel/" + jid
}

// Sources are where a master's files and pillar come from.
type Sources struct {
	Files  *files.Server
	Pillar *pillar.Compiler
}

// NewSources returns a master's sources. They read nothing until used.
func NewSources(master *config.Master, log *slog.Logger) Sources {
	server := files.New(master.Sources, log, time.Now)
	return Sources{Files: server, Pillar: pillar.New(master.Sources, pillar.Options{Log: log, Files: server})}
}

// Run keeps the sources up to date until ctx ends, and says when pillar may have changed.
func (s Sources) Run(ctx context.Context, pillarChanged func()) {
	var fetching sync.WaitGroup
	fetching.Go(func() { s.Files.Run(ctx) })
	s.Pillar.Run(ctx, pillarChanged)
	fetching.Wait()
}

// Env is what the functions work on.
type Env struct {
	Config  *config.Master
	Sources Sources
	History *history.Reader // nil if no brine master has run here
	Store   *store.Store    // nil while the master is down
	// Present returns the address of each minion that is connected. It is nil while the master is down.
	Present func() map[string]string
	// Elsewhere returns, for each minion that another master is known to hold, that master's name. It may be nil.
	Elsewhere func(context.Context) (map[string]string, error)
	Log       *slog.Logger
	// Here runs execution functions and states on this machine. It may be nil.
	Here onmaster.Caller
	// Start runs a function with its events, and returns the data of the last. It is nil while the master is down.
	Start func(ctx context.Context, kind Kind, fun string, arg []value.Value, user string) *value.Dict
}

// Runners are the functions of one master.
type Runners struct {
	Env
	client   *client.Client
	families map[Kind]*function.Registry
}

// New returns the functions, bound to env.
func New(env Env) *Runners {
	r := &Runners{Env: env, client: client.New(env.Config)}
	r.families = map[Kind]*function.Registry{
		Runner: function.NewRegistry(slices.Concat(r.manage(), r.presence(), r.jobs(), r.jobSummaries(), r.cache(), r.execution(), r.utilities(), housekeeping(),
			r.sources(), r.events(), r.mine(), r.orchestration())...),
		Wheel: function.NewRegistry(r.keys()...),
	}
	if env.Sources.Pillar != nil {
		env.Sources.Pillar.Offer(r.forPillar())
	}
	return r
}

// Registry returns one family's declarations.
func (r *Runners) Registry(kind Kind) *function.Registry { return r.families[kind] }

// Run calls a function. arg is a job's argument list.
func (r *Runners) Run(ctx context.Context, kind Kind, fun string, arg []value.Value) function.Result {
	result := r.families[kind].Run(ctx, nil, fun, arg)
	// Unlike a minion's function, a runner has not failed merely by returning False.
	result.Success = result.Err == nil && (result.Retcode == 0 || result.Return == value.Bool(false))
	return result
}

// Call runs a runner in the master, stock or brine, or in this process if the master is down.
func Call(ctx context.Context, master *config.Master, log *slog.Logger, here onmaster.Caller, fun string, arg []value.Value) (client.RunnerResult, error) {
	answer, err := client.New(master).Runner(ctx, fun, arg)
	if !errors.Is(err, client.ErrMasterDown) {
		return answer, err
	}
	env := Env{Config: master, Sources: NewSources(master, log), Log: log, Here: here}
	if env.History, err = history.Open(ctx, history.Path(master.CacheDir)); err == nil {
		defer env.History.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return answer, err
	}
	ctx, warnings := WithWarnings(ctx)
	result := New(env).Run(ctx, Runner, fun, arg)
	return client.RunnerResult{Return: result.Return, Success: result.Success, Warnings: warnings.Texts()}, nil
}

func (r *Runners) events() []function.Function {
	return []function.Function{{
		Name: "event.send", Doc: "Fires an event on the master's bus.",
		Params: function.Params(function.Required("tag", function.Text), function.Optional("data", function.Dict, nil)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return value.Bool(true), r.client.Fire(ctx, event.Event{Tag: c.Text("tag"), Data: c.Dict("data")})
		},
	}}
}
