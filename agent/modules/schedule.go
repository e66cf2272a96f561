package modules

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"brine/agent/roster"
	"brine/internal/function"
	"brine/internal/schedule"
	"brine/internal/value"
)

// scheduleListed are the options that schedule.list shows.
const scheduleListed = `name maxrunning function splay range when once once_fmt returner jid_include args kwargs seconds minutes hours days
	enabled return_job metadata cron until after return_config return_kwargs run_on_start skip_during_range run_after_skip_range`

func (m *Modules) scheduleFunctions() []function.Function {
	name := function.Required("name", function.Text)
	return append(m.scheduleChanges(), function.Function{
		Name: "schedule.list", Doc: "Lists the scheduled jobs. `where` is opts or pillar.", Run: m.onRoster(roster.Schedule, m.listSchedule),
		Params: function.Params(function.Optional("show_all", function.Bool, no), function.Optional("show_disabled", function.Bool, yes),
			function.Optional("where", function.Text, nil), function.Optional("return_yaml", function.Bool, yes), function.Optional("offline", function.Bool, no)),
	}, function.Function{
		Name: "schedule.is_enabled", Doc: "Returns a job's entry or, without a name, whether the schedule is on.",
		Params: function.Params(function.Optional("name", function.Text, nil)),
		Run: m.onRoster(roster.Schedule, func(c *function.Call, v rosterView) (value.Value, error) {
			all := v.all()
			if !c.Bool("name") {
				return value.Bool(!all.Has("enabled") || all.Bool("enabled")), nil
			}
			return listedJob(c.Text("name"), all.Dict(c.Text("name"))), nil
		}),
	}, function.Function{
		Name: "schedule.run_job", Doc: "Starts a job now. `force` starts one that is disabled.", Run: m.runScheduled,
		Params: function.Params(name, function.Optional("force", function.Bool, no)),
	}, function.Function{
		Name: "schedule.show_next_fire_time", Doc: "Says when a job is next due.", Params: function.Params(name),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			status, err := m.host.ScheduledStatus(ctx, c.Text("name"))
			return value.NewDict().Set("result", yes).Set("next_fire_time", scheduleTime(status.Next, schedule.TimeFormat)), err
		},
	}, function.Function{
		Name: "schedule.job_status", Doc: "Returns a job's entry with its last and next run, and why it was last passed over.", Run: m.scheduledStatus,
		Params: function.Params(name, function.Optional("time_fmt", function.Text, value.Str(schedule.TimeFormat))),
	}, function.Function{
		Name: "schedule.reload", Doc: "Refreshes pillar if it has a schedule, and adds the jobs of minion.d/schedule.conf.", Run: m.reloadSchedule,
	})
}

// listedJob is a job's entry as Salt shows and compares it.
func listedJob(name string, entry *value.Dict) *value.Dict {
	listed := value.NewDict()
	if entry == nil {
		return listed
	}
	for key, v := range value.NewDict().SetStr("name", name).Set("enabled", yes).Update(entry).All() {
		if v == nil || !slices.Contains(strings.Fields(scheduleListed), value.Text(key)) {
			continue
		}
		if text, _ := v.(value.Str); text == "true" || text == "false" {
			v = value.Bool(text == "true")
		}
		listed.SetKey(key, value.Clone(v))
	}
	return listed
}

func (m *Modules) listSchedule(c *function.Call, v rosterView) (value.Value, error) {
	entries := v.all()
	switch c.Text("where") {
	case "pillar":
		entries = v.pillar
	case "opts":
		entries = v.own
	}
	saved, err := roster.Schedule.Read(roster.Schedule.Path(m.host.Opts()))
	listed := value.NewDict()
	for key, entry := range entries.All() {
		name := value.Text(key)
		job := listedJob(name, entries.Dict(name))
		switch {
		case schedule.IsOption(name):
			listed.Set(name, value.Clone(entry))
		case strings.HasPrefix(name, "__") && !c.Bool("show_all"), !job.Bool("enabled") && !c.Bool("show_disabled"):
		case c.Bool("return_yaml"):
			listed.Set(name, job.Set("saved", value.Bool(saved.Has(name))))
		default:
			listed.Set(name, job)
		}
	}
	if c.Bool("return_yaml") {
		return rosterYAML(roster.Schedule, listed), err
	}
	return listed, nil
}

func (m *Modules) runScheduled(ctx context.Context, c *function.Call) (value.Value, error) {
	name := c.Text("name")
	view, err := m.viewRoster(ctx, roster.Schedule, false)
	switch job := listedJob(name, view.all().Dict(name)); {
	case err != nil:
		return nil, err
	case job.Len() == 0:
		return rosterAnswer(false, fmt.Sprintf("Job %s does not exist.", name)), nil
	case !job.Bool("enabled") && !c.Bool("force"):
		return rosterAnswer(true, fmt.Sprintf("Job %s is disabled.", name)), nil
	}
	if err := m.host.RunScheduled(ctx, name); err != nil {
		return rosterAnswer(false, fmt.Sprintf("Failed to run job %s on minion: %v", name, err)), nil
	}
	return rosterAnswer(true, fmt.Sprintf("Scheduling Job %s on minion.", name)), nil
}

func scheduleTime(t time.Time, format string) value.Value {
	if t.IsZero() {
		return nil
	}
	return value.Str(strftime.Format(format, t))
}

func (m *Modules) scheduledStatus(ctx context.Context, c *function.Call) (value.Value, error) {
	name, format := c.Text("name"), c.Text("time_fmt")
	view, err := m.viewRoster(ctx, roster.Schedule, false)
	job := listedJob(name, view.all().Dict(name))
	if err != nil || job.Len() == 0 {
		return job, err
	}
	status, err := m.host.ScheduledStatus(ctx, name)
	job.Set("_next_fire_time", scheduleTime(status.Next, format))
	if !status.LastRun.IsZero() {
		job.Set("_last_run", scheduleTime(status.LastRun, format))
	}
	if !job.Bool("enabled") {
		status.Skipped, status.SkipReason = time.Now(), "disabled"
	}
	if status.SkipReason != "" {
		job.Set("_skipped", yes).SetStr("_skip_reason", status.SkipReason).Set("_skipped_time", scheduleTime(status.Skipped, format))
	}
	if status.Fault != "" {
		job.SetStr("_error", status.Fault)
	}
	return job, err
}

func (m *Modules) reloadSchedule(ctx context.Context, _ *function.Call) (value.Value, error) {
	comments := value.NewList()
	if m.host.Pillar().Has("schedule") {
		if err := m.host.RefreshPillar(ctx); err != nil {
			return nil, err
		}
		comments.Append(value.Str("Reloaded schedule from pillar on minion."))
	}
	jobs, err := roster.Schedule.Read(filepath.Join(filepath.Dir(roster.Schedule.Path(m.host.Opts())), "schedule.conf"))
	if jobs.Len() > 0 {
		err = m.host.ChangeRoster(ctx, roster.Schedule, roster.Change{Set: jobs})
		comments.Append(value.Str("Reloaded schedule on minion from schedule.conf."))
	}
	return value.NewDict().Set("comment", comments).Set("result", yes), err
}
