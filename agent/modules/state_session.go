package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"brine/agent/state"
	"brine/agent/state/step"
	"brine/agent/state/turn"
	"brine/internal/function"
	"brine/internal/value"
	"brine/internal/wire"
)

// Salt's return codes for state runs.
const (
	stateRefused     = 1
	stateFailed      = 2
	statePillarError = 5
)

const maxNestedStateRuns = 8

// runHost is the minion as the functions of a state run see it.
type runHost struct {
	Host
	run   *step.Run
	depth int
}

func (h runHost) Opts() *value.Dict   { return h.run.Opts }
func (h runHost) Pillar() *value.Dict { return h.run.Pillar }

// CompilePillar keeps to the run's snapshot, unless another pillar is asked for.
func (h runHost) CompilePillar(ctx context.Context, saltenv, pillarenv string, override *value.Dict) (*value.Dict, error) {
	if (pillarenv == "" || pillarenv == h.run.Opts.Str("pillarenv")) && override.Len() == 0 {
		return h.run.Pillar.Clone(), nil
	}
	return h.Host.CompilePillar(ctx, saltenv, pillarenv, override)
}

// AddStates offers more state functions than the catalog has. Call it before any job runs.
func (m *Modules) AddStates(functions ...step.Function) {
	m.moreStates = append(m.moreStates, functions...)
}

// StateEngine returns the engine behind the state functions.
func (m *Modules) StateEngine() state.Engine {
	outer, _ := m.host.(runHost)
	minion := m.host
	if outer.Host != nil {
		minion = outer.Host
	}
	return state.Engine{
		Host: m.host, States: append(state.Catalog(), m.moreStates...), Templates: m.templates,
		Functions: func(run *step.Run) *function.Registry {
			inner := *m
			inner.host = runHost{minion, run, outer.depth + 1}
			inner.register()
			return inner.registry
		},
	}
}

// stateParams are the arguments that every state.* function takes by name, after those that it has by position.
func stateParams(positional ...function.Param) []function.Param {
	all := append(slices.Clone(positional), function.ByName())
	for _, p := range function.Params(
		function.Optional("test", function.Any, nil), function.Optional("queue", function.Any, nil), function.Optional("concurrent", function.Bool, no),
		function.Optional("saltenv", function.Text, nil), function.Optional("pillarenv", function.Text, nil), function.Optional("pillar", function.Dict, nil),
		function.Optional("force", function.Bool, no), function.Optional("mock", function.Bool, no), function.Optional("terse", function.Bool, no),
		function.Optional("state_events", function.Bool, nil), function.Optional("exclude", function.Any, nil),
		function.Lacking("pillar_enc", nil), function.Lacking("localconfig", nil), function.Lacking("cache", no),
	) {
		if !slices.ContainsFunc(positional, func(own function.Param) bool { return own.Name() == p.Name() }) {
			all = append(all, p)
		}
	}
	return append(all, function.Keywords("kwargs"))
}

func (m *Modules) stateRequest(ctx context.Context, c *function.Call) (state.Request, error) {
	opts := m.host.Opts()
	settings := value.NewDict().Set("test", value.Bool(m.isDryRun(c) || ctx.Value(dryRunKey{}) != nil))
	if c.Declares("topfn") {
		settings.Set("state_top", c.Value("topfn"))
	}
	if saltenv := c.Text("saltenv"); saltenv != "" {
		if opts.Bool("lock_saltenv") && saltenv != opts.Str("saltenv") {
			return state.Request{}, errors.New("lock_saltenv is enabled, saltenv cannot be changed")
		}
		settings.SetStr("saltenv", saltenv)
	}
	pillarenv := c.Text("pillarenv")
	if c.Given("pillarenv") || opts.Bool("pillarenv_from_saltenv") {
		pillarenv = cmp.Or(pillarenv, c.Text("saltenv"))
	}
	if pillarenv != "" {
		settings.SetStr("pillarenv", pillarenv)
	}
	if c.Value("state_events") != nil {
		settings.Set("state_events", c.Value("state_events"))
	}
	request := state.Request{
		JID: c.Job.Str("jid"), Settings: settings, Override: c.Dict("pillar"), Force: c.Bool("force"), Mock: c.Bool("mock"), Cautious: m.fallbackProgram() != "",
	}
	// salt-call has just compiled its pillar, and a run within a run keeps the outer one's.
	if _, nested := m.host.(runHost); (nested || isSaltCall(c.Job)) && pillarenv == "" && request.Override.Len() == 0 {
		request.Pillar = m.host.Pillar()
	}
	return request, nil
}

func isSaltCall(job *value.Dict) bool { return job.Str("tgt") == "salt-call" && !job.Has("tgt_type") }

// isDryRun takes anything but None and False for True, as Salt does, so that a slip changes nothing.
func (m *Modules) isDryRun(c *function.Call) bool {
	if test := c.Value("test"); test != nil {
		return test != no
	}
	for key, held := range c.Keywords.All() {
		if strings.EqualFold(value.Text(key), "test") && value.Truthy(held) {
			return true
		}
	}
	return m.host.Opts().Bool("test") || m.host.Grains().Get("test") == yes || m.host.Pillar().Get("test") == yes
}

type sessionFunc func(ctx context.Context, c *function.Call, session *state.Session) (value.Value, error)

// inSession gives work a session, and words its refusals as Salt does. defaults are settings that hold if none is given.
func (m *Modules) inSession(defaults *value.Dict, work sessionFunc) func(context.Context, *function.Call) (value.Value, error) {
	return func(ctx context.Context, c *function.Call) (returned value.Value, err error) {
		if outer, _ := m.host.(runHost); outer.depth >= maxNestedStateRuns {
			return nil, fmt.Errorf("state runs start one another more than %d levels deep", maxNestedStateRuns)
		}
		request, err := m.stateRequest(ctx, c)
		if err != nil {
			return nil, err
		}
		for key, held := range defaults.All() {
			if name := value.Text(key); !request.Settings.Has(name) && !m.host.Opts().Bool(name) {
				request.Settings.Set(name, held)
			}
		}
		session, err := m.StateEngine().Open(ctx, request)
		if err == nil {
			returned, err = work(ctx, c, session)
		}
		if broken, ok := errors.AsType[state.PillarError](err); ok {
			// Without a master the pillar is brine's work too, and its errors do not tell a mistake from a lack.
			if m.fallbackProgram() != "" && m.host.Opts().Str("file_client") == "local" && !c.Declares("fun") && !c.Declares("data") {
				return nil, &state.Refusal{Reasons: []string{broken.Error()}, Unsupported: true}
			}
			c.Retcode = statePillarError
			return value.FromStrings(append([]string{"Pillar failed to render with the following messages:"}, broken...)), nil
		}
		if refusal, ok := errors.AsType[*state.Refusal](err); ok && !refusal.Unsupported {
			c.Retcode = stateRefused
			return value.FromStrings(refusal.Reasons), nil
		}
		return returned, err
	}
}

// inTurn holds work back until no other state run is going on, or refuses it.
func (m *Modules) inTurn(work func(context.Context, *function.Call) (value.Value, error)) func(context.Context, *function.Call) (value.Value, error) {
	return func(ctx context.Context, c *function.Call) (value.Value, error) {
		if _, nested := m.host.(runHost); nested {
			return work(ctx, c)
		}
		release, err := turn.Take(ctx, m.files.CacheDir(), turn.Holder{Fun: c.Job.Str("fun"), JID: c.Job.Str("jid"), PID: os.Getpid()}, m.turnRule(c))
		if busy, ok := errors.AsType[turn.Busy](err); ok {
			c.Retcode = stateRefused
			return describeHolders(busy), nil
		} else if err != nil {
			return nil, err
		}
		defer holdUntilJobEnds(ctx, release)()
		return work(ctx, c)
	}
}

func (m *Modules) turnRule(c *function.Call) turn.Rule {
	queue := c.Value("queue")
	for _, source := range []*value.Dict{m.host.Opts(), m.host.Grains(), m.host.Pillar()} {
		if queue == nil && source.Bool("state_queue") {
			queue = source.Get("state_queue")
		}
	}
	if limit, isNumber := queue.(value.Int); isNumber && limit > 0 {
		return turn.Rule{Queue: int(limit)}
	} else if isNumber || queue == yes {
		return turn.Rule{Queue: turn.MaxQueue}
	}
	return turn.Rule{Beside: c.Bool("concurrent")}
}

func describeHolders(holders []turn.Holder) value.Value {
	described := value.NewList()
	for _, holder := range holders {
		started := ""
		if at, ok := wire.JobTime(holder.JID); ok {
			started = at.Format("2006, Jan 02 15:04:05.000000")
		}
		described.Append(value.Str(fmt.Sprintf(`The function "%s" is running as PID %d and was started at %s with jid %s`, holder.Fun, holder.PID, started, holder.JID)))
	}
	return described
}

// splitNames reads a list, or text with commas.
func splitNames(v value.Value) []string {
	if _, isList := value.AsItems(v); isList || v == nil {
		return value.Strings(v)
	}
	names := strings.Split(value.Text(v), ",")
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	return names
}
