// Package orchestra holds the salt.* states, by which an orchestration on a master directs its fleet.
package orchestra

import (
	"context"
	"fmt"
	"strings"

	"brine/agent/state/step"
	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/function"
	"brine/internal/onmaster"
	"brine/internal/value"
)

// conductor is one step on its master.
type conductor struct {
	*step.Step
	master *onmaster.Master
	client *client.Client
}

// Functions returns the states.
func Functions() []step.Function {
	declare := func(name, doc string, apply func(conductor, context.Context) (step.Result, error), params ...function.Param) step.Function {
		return step.Function{
			Name: "salt." + name, Doc: doc, Params: append(function.Params(function.Required("name", function.Text)), params...),
			Lacks: func(_ context.Context, s *step.Step) []string {
				if s.Opts.Str("__role") != "master" {
					return []string{"orchestration on a minion"}
				}
				return nil
			},
			Apply: func(ctx context.Context, s *step.Step) (step.Result, error) {
				master, err := onmaster.From(ctx)
				if err != nil {
					return step.Result{}, err
				}
				return apply(conductor{s, master, client.New(master.Config)}, ctx)
			},
		}
	}
	optional := func(name string, kind function.Type) function.Param { return function.Optional(name, kind, nil) }
	return []step.Function{
		declare("state", "Applies states on minions.", conductor.state, targeting(true,
			optional("highstate", function.Bool), optional("sls", function.Any), optional("top", function.Text), optional("saltenv", function.Text),
			optional("test", function.Any), optional("pillar", function.Dict), optional("pillarenv", function.Text), optional("exclude", function.Any),
			function.Optional("allow_fail", function.Int, value.Int(0)), function.Optional("concurrent", function.Bool, value.Bool(false)),
			function.Optional("queue", function.Any, value.Bool(false)))...),
		declare("function", "Runs an execution function on minions.", conductor.function, targeting(false,
			optional("arg", function.Any), optional("kwarg", function.Dict), optional("fail_function", function.Text))...),
		declare("runner", "Runs a runner. Other keywords are its arguments.", conductor.runner,
			optional("arg", function.List), optional("kwarg", function.Dict), function.Keywords("kwargs")),
		declare("wheel", "Runs a wheel function. Other keywords are its arguments.", conductor.wheel, function.Keywords("kwargs")),
		declare("wait_for_event", "Waits until an event whose tag matches `name` has come for each of `id_list`.", conductor.waitForEvent,
			function.Required("id_list", function.List), function.Optional("event_id", function.Text, value.Str("id")),
			function.Optional("timeout", function.Number, value.Int(300)), function.Lacking("node", value.Str("master"))),
	}
}

// announce fires the event by which Salt says what a step is about to do.
func (c conductor) announce(ctx context.Context, kind string, data *value.Dict) {
	if c.master.JID == "" {
		return
	}
	data = value.NewDict().SetStr("type", kind).SetStr("name", c.Name()).Update(data)
	if err := c.client.Fire(ctx, event.Event{Tag: "salt/run/" + c.master.JID + "/args", Data: data}); err != nil {
		c.Log.Warn("a step of an orchestration was not announced", "error", err)
	}
}

func (c conductor) keywords() *value.Dict {
	own := value.NewDict()
	for key, v := range c.Keywords.All() {
		if !strings.HasPrefix(value.Text(key), "__") {
			own.SetKey(key, v)
		}
	}
	return own
}

func (c conductor) runner(ctx context.Context) (step.Result, error) {
	if c.Test {
		return step.Planned(fmt.Sprintf("Runner function '%s' would be executed.", c.Name()), nil), nil
	}
	kwargs := c.Dict("kwarg").Copy().Update(c.keywords())
	if strings.HasPrefix(c.Name(), "state.") && c.Name() != "state.event" && !kwargs.Has("saltenv") && len(c.Items("arg")) < 2 && c.Saltenv() != "" {
		kwargs.SetStr("saltenv", c.Saltenv())
	}
	c.announce(ctx, "runner", value.NewDict().Set("args", value.NewList(c.Items("arg")...)).Set("kwargs", kwargs))
	return c.report("Runner", c.master.Run(ctx, "runner", c.Name(), function.JoinArgs(c.Items("arg"), kwargs))), nil
}

func (c conductor) wheel(ctx context.Context) (step.Result, error) {
	if c.Test {
		return step.Planned(fmt.Sprintf("Wheel function '%s' would be executed.", c.Name()), nil), nil
	}
	c.announce(ctx, "wheel", value.NewDict().Set("args", c.keywords()))
	return c.report("Wheel", c.master.Run(ctx, "wheel", c.Name(), function.JoinArgs(nil, c.keywords()))), nil
}

func (c conductor) report(family string, ended *value.Dict) step.Result {
	result := step.Changed(fmt.Sprintf("%s function '%s' executed.", family, c.Name()), value.NewDict().Set("return", value.Clone(ended.Get("return"))))
	if !ended.Bool("success") || ended.Dict("return").Has("Error") {
		result.Outcome, result.Comment = step.Failed, fmt.Sprintf("%s function '%s' failed.", family, c.Name())
	}
	if ended.Has("jid") {
		result.Extra = value.NewDict().Set("__jid__", ended.Get("jid"))
	}
	return result
}
