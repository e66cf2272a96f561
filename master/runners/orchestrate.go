package runners

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"brine/internal/function"
	"brine/internal/onmaster"
	"brine/internal/value"
)

const maxNestedRunners = 16

// Invocation says which call of a runner a context belongs to.
type Invocation struct {
	JID, User string
	depth     int
}

type invocationKey struct{}

// With returns the context to run the call in.
func (i Invocation) With(ctx context.Context) context.Context {
	outer, _ := ctx.Value(invocationKey{}).(Invocation)
	i.depth = outer.depth + 1
	return context.WithValue(ctx, invocationKey{}, i)
}

func (r *Runners) orchestration() []function.Function {
	mods, saltenv := function.Required("mods", function.Any), function.Optional("saltenv", function.Text, value.Str("base"))
	test, pillar := function.Optional("test", function.Any, nil), function.Optional("pillar", function.Dict, nil)
	pillarenv, encrypted := function.Optional("pillarenv", function.Text, nil), function.Lacking("pillar_enc", nil)
	queue := function.Optional("queue", function.Any, value.Bool(false))
	orchestrate := function.Function{
		Name: "state.orchestrate", Doc: "Applies SLS files on the master, where the salt.* states direct the fleet.", Run: r.orchestrate,
		Params: function.Params(mods, saltenv, test, function.Optional("exclude", function.Any, nil), pillar, pillarenv, encrypted,
			function.Optional("orchestration_jid", function.Text, nil)),
	}
	byMaster := func(fun string, passed ...string) func(context.Context, *function.Call) (value.Value, error) {
		return func(ctx context.Context, c *function.Call) (value.Value, error) {
			result := r.applyHere(ctx, c, fun, passed...)
			return value.NewDict().Set(r.Config.ID, result.Return), result.Err
		}
	}
	show := function.Function{
		Name: "state.orchestrate_show_sls", Doc: "Shows an orchestration's states without running them.",
		Params: function.Params(mods, saltenv, test, queue, pillar, pillarenv, encrypted), Run: byMaster("state.show_sls", "mods", "saltenv", "test", "pillar", "pillarenv"),
	}
	return []function.Function{orchestrate, orchestrate.Alias("state.orch"), orchestrate.Alias("state.sls"), show, show.Alias("state.orch_show_sls"), {
		Name: "state.orchestrate_single", Doc: "Applies one state function on the master.", Run: byMaster("state.single", "fun", "name", "test", "pillar"),
		Params: function.Params(function.Required("fun", function.Text), function.Required("name", function.Text), test, queue, pillar, function.Keywords("kwargs")),
	}, {
		Name: "state.orchestrate_high", Doc: "Applies high data on the master.", Run: byMaster("state.high", "data", "test", "pillar"),
		Params: function.Params(function.Required("data", function.Dict), test, queue, pillar, function.Keywords("kwargs")),
	}, {
		Name: "salt.cmd", Doc: "Runs an execution function on the master's own machine.", Run: r.callHere,
		Params: function.Params(function.Required("fun", function.Text), function.Rest("args"), function.Optional("with_pillar", function.Bool, value.Bool(false)), function.Keywords("kwargs")),
	}}
}

func (r *Runners) orchestrate(ctx context.Context, c *function.Call) (value.Value, error) {
	result := r.applyHere(ctx, c, "state.sls", "mods", "saltenv", "test", "exclude", "pillar", "pillarenv")
	if states, _ := result.Return.(*value.Dict); result.Retcode != 0 || states.Len() == 0 {
		c.Retcode = 1
	}
	if result.Err != nil {
		return nil, result.Err
	}
	return value.NewDict().Set("data", value.NewDict().Set(r.Config.ID, result.Return)).SetStr("outputter", "highstate").Set("retcode", value.Int(c.Retcode)), nil
}

// applyHere runs a state.* function with some of the runner's arguments. Orchestrations never wait for one another.
func (r *Runners) applyHere(ctx context.Context, c *function.Call, fun string, passed ...string) function.Result {
	kwargs := c.Keywords.Copy().Set("concurrent", value.Bool(true))
	for _, name := range slices.DeleteFunc(slices.Clone(passed), func(name string) bool { return c.Value(name) == nil }) {
		kwargs.Set(name, c.Value(name))
	}
	return r.runHere(ctx, onmaster.Call{Fun: fun, Arg: function.JoinArgs(nil, kwargs)})
}

func (r *Runners) callHere(ctx context.Context, c *function.Call) (value.Value, error) {
	result := r.runHere(ctx, onmaster.Call{Fun: c.Text("fun"), Arg: function.JoinArgs(c.Rest, c.Keywords), WithPillar: c.Bool("with_pillar")})
	if function.KindOf(result.Err) == function.Missing {
		return value.Str(result.Err.Error()), nil
	}
	c.Retcode = result.Retcode
	return result.Return, result.Err
}

func (r *Runners) runHere(ctx context.Context, call onmaster.Call) function.Result {
	own, _ := ctx.Value(invocationKey{}).(Invocation)
	switch {
	case r.Here == nil:
		return function.Result{Err: errors.New("this master cannot run execution functions or states")}
	case own.depth > maxNestedRunners:
		return function.Result{Err: fmt.Errorf("runners start one another more than %d levels deep", maxNestedRunners)}
	}
	master := &onmaster.Master{
		Config: r.Config, Files: r.Sources.Files, Pillar: r.Sources.Pillar, Log: r.Log, JID: own.JID,
		Run: func(ctx context.Context, family, fun string, arg []value.Value) *value.Dict {
			if r.Start != nil {
				return r.Start(ctx, Kind(family), fun, arg, own.User)
			}
			result := r.Run(own.With(ctx), Kind(family), fun, arg)
			return value.NewDict().SetStr("fun", family+"."+fun).Set("return", result.Return).Set("success", value.Bool(result.Success))
		},
	}
	return r.Here(onmaster.With(ctx, master), master, call)
}
