package agent

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"brine/agent/outbox"
	"brine/internal/function"
	"brine/internal/schedule"
	"brine/internal/value"
	"brine/internal/wire"
)

// Salt's return code for a scheduled function that raised an error.
const scheduledCrash = 254

// ownJobs are the running jobs that no master asked for.
type ownJobs struct {
	ids wire.JobIDs

	mu     sync.Mutex
	fields map[string]*value.Dict
}

func (o *ownJobs) add(job *value.Dict) (remove func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.fields == nil {
		o.fields = map[string]*value.Dict{}
	}
	o.fields[job.Str("jid")] = job
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.fields, job.Str("jid"))
	}
}

func (o *ownJobs) running() (jobs []outbox.Job) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, jid := range slices.Sorted(maps.Keys(o.fields)) {
		jobs = append(jobs, outbox.Job{ID: jid, Fields: o.fields[jid]})
	}
	return jobs
}

// startOwn runs a job as any other is run, so that it can be found, signalled and stopped.
func (a *Agent) startOwn(job *value.Dict, run func(context.Context)) {
	a.jobs.start(a.ctx, job.Str("jid"), func() bool { return true }, func(ctx context.Context) {
		defer a.own.add(job)()
		run(ctx)
	})
}

// sendOwnReturn queues a return as an event is queued, for every master: none of them asked for it.
func (a *Agent) sendOwnReturn(load *value.Dict) {
	if err := a.queueEvent(load.SetStr("cmd", "_return")); err != nil {
		a.Log().Error("a job's return was not sent", "fun", load.Str("fun"), "error", err)
	}
}

func (a *Agent) startScheduled(run schedule.Run, done func()) {
	job := run.Fields(a.config.ID, a.own.ids.Next(time.Now()), time.Now())
	a.startOwn(job, func(ctx context.Context) {
		defer done()
		result := a.modules.Run(ctx, job, run.Function, run.Arg())
		load := job.Copy().Set("pid", value.Int(os.Getpid())).Update(fieldsOf(ctx, result)).Set("success", value.Bool(result.Err == nil))
		load.Delete("out")
		if result.Err != nil {
			load.Set("retcode", value.Int(scheduledCrash))
			a.Log().Error("a scheduled job failed", "job", run.Name, "error", function.Describe(run.Function, result.Err))
		}
		if !run.Returns {
			return
		}
		if load.SetStr("jid", "req"); run.Uncached {
			load.SetStr("jid", "nocache")
		}
		a.fire("__schedule_return", load)
		a.sendOwnReturn(load)
	})
}

// runStartupStates runs once in the life of the process, however many masters come and go.
func (a *Agent) runStartupStates() {
	select {
	case <-a.pillar.asked:
	case <-a.ctx.Done():
		return
	}
	settings := a.config.Routines
	job := value.NewDict().SetStr("jid", a.own.ids.Next(time.Now())).SetStr("fun", settings.StartupFun).Set("arg", value.NewList(settings.StartupArg...))
	a.startOwn(job, func(ctx context.Context) {
		a.sendOwnReturn(outbox.Echo(job).Update(a.runJob(ctx, job)).SetStr("jid", "req"))
	})
}
