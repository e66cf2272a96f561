package modules

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"brine/internal/function"
	"brine/internal/value"
)

func (m *Modules) publishFunctions() []function.Function {
	fun, arg := function.Required("fun", function.Text), function.Optional("arg", function.Any, nil)
	timeout := function.Optional("timeout", function.Number, value.Int(5))
	job := function.Params(function.Required("tgt", function.Any), fun, arg, function.Optional("tgt_type", function.Text, value.Str("glob")),
		function.Optional("returner", function.Text, value.Str("")), timeout)
	return []function.Function{{
		Name: "publish.publish", Doc: "Runs a function on other minions, if the master's `peer` allows it.",
		Params: append(slices.Clip(job), function.Lacking("via_master", nil)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			returns, err := m.publishToPeers(ctx, c)
			plain := value.NewDict()
			for id := range returns.All() {
				plain.SetKey(id, returns.Dict(value.Text(id)).Get("ret"))
			}
			return plain, err
		},
	}, {
		Name: "publish.full_data", Doc: "Is publish.publish, with each result under `ret`.", Params: job,
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			returns, err := m.publishToPeers(ctx, c)
			return returns.Copy(), err
		},
	}, {
		Name: "publish.runner", Doc: "Runs a runner on the master, if its `peer_run` allows it.", Params: function.Params(fun, arg, timeout),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			result, err := m.host.AskMaster(ctx, peerLoad("minion_runner", c))
			if errors.Is(err, ErrNoMaster) {
				return value.Str("No access to master. If using salt-call with --local, please remove."), nil
			}
			return result, err
		},
	}}
}

func peerLoad(command string, c *function.Call) *value.Dict {
	arg := c.Value("arg")
	if word, isText := arg.(value.Str); isText {
		arg = function.ParseArg(string(word))
	}
	items, isList := value.AsItems(arg)
	if !isList && arg != nil {
		items = []value.Value{arg}
	}
	return value.NewDict().SetStr("cmd", command).SetStr("fun", c.Text("fun")).Set("arg", value.NewList(items...)).
		Set("tmo", c.Value("timeout")).Set("no_parse", value.NewList())
}

// publishToPeers returns the answers that came within the timeout.
func (m *Modules) publishToPeers(ctx context.Context, c *function.Call) (*value.Dict, error) {
	const firstPoll, slowestPoll = 20 * time.Millisecond, 300 * time.Millisecond
	if strings.HasPrefix(c.Text("fun"), "publish.") {
		return nil, nil
	}
	reply, err := m.host.AskMaster(ctx, peerLoad("minion_pub", c).Set("tgt", c.Value("tgt")).Set("tgt_type", c.Value("tgt_type")).SetStr("ret", c.Text("returner")))
	published, _ := reply.(*value.Dict)
	if err != nil && !errors.Is(err, ErrNoMaster) {
		return nil, err
	}
	if !published.Bool("jid") {
		m.host.Log().Warn("nothing was published: there is no master, no minion matches, or the master's peer setting does not allow it", "fun", c.Text("fun"))
		return nil, nil
	}
	deadline := time.Now().Add(c.Seconds("timeout"))
	for poll := firstPoll; ; poll = min(2*poll, slowestPoll) {
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		returns, err := value.RequireDict(m.host.AskMaster(ctx, value.NewDict().SetStr("cmd", "pub_ret").Set("jid", published.Get("jid"))))
		waiting := slices.ContainsFunc(value.Strings(published.Get("minions")), func(id string) bool { return !returns.Has(id) })
		if err != nil || !waiting || time.Now().After(deadline) {
			return returns, err
		}
	}
}
