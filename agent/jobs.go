package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"brine/agent/link"
	"brine/agent/modules"
	"brine/agent/outbox"
	"brine/internal/function"
	"brine/internal/process"
	"brine/internal/target"
	"brine/internal/value"
	"brine/internal/wire"
)

// takeJob starts a published job, if it is for this minion and has not run before.
func (a *Agent) takeJob(p *peer, l *link.Link, job *value.Dict) {
	matcher, err := target.Compile(job.Get("tgt"), job.Str("tgt_type"), target.Options{Delimiter: job.Str("delimiter"), Nodegroups: a.config.Current().Nodegroups})
	if err != nil {
		a.Log().Warn("cannot tell whether a job is for this minion", "jid", job.Get("jid"), "error", err)
		return
	}
	if matcher.NeedsPillar() {
		// Against an empty pillar, "not I@role:db" would match the database.
		if err := a.awaitPillar(l.Context(), true); err != nil {
			a.Log().Warn("passed over a job that targets by pillar", "jid", job.Get("jid"), "error", err)
			return
		}
	}
	jid := value.Text(job.Get("jid"))
	if !matcher.Match(target.Minion{ID: a.config.ID, Grains: a.Grains(), Pillar: a.Pillar()}) || !job.Bool("jid") {
		return
	}
	entry := outbox.Job{ID: jid, Master: p.master.Name, Once: job.Dict("metadata").Str(wire.OnceField), Fields: job}
	defer a.wakeDeliveries()
	defer a.noteWorkload()
	a.jobs.start(context.WithValue(a.ctx, askerKey{}, p), jid, func() bool { return a.box.Begin(entry, time.Now()) }, func(ctx context.Context) {
		a.box.Finish(jid, a.runJob(ctx, job), time.Now())
		a.wakeDeliveries()
	})
}

// awaitPillar holds a job that comes before the first pillar.
func (a *Agent) awaitPillar(ctx context.Context, mustBeGood bool) error {
	select {
	case <-a.pillar.asked:
	case <-ctx.Done():
	}
	return a.pillar.missing(mustBeGood)
}

func (a *Agent) runJob(ctx context.Context, job *value.Dict) *value.Dict {
	if executors := value.Strings(job.Get("module_executors")); slices.ContainsFunc(executors, func(name string) bool { return name != "direct_call" }) {
		return outbox.Failure(fmt.Sprintf("the job was not run, because brine lacks module_executors %v", executors))
	}
	if job.Bool("start_event") {
		started := outbox.Echo(job).Set("jid", job.Get("jid")).Set("tgt", job.Get("tgt")).Set("tgt_type", job.Get("tgt_type"))
		started.Delete("fun_args")
		if err := a.SendEvent(ctx, "salt/job/"+job.Str("jid")+"/start/"+a.config.ID, started); err != nil {
			a.Log().Warn("a job's start event was not sent", "jid", job.Get("jid"), "error", err)
		}
	}
	if !answersWithoutPillar(job) {
		if err := a.awaitPillar(ctx, false); err != nil {
			return outbox.Failure(fmt.Sprintf("the job was not run, because %v", err))
		}
	}
	outcome := outcomeOf(ctx, a.modules, job)
	if returner := job.Str("ret"); returner != "" {
		warning := "brine lacks returners, so the return did not go to " + returner
		outcome.SetStr("brine_warning", warning)
		a.Log().Error(warning, "jid", job.Get("jid"))
	}
	return outcome
}

// answersWithoutPillar picks the jobs by which a master tells that a minion is alive.
func answersWithoutPillar(job *value.Dict) bool {
	return job.Str("fun") == "test.ping" || job.Str("fun") == "saltutil.find_job"
}

// outcomeOf runs a job, plain or compound, and returns the fields that tell how it went.
func outcomeOf(ctx context.Context, functions *modules.Modules, job *value.Dict) *value.Dict {
	run := func(fun string, arg []value.Value) *value.Dict {
		if ctx.Err() != nil {
			return outbox.Failure(fmt.Sprintf("%s was not run: %v", fun, context.Cause(ctx)))
		}
		return fieldsOf(ctx, functions.Run(ctx, job, fun, arg))
	}
	names, compound := value.AsItems(job.Get("fun"))
	if !compound {
		return run(job.Str("fun"), job.Items("arg"))
	}
	outcome := value.NewDict().Set("return", value.NewDict()).Set("retcode", value.NewDict()).Set("success", value.NewDict())
	for i, name := range names {
		var arg []value.Value
		if args := job.Items("arg"); i < len(args) {
			arg, _ = value.AsItems(args[i])
		}
		one := run(value.Text(name), arg)
		for _, field := range []string{"return", "retcode", "success"} {
			outcome.Dict(field).Set(value.Text(name), one.Get(field))
		}
	}
	return outcome
}

func fieldsOf(ctx context.Context, result function.Result) *value.Dict {
	switch {
	case errors.Is(result.Err, process.ErrLeftRunning):
		return outbox.Failure(outbox.Interrupted + ", and left its command to finish")
	case result.Err != nil && errors.Is(context.Cause(ctx), process.ErrShutdown):
		return outbox.Failure(outbox.Interrupted)
	}
	fields := value.NewDict().Set("return", result.Return).Set("retcode", value.Int(result.Retcode)).Set("success", value.Bool(result.Success))
	if result.Out != "" {
		fields.SetStr("out", result.Out)
	}
	if result.Fallback != "" {
		fields.SetStr("brine_fallback", result.Fallback)
	}
	return fields
}
