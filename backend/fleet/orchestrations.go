package fleet

import (
	"slices"
	"strings"
	"time"

	"brine/backend/source"
	"brine/internal/value"
)

// Of a longer orchestration, only the latest steps are kept.
const maxSteps = 200

// Orchestration is what a job has besides if a master runs it. That master stands as the job's only minion.
type Orchestration struct {
	Steps []Step // oldest first
	// Interrupted is when its master was seen to start again, if it had not ended by then.
	Interrupted time.Time
}

// Step is a salt.* state that an orchestration has begun.
type Step struct {
	Number                    int
	Time                      time.Time
	Kind, Name, Target, Batch string
}

func orchestrates(fun string) bool {
	return slices.Contains([]string{"runner.state.orchestrate", "runner.state.orch", "runner.state.sls"}, fun)
}

// applyOrchestration folds the events of an orchestration into a job.
func (f *Fleet) applyOrchestration(from int, at time.Time, e source.Event) {
	if e.Tag == "brine/master/start" && !e.ByMinion() {
		f.jobs.interrupt(from, at)
	}
	rest, isRun := strings.CutPrefix(e.Tag, "salt/run/")
	if !isRun || len(rest) > maxJobTagBytes || e.ByMinion() {
		return
	}
	jid, kind, _ := strings.Cut(rest, "/")
	serial, known := f.jobs.serials[jid]
	if known && f.jobs.order[serial-f.jobs.gone].Orchestration == nil || !known && !orchestrates(e.Data.Str("fun")) {
		return
	}
	job := f.jobs.change(jid, at, from)
	if !known {
		job.Orchestration, job.Published, job.Target = &Orchestration{}, true, f.sources[from].Name
		f.jobs.describe(job, asJobArguments(e.Data), "fun_args")
	}
	switch p, _ := f.jobs.edit(job, job.Target); {
	case kind == "args":
		job.Orchestration = job.Orchestration.with(Step{
			Time: at, Kind: listed(e.Data.Get("type")), Name: listed(e.Data.Get("name")), Target: listed(e.Data.Get("tgt")), Batch: listed(e.Data.Dict("args").Get("batch")),
		})
	case kind == "ret" && p.answer == nil:
		f.jobs.conclude(job, p, &answer{at: instantOf(at), column: int32(from)}, e.Data) //nolint:gosec // there are few sources
	}
	f.jobs.trim()
}

// asJobArguments marks a stock runner's keywords, which come last as a plain map, and leaves out the id that it adds.
func asJobArguments(data *value.Dict) *value.Dict {
	args := slices.Clone(data.Items("fun_args"))
	if last := len(args) - 1; last >= 0 {
		if keywords, ok := args[last].(*value.Dict); ok {
			keywords = keywords.Copy().Set("__kwarg__", value.Bool(true))
			keywords.Delete("orchestration_jid")
			args[last] = keywords
		}
	}
	return data.Copy().Set("fun_args", value.NewList(args...))
}

func (o *Orchestration) with(step Step) *Orchestration {
	if step.Number = 1; len(o.Steps) > 0 {
		step.Number += o.Steps[len(o.Steps)-1].Number
	}
	return &Orchestration{Steps: append(slices.Clip(o.Steps[max(0, len(o.Steps)-maxSteps+1):]), step)}
}

// conclude reads the orchestration's return as the state run that it is.
func (l *jobLog) conclude(job *Job, p *part, a *answer, data *value.Dict) {
	returned := data.Get("return")
	if byMaster := data.Dict("return").Dict("data"); byMaster.Len() > 0 {
		_, returned = byMaster.At(0)
	}
	run := value.NewDict().SetStr("fun", "state.sls").Set("fun_args", data.Get("fun_args")).Set("return", returned).
		Set("success", data.Get("success")).Set("retcode", data.Dict("return").Get("retcode"))
	p.answer, a.run, a.failed = a, summarizeRun(job.JID, a.at.time(), run), returnFailed(run)
	if a.failed {
		job.failed++
	} else {
		job.done++
	}
	l.keep(job, a, run)
}

func (l *jobLog) interrupt(column int, at time.Time) {
	for i, job := range l.order {
		if o := job.Orchestration; o != nil && o.Interrupted.IsZero() && job.done+job.failed == 0 && slices.Contains(job.Columns, column) {
			l.own(l.gone + i).Orchestration = &Orchestration{Steps: o.Steps, Interrupted: at}
		}
	}
}

// judge is for one that has not returned. Nobody polls a master, so it runs until there is reason to doubt that.
func (o *Orchestration) judge(started, gap time.Time) (JobState, JobEvidence, time.Time) {
	switch {
	case !o.Interrupted.IsZero():
		return JobNoAnswer, ByEnding, o.Interrupted
	case !gap.IsZero():
		return JobUnknown, ByGap, gap
	}
	return JobRunning, BySilence, started
}

// MinionRun is one minion's part in a salt.state.
type MinionRun struct {
	Minion string
	Run    *StateRun
	Failed []StateResult
}

// MinionRuns reads the changes of a salt.state. For any other state there are none.
func MinionRuns(step StateResult) (runs []MinionRun) {
	changes, _ := step.Changes.(*value.Dict)
	if step.Function != "salt.state" {
		return nil
	}
	for minion, returned := range changes.Dict("ret").All() {
		runs = append(runs, MinionRun{
			Minion: value.Text(minion), Run: summarizeRun("", time.Time{}, value.NewDict().SetStr("fun", "state.sls").Set("return", returned)),
			Failed: slices.DeleteFunc(StateResults(returned), func(r StateResult) bool { return !r.Failed }),
		})
	}
	return runs
}
