package master

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/master/runners"
	"brine/master/store"
)

// runForClient runs a runner or wheel function. A brine client waits for the
// result; a stock one is given the tag under which it will be fired.
func (m *Master) runForClient(load *value.Dict) (value.Value, error) {
	kind, fun := runners.Kind(load.Str("cmd")), load.Str("fun")
	arg, jid := argumentsOf(load), m.jobIDs.Next(time.Now())
	if load.Has(wire.RequestField) {
		return m.run(m.ctx, kind, jid, fun, arg, load.Str("user")), nil
	}
	m.tasks.Go(func() { m.run(m.ctx, kind, jid, fun, arg, load.Str("user")) })
	return value.NewDict().SetStr("tag", kind.Tag(jid)).SetStr("jid", jid), nil
}

// argumentsOf returns, as a job's argument list, those of a runner or wheel command in either of Salt's forms.
func argumentsOf(load *value.Dict) []value.Value {
	args, kwargs := load.Items("arg"), load.Dict("kwarg")
	if kwargs.Has("arg") && kwargs.Has("kwarg") {
		args, kwargs = kwargs.Items("arg"), kwargs.Dict("kwarg")
	}
	return function.JoinArgs(args, kwargs)
}

// run fires the function's new and ret events around it, and returns the data of ret.
func (m *Master) run(ctx context.Context, kind runners.Kind, jid, fun string, arg []value.Value, user string) *value.Dict {
	shown, kwargs := function.SplitArgs(arg)
	if kwargs.Len() > 0 { // as a plain map, which is how Salt's events hold them
		shown = append(slices.Clone(shown), kwargs)
	}
	data := value.NewDict().SetStr("fun", string(kind)+"."+fun).SetStr("jid", jid).SetStr("user", user).Set("fun_args", value.NewList(shown...))
	m.fire(kind.Tag(jid)+"/new", data.Copy())
	ctx, warnings := runners.WithWarnings(runners.Invocation{JID: jid, User: user}.With(ctx))
	result := m.runners.Run(ctx, kind, fun, arg)
	data.Set("return", result.Return).Set("success", value.Bool(result.Success))
	for _, warning := range warnings.Texts() {
		m.log.Warn(warning, "fun", fun, "jid", jid)
	}
	if texts := warnings.Texts(); len(texts) > 0 {
		data.Set(client.WarningsField, value.FromStrings(texts))
	}
	if kind == runners.Runner {
		m.keepRun(data)
	}
	m.fire(kind.Tag(jid)+"/ret", data.Copy().Set("return", kind.Recorded(fun, result.Return)))
	return data
}

// keepRun stores a runner's call as a job that the master returned for, so that jobs.lookup_jid finds it.
// Readers of the jobs are left out: each would store a copy of the others.
func (m *Master) keepRun(data *value.Dict) {
	if strings.HasPrefix(data.Str("fun"), "runner.jobs.") || m.config.Opts.Get("runner_returns") == value.Bool(false) {
		return
	}
	jid, id, now := data.Str("jid"), strings.TrimSuffix(m.config.ID, "_master")+"_master", time.Now()
	load, loadErr := value.Pack(value.NewDict().SetStr("jid", jid).Set("fun", data.Get("fun")).Set("arg", data.Get("fun_args")).SetStr("tgt", id).Set("user", data.Get("user")))
	returned, err := value.Pack(value.NewDict().Set("return", data).Set("success", data.Get("success")))
	if err = errors.Join(loadErr, err); err == nil {
		err = m.store.Write(func(tx *store.Tx) error {
			if added, err := tx.AddJob(now, jid, "", load); !added {
				return err
			}
			return tx.AddReturn(now, jid, id, returned)
		})
	}
	if err != nil {
		m.noise.Warn("a runner's result is not among the jobs", "jid", jid, "error", err)
	}
}

func (m *Master) runReaction(ctx context.Context, kind runners.Kind, fun string, arg []value.Value, user string) *value.Dict {
	return m.run(ctx, kind, m.jobIDs.Next(time.Now()), fun, arg, user)
}
