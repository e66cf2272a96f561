package api

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/function"
	"brine/internal/value"
)

const (
	defaultBatch  = "10%"
	defaultSubset = 3
	longestWait   = 365 * 24 * time.Hour
)

// fields reads a command's options, in a form's text too, and keeps the first fault.
type fields struct {
	*value.Dict
	fault error
}

func (f *fields) expected(name, what string) {
	f.fault = cmp.Or(f.fault, refuse(http.StatusBadRequest, "'%s' must be %s", name, what))
}

func (f *fields) typed(name string) value.Value {
	if text, isText := f.Get(name).(value.Str); isText {
		return function.ParseArg(string(text))
	}
	return f.Get(name)
}

func (f *fields) flag(name string) bool { return value.Truthy(f.typed(name)) }

func (f *fields) number(name string) float64 {
	n, isNumber := value.AsFloat(f.typed(name))
	if f.Bool(name) && (!isNumber || !(n >= 0)) {
		f.expected(name, "a number, 0 or more")
		return 0
	}
	return min(n, longestWait.Seconds())
}

func (f *fields) seconds(name string) time.Duration {
	return time.Duration(f.number(name) * float64(time.Second))
}

func (f *fields) text(name string) string {
	if f.Get(name) == nil {
		return ""
	}
	return value.Text(f.Get(name))
}

func (f *fields) dict(name string) *value.Dict {
	dict, isMap := f.typed(name).(*value.Dict)
	if !isMap && f.Bool(name) {
		f.expected(name, "a map")
	}
	return dict
}

// args takes one argument for a list of one.
func (f *fields) args() []value.Value {
	if items, isList := value.AsItems(f.Get("arg")); isList || f.Get("arg") == nil {
		return items
	}
	return []value.Value{f.Get("arg")}
}

func (f *fields) job() client.Job {
	if f.Get("tgt") == nil {
		f.expected("tgt", "given")
	}
	for _, name := range []string{"ret_config", "ret_kwargs", "module_executors", "executor_opts"} {
		if f.Bool(name) {
			f.fault = cmp.Or(f.fault, refuse(http.StatusBadRequest, "brine lacks '%s'", name))
		}
	}
	return client.Job{
		Target: f.Get("tgt"), TargetType: cmp.Or(f.text("tgt_type"), f.text("expr_form")), Delimiter: f.text("delimiter"),
		Fun: f.Get("fun"), Arg: function.JoinArgs(f.args(), f.dict("kwarg")),
		JID: f.text("jid"), Metadata: f.dict("metadata"), Returner: f.text("ret"),
		Timeout: f.seconds("timeout"), GatherTimeout: f.seconds("gather_job_timeout"),
	}
}

// runJob serves the local clients. manner is what follows local_ in their names.
func (x *exchange) runJob(who caller, manner string, command *value.Dict) (results []value.Value, err error) {
	f := &fields{Dict: command}
	job, subset := f.job(), int(cmp.Or(f.number("sub"), f.number("subset"), defaultSubset))
	if f.fault != nil {
		return nil, f.fault
	}
	ctx, master := x.r.Context(), client.New(x.Config).WithToken(who.token)
	result := value.NewDict()
	switch manner {
	case "batch":
		results, err = x.runBatch(master, job, f)
		return results, jobError(err)
	case "async":
		var published client.Published
		if published, err = master.Publish(ctx, job); err == nil {
			result.SetStr("jid", published.JID).Set("minions", value.FromStrings(published.Minions))
		}
	case "subset":
		if job, err = master.Subset(ctx, job, subset, rand.Shuffle); err != nil {
			break
		}
		fallthrough
	default:
		err = x.gather(ctx, master, job, f.flag("full_return"), result)
	}
	return []value.Value{result}, jobError(err)
}

func jobError(err error) error {
	refused, _ := errors.AsType[*client.Refused](err)
	switch {
	case err == nil, errors.Is(err, client.ErrNoMinions):
		return nil
	case refused != nil && (refused.Name == "AuthenticationError" || refused.Name == "AuthorizationError"):
		return refuse(http.StatusUnauthorized, "%s", refused.Message)
	case errors.Is(err, client.ErrMasterDown), errors.Is(err, context.Canceled):
		return refuse(http.StatusServiceUnavailable, "Salt Master is not available.")
	}
	return refuse(http.StatusBadRequest, "%v", err)
}

func (x *exchange) gather(ctx context.Context, master *client.Client, job client.Job, full bool, into *value.Dict) error {
	add := func(minion string, fields *value.Dict) {
		if into.Set(minion, fields.Get("ret")); full {
			into.Set(minion, fields)
		}
	}
	var published client.Published
	silent, err := master.Run(ctx, job, client.Watcher{
		Published: func(p client.Published) { published = p },
		Returned: func(r client.Return) {
			fields := value.NewDict().Set("ret", r.Data.Get("return"))
			for _, name := range []string{"out", "retcode", "jid"} {
				if r.Data.Has(name) {
					fields.Set(name, r.Data.Get(name))
				}
			}
			add(r.Minion, fields)
		},
	})
	for _, minion := range slices.Concat(silent, published.Missing) {
		why := "Minion did not return. [No response]\n" + client.LookupHint + published.JID
		if _, absent := slices.BinarySearch(published.Absent, minion); absent {
			why = "Minion did not return. [Not connected]"
		}
		add(minion, value.NewDict().SetStr("out", "no_return").SetStr("ret", why).Set("retcode", value.Int(1)))
	}
	return err
}

// runBatch goes on if the client hangs up, as a rolling change must not stop halfway for a proxy's timeout.
func (x *exchange) runBatch(master *client.Client, job client.Job, f *fields) (results []value.Value, err error) {
	batch := client.Batch{Wait: f.seconds("batch_wait"), FailHard: f.flag("failhard") || !f.Has("failhard") && x.Config.Opts.Bool("failhard")}
	if batch.Size, err = client.ParseBatchSize(cmp.Or(f.text("batch"), defaultBatch)); err != nil || f.fault != nil {
		return nil, cmp.Or(err, f.fault)
	}
	add := func(r client.Return) {
		result := value.NewDict().Set(r.Minion, r.Data.Get("return"))
		if f.flag("raw") {
			result = value.NewDict().Set("data", r.Data).SetStr("tag", event.ReturnTag(r.Data.Str("jid"), r.Minion))
		}
		results = append(results, result)
	}
	outcome, err := master.RunBatch(x.lifetime, job, batch, client.BatchWatcher{Watcher: client.Watcher{Returned: add}})
	for _, minion := range outcome.Silent {
		add(client.Return{Minion: minion, Data: value.NewDict().SetStr("id", minion).Set("return", value.NewDict()).Set("retcode", value.Int(0))})
	}
	return results, err
}
