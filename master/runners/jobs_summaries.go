package runners

import (
	"context"
	"slices"

	"brine/internal/function"
	"brine/internal/value"
)

// jobSummaries are the views of stored jobs that build on jobs.list_job and jobs.list_jobs.
func (r *Runners) jobSummaries() []function.Function {
	jid, source, progress := function.Required("jid", function.Text), function.Lacking("ext_source", nil), function.Lacking("display_progress", value.Bool(false))
	outputter := function.Optional("outputter", function.Text, nil)
	return []function.Function{{
		Name: "jobs.print_job", Doc: "Gives a job with its returns, under its id.", Params: function.Params(jid, source),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return r.printJob(ctx, c.Text("jid"))
		},
	}, {
		Name: "jobs.exit_success", Doc: "Tells for each of a job's minions whether it returned something true.", Params: function.Params(jid, source), Run: r.exitSuccess,
	}, {
		Name: "jobs.last_run", Doc: "Gives the latest job that matches, or False.", Run: r.lastRun,
		Params: function.Params(source, function.Lacking("outputter", nil), function.Optional("metadata", function.Dict, nil),
			function.Optional("function", function.Any, nil), function.Optional("target", function.Any, nil), progress),
	}, {
		Name: "jobs.list_jobs_filter", Doc: "Lists the latest jobs.", Run: r.latestJobs,
		Params: function.Params(function.Required("count", function.Int), function.Optional("filter_find_job", function.Bool, value.Bool(true)), source, outputter, progress),
	}}
}

func (r *Runners) printJob(ctx context.Context, jid string) (value.Value, error) {
	job, err := r.job(ctx, jid)
	if err != nil {
		return nil, err
	}
	job.Delete("jid")
	return value.NewDict().Set(jid, job), nil
}

func (r *Runners) exitSuccess(ctx context.Context, c *function.Call) (value.Value, error) {
	job, err := r.job(ctx, c.Text("jid"))
	outcomes := value.NewDict()
	for _, minion := range value.Strings(value.Tuple(slices.Concat(job.Items("Minions"), job.Dict("Result").Keys()))) {
		outcomes.Set(minion, value.Bool(job.Dict("Result").Dict(minion).Bool("return")))
	}
	return outcomes, err
}

func (r *Runners) lastRun(ctx context.Context, c *function.Call) (value.Value, error) {
	jobs, err := r.findJobs(ctx, jobSearch{metadata: c.Dict("metadata"), function: c.Value("function"), target: c.Value("target")})
	if jobs.Len() == 0 {
		return value.Bool(false), err
	}
	return r.printJob(ctx, slices.Max(value.Strings(value.Tuple(jobs.Keys()))))
}

func (r *Runners) latestJobs(ctx context.Context, c *function.Call) (value.Value, error) {
	jobs, err := r.findJobs(ctx, jobSearch{})
	var listed []value.Value
	for _, jid := range slices.Sorted(slices.Values(value.Strings(value.Tuple(jobs.Keys())))) {
		if job := jobs.Dict(jid); !c.Bool("filter_find_job") || job.Str("Function") != "saltutil.find_job" {
			listed = append(listed, job.SetStr("JID", jid))
		}
	}
	return withOutputter(c, value.NewList(listed[max(0, len(listed)-max(0, c.Int("count"))):]...)), err
}

func withOutputter(c *function.Call, data value.Value) value.Value {
	if !c.Bool("outputter") {
		return data
	}
	return value.NewDict().Set("outputter", c.Value("outputter")).Set("data", data)
}
