package runners

import (
	"context"
	"errors"
	"slices"

	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/value"
)

func (r *Runners) manage() []function.Function {
	selection := function.Params(function.Optional("tgt", function.Any, value.Str("*")), function.Optional("tgt_type", function.Text, value.Str("glob")),
		function.Optional("timeout", function.Number, nil), function.Optional("gather_job_timeout", function.Number, nil))
	return []function.Function{{
		Name: "manage.up", Doc: "Lists the minions that answer a ping.", Params: selection,
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			up, _, err := r.ping(ctx, c)
			return value.FromStrings(up), err
		},
	}, {
		Name: "manage.down", Doc: "Lists the accepted minions that do not answer a ping. `removekeys` deletes their keys, but for those that may be on another master.",
		Params: slices.Concat(function.Params(flag("removekeys")), selection),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			up, down, err := r.ping(ctx, c)
			if err == nil && len(down) > 0 && c.Bool("removekeys") {
				err = r.removeKeys(ctx, up, down)
			}
			return value.FromStrings(down), err
		},
	}, {
		Name: "manage.status", Doc: "Lists the minions that answer a ping, and those that do not.",
		Params: slices.Concat(function.Params(function.Optional("output", function.Bool, value.Bool(true))), selection),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			up, down, err := r.ping(ctx, c)
			return value.NewDict().Set("up", value.FromStrings(up)).Set("down", value.FromStrings(down)), err
		},
	}}
}

func (r *Runners) ping(ctx context.Context, c *function.Call) (up, down []string, err error) {
	job := client.Job{
		Target: c.Value("tgt"), TargetType: c.Text("tgt_type"), Fun: value.Str("test.ping"),
		Timeout: c.Seconds("timeout"), GatherTimeout: c.Seconds("gather_job_timeout"),
	}
	down, err = r.ask(ctx, job, func(answer client.Return) { up = append(up, answer.Minion) })
	slices.Sort(up)
	r.warnIfPartial(ctx)
	return up, down, err
}

// ask runs a job, for which no minions is no error.
func (r *Runners) ask(ctx context.Context, job client.Job, returned func(client.Return)) (silent []string, err error) {
	if silent, err = r.client.Run(ctx, job, client.Watcher{Returned: returned}); errors.Is(err, client.ErrNoMinions) {
		return nil, nil
	}
	return silent, err
}
