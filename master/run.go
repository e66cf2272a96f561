package master

import (
	"context"
	"time"

	"brine/internal/function"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/master/runners"
)

// runForClient runs a runner or wheel function. A brine client waits for the
// result; a stock one is given the tag under which it will be fired.
func (m *Master) runForClient(load *value.Dict) (value.Value, error) {
	kind, fun := runners.Kind(load.Str("cmd")), load.Str("fun")
	kwargs := load.Dict("kwarg").Copy()
	args := load.Items("arg")
	if kwargs.Has("arg") && kwargs.Has("kwarg") {
		args, kwargs = kwargs.Items("arg"), kwargs.Dict("kwarg")
	}
	arg, jid := function.JoinArgs(args, kwargs), m.jobIDs.next(time.Now())
	if load.Has(wire.RequestField) {
		return m.run(m.ctx, kind, jid, fun, arg, load.Str("user")), nil
	}
	m.tasks.Go(func() { m.run(m.ctx, kind, jid, fun, arg, load.Str("user")) })
	return value.NewDict().SetStr("tag", kind.Tag(jid)).SetStr("jid", jid), nil
}

// run fires the function's new and ret events around it, and returns the data of ret.
func (m *Master) run(ctx context.Context, kind runners.Kind, jid, fun string, arg []value.Value, user string) *value.Dict {
	data := value.NewDict().SetStr("fun", string(kind)+"."+fun).SetStr("jid", jid).SetStr("user", user).Set("fun_args", value.NewList(arg...))
	m.fire(kind.Tag(jid)+"/new", data.Copy())
	result := m.runners.Run(ctx, kind, fun, arg)
	data.Set("return", result.Return).Set("success", value.Bool(result.Success))
	m.fire(kind.Tag(jid)+"/ret", data.Copy())
	return data
}

func (m *Master) runReaction(ctx context.Context, kind runners.Kind, fun string, arg []value.Value, user string) *value.Dict {
	return m.run(ctx, kind, m.jobIDs.next(time.Now()), fun, arg, user)
}
