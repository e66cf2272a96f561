package modules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/agent/roster"
	"brine/internal/function"
	"brine/internal/schedule"
	"brine/internal/value"
)

func (m *Modules) scheduleChanges() []function.Function {
	name, options := function.Required("name", function.Text), function.Keywords("kwargs")
	format := function.Optional("time_fmt", function.Text, value.Str(schedule.TimeFormat))
	changing := func(fun, doc string, run func(*function.Call, rosterView) (value.Value, error), params ...function.Param) function.Function {
		return function.Function{Name: "schedule." + fun, Doc: doc, Run: m.onRoster(roster.Schedule, run), Params: append(params,
			function.Optional("test", function.Bool, no), function.Optional("persist", function.Bool, yes), function.Optional("offline", function.Bool, no))}
	}
	return []function.Function{
		changing("add", "Adds a job. Its options are keywords, with `job_args` and `job_kwargs` for its arguments.", m.addScheduled, name, options),
		changing("modify", "Replaces a job's options, all but its function, by those given.", m.modifyScheduled, name, options),
		changing("delete", "Removes a job.", deleteScheduled, name),
		changing("purge", "Removes every job that does not come from pillar.", purgeSchedule),
		changing("enable_job", "Turns a job on.", switchScheduled("enable"), name),
		changing("disable_job", "Turns a job off.", switchScheduled("disable"), name),
		changing("enable", "Turns the whole schedule on.", switchSchedule("enable")),
		changing("disable", "Turns the whole schedule off.", switchSchedule("disable")),
		changing("skip_job", "Leaves out one run of a job.", shiftScheduled, name, function.Required("current_time", function.Text), format),
		changing("postpone_job", "Moves one run of a job to another time.", shiftScheduled,
			name, function.Required("current_time", function.Text), function.Required("new_time", function.Text), format),
		changing("save", "Writes the jobs that do not come from pillar to minion.d/_schedule.conf.", func(c *function.Call, v rosterView) (value.Value, error) {
			if c.Bool("test") {
				return rosterAnswer(true, "Schedule would be saved."), nil
			}
			return rosterAnswer(true, "Schedule (non-pillar items) saved."), v.change(roster.Change{Save: true})
		}),
		{
			Name: "schedule.build_schedule_item", Doc: "Returns the entry that schedule.add would make.", Params: function.Params(name, options),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				entry, err := m.buildScheduled(c.Text("name"), c.Keywords)
				if err != nil {
					return rosterAnswer(false, err.Error()), nil //nolint:nilerr // Salt answers so
				}
				return entry, nil
			},
		},
	}
}

func scheduleAnswer(succeeded bool, format, name string) *value.Dict {
	return rosterAnswer(succeeded, fmt.Sprintf(format, name)).Set("changes", value.NewDict())
}

func scheduleChanged(format, name, how string) *value.Dict {
	return scheduleAnswer(true, format, name).Set("changes", value.NewDict().SetStr(name, how))
}

// refuseScheduled says why a job cannot be changed, or returns nil.
func refuseScheduled(name string, v rosterView) *value.Dict {
	switch {
	case v.own.Dict(name) != nil && !schedule.IsOption(name):
		return nil
	case v.pillar.Has(name):
		return scheduleAnswer(false, "Job %s comes from pillar, and can only be changed there.", name)
	}
	return scheduleAnswer(false, "Job %s does not exist.", name)
}

// buildScheduled makes an entry of keywords, and refuses one that could never run.
func (m *Modules) buildScheduled(name string, kwargs *value.Dict) (*value.Dict, error) {
	if name == "" || schedule.IsOption(name) || schedule.IsHousekeeping(name) {
		return nil, errors.New("a job needs a name that the schedule does not use itself")
	}
	if (kwargs.Has("when") || kwargs.Has("cron")) && slices.ContainsFunc([]string{"seconds", "minutes", "hours", "days"}, kwargs.Has) {
		return nil, errors.New(`Unable to use "seconds", "minutes", "hours", or "days" with "when" or "cron" options`)
	}
	entry := value.NewDict().Set("function", nil).Set("maxrunning", value.Int(1)).SetStr("name", name).Set("enabled", yes).Set("jid_include", yes)
	for key, v := range kwargs.All() {
		switch option := value.Text(key); {
		case option == "job_args" || option == "job_kwargs":
			entry.Set(strings.TrimPrefix(option, "job_"), v)
		case option != "args" && option != "kwargs" && slices.Contains(strings.Fields(scheduleListed), option):
			entry.Set(option, v)
		case !slices.Contains([]string{"test", "persist", "offline"}, option):
			m.host.Log().Warn("a keyword is not an option of a scheduled job, and has no effect", "job", name, "keyword", option)
		}
	}
	whens := m.host.Grains().Dict("whens").Copy().Update(m.host.Pillar().Dict("whens"))
	_, err := schedule.Schedule{Entries: rosterEntry(name, entry), Whens: whens}.Parse(name)
	return listedJob(name, entry), err
}

func (m *Modules) addScheduled(c *function.Call, v rosterView) (value.Value, error) {
	name := c.Text("name")
	entry, err := m.buildScheduled(name, c.Keywords)
	switch {
	case v.all().Has(name):
		return scheduleAnswer(false, "Job %s already exists in schedule.", name), nil
	case err != nil:
		return scheduleAnswer(false, "Error: %s.", err.Error()), nil
	case c.Bool("test"):
		return scheduleAnswer(true, "Job: %s would be added to schedule.", name), nil
	}
	return scheduleChanged("Added job: %s to schedule.", name, "added"), v.change(roster.Change{Set: rosterEntry(name, entry), Save: c.Bool("persist")})
}

func (m *Modules) modifyScheduled(c *function.Call, v rosterView) (value.Value, error) {
	name := c.Text("name")
	old := listedJob(name, v.all().Dict(name))
	entry, err := m.buildScheduled(name, rosterEntry("function", old.Get("function")).Update(c.Keywords))
	switch refusal := refuseScheduled(name, v); {
	case old.Len() == 0:
		return scheduleAnswer(false, "Job %s does not exist in schedule.", name), nil
	case err != nil:
		return scheduleAnswer(false, "Error: %s.", err.Error()), nil
	case value.Equal(old, entry):
		return scheduleAnswer(true, "Job %s in correct state", name), nil
	case refusal != nil:
		return refusal, nil
	}
	changes := rosterEntry(name, value.NewDict().Set("old", old).Set("new", entry.Clone()))
	if c.Bool("test") {
		return scheduleAnswer(true, "Job: %s would be modified in schedule.", name).Set("changes", changes), nil
	}
	return scheduleAnswer(true, "Modified job: %s in schedule.", name).Set("changes", changes),
		v.change(roster.Change{Set: rosterEntry(name, entry), Save: c.Bool("persist")})
}

func deleteScheduled(c *function.Call, v rosterView) (value.Value, error) {
	name := c.Text("name")
	if c.Bool("test") {
		return scheduleAnswer(true, "Job: %s would be deleted from schedule.", name), nil
	}
	if !v.own.Has(name) {
		return refuseScheduled(name, v), nil
	}
	return scheduleChanged("Deleted Job %s from schedule.", name, "removed"), v.change(roster.Change{Delete: []string{name}, Save: c.Bool("persist")})
}

func purgeSchedule(c *function.Call, v rosterView) (value.Value, error) {
	var comments, names []string
	changes := value.NewDict()
	for _, key := range v.all().Keys() {
		switch name := value.Text(key); {
		case name == "enabled" || strings.HasPrefix(name, "__"):
		case c.Bool("test"):
			comments = append(comments, fmt.Sprintf("Job: %s would be deleted from schedule.", name))
		case !v.own.Has(name):
			comments = append(comments, fmt.Sprintf("Failed to delete job %s from schedule.", name))
		default:
			comments, names = append(comments, fmt.Sprintf("Deleted job: %s from schedule.", name)), append(names, name)
			changes.SetStr(name, "removed")
		}
	}
	return value.NewDict().Set("comment", value.FromStrings(comments)).Set("changes", changes).Set("result", yes),
		v.change(roster.Change{Delete: names, Save: c.Bool("persist") && len(names) > 0})
}

// pastOf turns "enable" into "Enabled".
func pastOf(verb string) string { return strings.ToUpper(verb[:1]) + verb[1:] + "d" }

func switchScheduled(verb string) func(*function.Call, rosterView) (value.Value, error) {
	return func(c *function.Call, v rosterView) (value.Value, error) {
		name := c.Text("name")
		if c.Bool("test") {
			return scheduleAnswer(true, "Job: %s would be "+verb+"d in schedule.", name), nil
		}
		done, on := scheduleChanged(pastOf(verb)+" Job %s in schedule.", name, verb+"d"), value.Bool(verb == "enable")
		if refusal := refuseScheduled(name, v); refusal != nil {
			if listedJob(name, v.pillar.Dict(name)).Get("enabled") == on {
				return done, nil
			}
			return refusal, nil
		}
		return done, v.change(roster.Change{Set: rosterEntry(name, v.own.Dict(name).Copy().Set("enabled", on)), Save: c.Bool("persist")})
	}
}

func switchSchedule(verb string) func(*function.Call, rosterView) (value.Value, error) {
	return func(c *function.Call, v rosterView) (value.Value, error) {
		if c.Bool("test") {
			return scheduleAnswer(true, "Schedule would be %sd.", verb), nil
		}
		return scheduleChanged(pastOf(verb)+" %s on minion.", "schedule", verb+"d"),
			v.change(roster.Change{Set: rosterEntry("enabled", value.Bool(verb == "enable")), Save: c.Bool("persist")})
	}
}

// shiftScheduled is skip_job and, with new_time, postpone_job.
func shiftScheduled(c *function.Call, v rosterView) (value.Value, error) {
	name, format := c.Text("name"), c.Text("time_fmt")
	done, planned, steps := "Added Skip Job %s in schedule.", "skipped", [][2]string{{"skip_explicit", "current_time"}}
	if c.Declares("new_time") {
		done, planned, steps = "Postponed Job %s in schedule.", "postponed", append(steps, [2]string{"run_explicit", "new_time"})
	}
	entry := v.own.Dict(name).Copy()
	for _, step := range steps {
		option, text := step[0], c.Text(step[1])
		if _, err := schedule.ParseTime(text, format); err != nil {
			return rosterAnswer(false, "Date string could not be parsed."), nil //nolint:nilerr // Salt answers so
		}
		entry.Set(option, value.NewList(append(slices.Clip(entry.Items(option)), value.NewDict().SetStr("time", text).SetStr("time_fmt", format))...))
	}
	if refusal := refuseScheduled(name, v); refusal != nil {
		return refusal, nil
	}
	if c.Bool("test") {
		return rosterAnswer(true, fmt.Sprintf("Job: %s would be %s in schedule.", name, planned)), nil
	}
	return rosterAnswer(true, fmt.Sprintf(done, name)), v.change(roster.Change{Set: rosterEntry(name, entry)})
}
