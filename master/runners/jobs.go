package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/history"
	"brine/internal/keys"
	"brine/internal/value"
	"brine/internal/wire"
)

const startTimeLayout = "2006, Jan 02 15:04:05.000000"

var errNoHistory = errors.New("the master is not running, and no brine master has kept jobs here")

func (r *Runners) jobs() []function.Function {
	jid, source, progress := function.Required("jid", function.Text), function.Lacking("ext_source", nil), function.Lacking("display_progress", value.Bool(false))
	optional := func(name string, kind function.Type) function.Param { return function.Optional(name, kind, nil) }
	return []function.Function{{
		Name: "jobs.lookup_jid", Doc: "Gives each minion's return for a job.", Run: r.lookupJob,
		Params: function.Params(jid, source, function.Optional("returned", function.Bool, value.Bool(true)), function.Optional("missing", function.Bool, value.Bool(false)), progress),
	}, {
		Name: "jobs.list_job", Doc: "Gives a job with its returns.", Params: function.Params(jid, source, progress),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) { return r.job(ctx, c.Text("jid")) },
	}, {
		Name: "jobs.list_jobs", Doc: "Lists the stored jobs. Times are in UTC, as in `2026-01-31 14:00`.", Run: r.listJobs,
		Params: function.Params(source, optional("outputter", function.Text), optional("search_metadata", function.Dict), optional("search_function", function.Any),
			optional("search_target", function.Any), optional("start_time", function.Text), optional("end_time", function.Text), progress),
	}, {
		Name: "jobs.active", Doc: "Asks all minions which jobs they are running.", Params: function.Params(progress), Run: r.activeJobs,
	}}
}

func describeJob(jid string, load *value.Dict) *value.Dict {
	started := ""
	if at, ok := wire.JobTime(jid); ok {
		started = at.Format(startTimeLayout)
	}
	if load == nil {
		return value.NewDict().SetStr("Error", "Cannot contact returner or no job with this jid").SetStr("StartTime", started)
	}
	or := func(field, fallback string) value.Value {
		if load.Has(field) {
			return load.Get(field)
		}
		return value.Str(fallback)
	}
	job := value.NewDict().Set("Function", or("fun", "unknown-function")).Set("Arguments", value.NewList(load.Items("arg")...)).
		Set("Target", or("tgt", "unknown-target")).Set("Target-type", or("tgt_type", "list")).Set("User", or("user", "root"))
	if _, kwargs := function.SplitArgs(load.Items("arg")); load.Has("metadata") || kwargs.Has("metadata") {
		job.Set("Metadata", cmp.Or(load.Get("metadata"), kwargs.Get("metadata")))
	}
	return job.SetStr("StartTime", started)
}

// job returns what jobs.list_job shows. Returns may be there without the job: a minion that failed over brings them.
func (r *Runners) job(ctx context.Context, jid string) (*value.Dict, error) {
	if r.History == nil {
		return nil, errNoHistory
	}
	var stored history.Job
	for job, err := range r.History.Jobs(ctx, cmp.Or(jid, "-")) {
		if stored = job; err != nil {
			return nil, err
		}
	}
	results := value.NewDict()
	for ret, err := range r.History.Returns(ctx, jid) {
		if err != nil {
			return nil, err
		}
		result := value.NewDict()
		for _, field := range []string{"return", "retcode", "success", "out"} {
			if ret.Data.Has(field) {
				result.Set(field, ret.Data.Get(field))
			}
		}
		results.Set(ret.Minion, result)
	}
	job := value.NewDict().SetStr("jid", jid).Update(describeJob(jid, stored.Load))
	if started := job.Get("StartTime"); stored.Load.Has("minions") {
		job.Delete("StartTime") // Salt has it after the minions
		job.Set("Minions", stored.Load.Get("minions")).Set("StartTime", started)
	}
	return job.Set("Result", results), nil
}

func (r *Runners) lookupJob(ctx context.Context, c *function.Call) (value.Value, error) {
	job, err := r.job(ctx, c.Text("jid"))
	if err != nil {
		return nil, err
	}
	answers, results, outputter := value.NewDict(), job.Dict("Result"), ""
	for i, minion := range results.Keys() {
		result := results.Dict(value.Text(minion))
		if i == 0 {
			outputter = result.Str("out")
		}
		if c.Bool("returned") {
			answers.SetKey(minion, result.Get("return"))
		}
	}
	for _, minion := range value.Strings(job.Get("Minions")) {
		if c.Bool("missing") && !results.Has(minion) {
			answers.SetStr(minion, "Minion did not return")
		}
	}
	if outputter != "" {
		return value.NewDict().SetStr("outputter", outputter).Set("data", answers), nil
	}
	return answers, nil
}

func (r *Runners) listJobs(ctx context.Context, c *function.Call) (value.Value, error) {
	from, fromErr := parseTime(c, "start_time")
	until, untilErr := parseTime(c, "end_time")
	if err := errors.Join(fromErr, untilErr); err != nil {
		return nil, err
	}
	jobs, err := r.findJobs(ctx, jobSearch{c.Dict("search_metadata"), c.Value("search_function"), c.Value("search_target"), from, until})
	return withOutputter(c, jobs), err
}

// jobSearch picks stored jobs. A zero field takes any.
type jobSearch struct {
	metadata         *value.Dict
	function, target value.Value
	from, until      time.Time
}

func (r *Runners) findJobs(ctx context.Context, s jobSearch) (*value.Dict, error) {
	if r.History == nil {
		return nil, errNoHistory
	}
	jobs := value.NewDict()
	for job, err := range r.History.Jobs(ctx, "") {
		if err != nil {
			return nil, err
		}
		at, _ := wire.JobTime(job.ID)
		described := describeJob(job.ID, job.Load)
		if !at.Before(s.from) && (s.until.IsZero() || !at.After(s.until)) && sharesEntry(s.metadata, described.Dict("Metadata")) &&
			matchesAny(s.function, job.Load.Get("fun")) && matchesAny(s.target, job.Load.Get("tgt")) {
			jobs.Set(job.ID, described)
		}
	}
	return jobs, nil
}

func parseTime(c *function.Call, name string) (time.Time, error) {
	if c.Text(name) == "" {
		return time.Time{}, nil
	}
	for _, day := range []string{"2006-01-02", "2006, Jan 2", "2006/01/02", "Jan 2 2006"} {
		for _, clock := range []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", "T15:04:05Z07:00"} {
			if t, err := time.Parse(day+clock, c.Text(name)); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%s: write %q as in 2026-01-31 14:00", name, c.Text(name))
}

func sharesEntry(wanted, metadata *value.Dict) bool {
	for key, item := range wanted.All() {
		if other, ok := metadata.LookupKey(key); ok && value.Equal(item, other) {
			return true
		}
	}
	return wanted.Len() == 0
}

// words returns the items of a list, or the comma-separated parts of text.
func words(v value.Value) []string {
	if _, isList := value.AsItems(v); isList {
		return value.Strings(v)
	}
	parts := strings.Split(value.Text(v), ",")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return parts
}

func matchesAny(globs, names value.Value) bool {
	return !value.Truthy(globs) || slices.ContainsFunc(words(names), globbing(globs))
}

func globbing(globs value.Value) func(name string) bool { return keys.Globs(words(globs)...) }

func (r *Runners) activeJobs(ctx context.Context, _ *function.Call) (value.Value, error) {
	active := value.NewDict()
	_, err := r.ask(ctx, client.Job{Target: value.Str("*"), Fun: value.Str("saltutil.running")}, func(answer client.Return) {
		for _, item := range answer.Data.Items("return") {
			job, _ := item.(*value.Dict)
			jid := job.Str("jid")
			if !active.Has(jid) {
				active.Set(jid, describeJob(jid, job).Set("Running", value.NewList()))
			}
			entry := active.Dict(jid)
			entry.Set("Running", value.NewList(append(entry.Items("Running"), value.NewDict().Set(answer.Minion, job.Get("pid")))...))
		}
	})
	if err != nil {
		return nil, err
	}
	for _, jid := range active.Keys() {
		job, err := r.job(ctx, value.Text(jid))
		if err != nil {
			return nil, err
		}
		active.Dict(value.Text(jid)).Set("Returned", value.NewList(job.Dict("Result").Keys()...))
	}
	return active, nil
}
