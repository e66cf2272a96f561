package orchestra

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/value"
)

// targeting declares what salt.state and salt.function share, followed by more.
func targeting(expectMinions bool, more ...function.Param) []function.Param {
	return slices.Concat(function.Params(
		function.Required("tgt", function.Any), function.Optional("tgt_type", function.Text, value.Str("glob")),
		function.Optional("expect_minions", function.Bool, value.Bool(expectMinions)), function.Optional("fail_minions", function.Any, nil),
		function.Optional("timeout", function.Number, nil), function.Optional("batch", function.Text, nil), function.Optional("subset", function.Int, nil),
		function.Optional("failhard", function.Bool, nil), function.Optional("ret", function.Text, value.Str("")),
		function.Lacking("ret_config", nil), function.Lacking("ret_kwargs", nil), function.Lacking("ssh", value.Bool(false)), function.Lacking("roster", nil),
	), more, function.Params(function.Keywords("kwargs")))
}

// answer is how a job went on one minion.
type answer struct {
	minion   string
	returned value.Value // False if it was silent
	retcode  int64
	silent   bool
}

// round is how a job went on all its minions, in the order in which they answered.
type round struct {
	answers  []answer
	jid      string
	warnings []string
}

func (r *round) silent(minions []string) {
	for _, id := range minions {
		r.answers = append(r.answers, answer{minion: id, returned: value.Bool(false), silent: true})
	}
}

func (r *round) warn(what string, minions []string) {
	if len(minions) > 0 {
		r.warnings = append(r.warnings, what+": "+strings.Join(minions, ", "))
	}
}

// result adds to a step's result what Salt keeps beside it.
func (r *round) result(outcome step.Outcome, comment string, changes *value.Dict) step.Result {
	extra := value.NewDict()
	if r.jid != "" {
		extra.SetStr("__jid__", r.jid)
	}
	if len(r.warnings) > 0 {
		extra.Set("warnings", value.FromStrings(r.warnings))
	}
	return step.Result{Outcome: outcome, Comment: comment, Changes: changes, Extra: extra}
}

// send runs a function on the step's target. No minions is no error.
func (c conductor) send(ctx context.Context, kind, fun string, args []value.Value, kwargs *value.Dict) (_ *round, err error) {
	job := client.Job{
		Target: c.Value("tgt"), TargetType: c.Text("tgt_type"), Fun: value.Str(fun), Arg: function.JoinArgs(args, kwargs),
		Timeout: c.Seconds("timeout"), Returner: c.Text("ret"),
	}
	c.announce(ctx, kind, value.NewDict().Set("tgt", job.Target).Set("args", c.describe(args, kwargs)))
	r := &round{}
	watcher := client.Watcher{Returned: func(ret client.Return) {
		r.answers = append(r.answers, answer{minion: ret.Minion, returned: ret.Data.Get("return"), retcode: ret.Data.Int("retcode")})
	}}
	if c.Bool("batch") {
		err = c.sendInBatches(ctx, job, watcher, r)
	} else {
		err = c.sendAtOnce(ctx, job, watcher, r)
	}
	if errors.Is(err, client.ErrNoMinions) {
		err = nil
	}
	return r, err
}

func (c conductor) describe(args []value.Value, kwargs *value.Dict) *value.Dict {
	described := value.NewDict().Set("arg", value.NewList(args...)).Set("kwarg", kwargs.Copy())
	for _, name := range []string{"ret", "timeout", "tgt_type", "expect_minions", "batch", "subset", "failhard"} {
		if c.Value(name) != nil || name == "timeout" {
			described.Set(name, c.Value(name))
		}
	}
	return described
}

func (c conductor) sendAtOnce(ctx context.Context, job client.Job, watcher client.Watcher, r *round) (err error) {
	if c.Bool("subset") {
		if job, err = c.client.Subset(ctx, job, c.Int("subset"), rand.Shuffle); err != nil {
			return err
		}
	}
	var keyless []string
	watcher.Published = func(published client.Published) { r.jid, keyless = published.JID, published.Missing }
	silent, err := c.client.Run(ctx, job, watcher)
	if silent = slices.Compact(slices.Sorted(slices.Values(append(silent, keyless...)))); c.Bool("expect_minions") {
		r.silent(silent)
	} else {
		r.warn("These minions did not answer", silent)
	}
	return err
}

// sendInBatches leaves out, as Salt does, the minions that are down at its start.
func (c conductor) sendInBatches(ctx context.Context, job client.Job, watcher client.Watcher, r *round) error {
	size, err := client.ParseBatchSize(c.Text("batch"))
	if err != nil {
		return err
	}
	batch := client.Batch{Size: size, FailHard: c.Bool("failhard") || c.Opts.Bool("failhard")}
	ended, err := c.client.RunBatch(ctx, job, batch, client.BatchWatcher{Watcher: watcher})
	r.silent(ended.Silent)
	r.warn("These minions did not answer a ping, and got no job", ended.Down)
	r.warn("failhard stopped the batch while these were at work", ended.AtWork)
	r.warn("failhard stopped the batch before these", ended.NotStarted)
	return err
}

// mayFail reports whether fail_minions names a minion.
func (c conductor) mayFail(minion string) bool {
	names := value.Strings(c.Value("fail_minions"))
	if text, isText := value.AsString(c.Value("fail_minions")); isText {
		names = strings.Split(text, ",")
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(name) == minion })
}
