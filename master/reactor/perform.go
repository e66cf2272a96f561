package reactor

import (
	"cmp"
	"context"
	"errors"

	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/function"
	"brine/internal/value"
	"brine/master/runners"
)

func (r *Reactor) perform(ctx context.Context, a action, cause event.Event, report *value.Dict) {
	arg := function.JoinArgs(a.args, a.kwargs)
	var jid string
	var err error
	switch a.kind {
	case kindLocal:
		var published client.Published
		published, err = r.env.Publish(ctx, client.Job{
			Target: a.options.Get("tgt"), TargetType: cmp.Or(a.options.Str("tgt_type"), a.options.Str("expr_form")), Delimiter: a.options.Str("delimiter"),
			Fun: value.Str(a.fun), Arg: arg, Metadata: a.options.Dict("metadata"), Returner: a.options.Str("ret"), Once: a.onceKey(cause),
		})
		jid = published.JID
	case kindCaller:
		err = errors.New("this master cannot run caller actions")
		if r.env.Caller != nil {
			err = r.env.Caller(ctx, a.fun, arg)
		}
	default:
		outcome := r.env.Call(ctx, runners.Kind(a.kind), a.fun, arg, user)
		if jid = outcome.Str("jid"); !outcome.Bool("success") {
			err = errors.New(value.Text(outcome.Get("return")))
		}
	}
	if jid != "" {
		report.SetStr("jid", jid)
	}
	if err != nil {
		r.fail(report, err)
		return
	}
	r.tell("fired", report)
}

// onceKey is the same on every master that renders the same action for the same
// event, which is all that they need to have it run once. Only events with an origin id can be told apart.
func (a action) onceKey(cause event.Event) string {
	origin := cause.Data.Str(event.OriginKey)
	if origin == "" {
		return ""
	}
	const keyChars = 32
	return value.Digest(value.Tuple{
		cause.Data.Get("id"), value.Str(origin), value.Str(cause.Tag),
		value.Str(a.id), value.Str(a.fun), value.Tuple(a.args), a.kwargs, a.options,
	})[:keyChars]
}
