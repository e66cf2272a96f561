package crontab

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"brine/agent/system/conffile"
	"brine/internal/function"
	"brine/internal/function/arg"
)

// TimeFields are Salt's names for a job's five times.
func TimeFields() []string { return []string{"minute", "hour", "daymonth", "month", "dayweek"} }

// JobFrom reads the arguments that Salt's cron functions share.
func JobFrom(c *function.Call, command string) Job {
	job := Job{Command: command, Identifier: arg.Word(c.Value("identifier")), Disabled: c.Bool("commented")}
	if c.Value("comment") != nil {
		job.Comment = new(c.Text("comment"))
	}
	if c.Declares("special") && c.Value("special") != nil {
		job.Times = []string{c.Text("special")}
		return job
	}
	for _, field := range TimeFields() {
		job.Times = append(job.Times, strings.ToLower(c.Text(field)))
	}
	return job
}

// is reports whether j is the job meant: by its identifier, or if it has none by its command.
func (j Job) is(command, identifier string) bool {
	if j.Identifier != "" {
		return j.Identifier == identifier
	}
	return j.Command == command
}

// span returns the range that "random" or "10:20" stands for in a field.
func span(times []string, field int) (least, most int, random bool) {
	if from, to, found := strings.Cut(times[field], ":"); found {
		a, errA := strconv.Atoi(from)
		b, errB := strconv.Atoi(to)
		return min(a, b), max(a, b), errA == nil && errB == nil && min(a, b) >= 0 && max(a, b) < 60
	}
	return []int{0, 0, 1, 1, 0}[field], []int{59, 23, 28, 12, 6}[field], times[field] == "random"
}

// settle picks the times that are left to chance, and keeps what an earlier run picked.
func settle(times, earlier []string, pick func(int) int) []string {
	times = slices.Clone(times)
	for i := range times {
		least, most, random := span(times, i)
		if !random {
			continue
		}
		if len(earlier) == len(times) {
			if n, err := strconv.Atoi(earlier[i]); times[i] == "random" && earlier[i] != "*" || err == nil && least <= n && n <= most {
				times[i] = earlier[i]
				continue
			}
		}
		times[i] = strconv.Itoa(least + pick(most-least+1))
	}
	return times
}

// SetJob adds a job or replaces the one that it identifies. pick returns a number below its argument.
func (t *Table) SetJob(job Job, pick func(int) int) (Edit, error) {
	if err := conffile.OneLine(job.Command, job.Identifier); err != nil {
		return "", err
	}
	if slices.ContainsFunc(job.Times, func(field string) bool { return field == "" || strings.ContainsAny(field, " \t\r\n") }) {
		return "", errTimes
	}
	at := slices.IndexFunc(t.Jobs, func(j Job) bool { return j.is(job.Command, job.Identifier) })
	if at < 0 {
		job.Times = settle(job.Times, nil, pick)
		t.Jobs = append(t.Jobs, job)
		return New, nil
	}
	old := t.Jobs[at]
	job.Times, job.Comment = settle(job.Times, old.Times, pick), cmp.Or(job.Comment, old.Comment)
	// What is read back is compared, since writing loses such things as a comment's indentation.
	if written := Parse((&Table{Jobs: []Job{job}}).String()).Jobs; len(written) == 1 && slices.Equal(written[0].lines(), old.lines()) {
		return Present, nil
	}
	t.Jobs = append(slices.Delete(t.Jobs, at, at+1), job)
	return Updated, nil
}

// RemoveJob removes the first job so identified whose times also accepts.
func (t *Table) RemoveJob(command, identifier string, accepts func(times []string) bool) Edit {
	at := slices.IndexFunc(t.Jobs, func(j Job) bool { return j.is(command, identifier) && accepts(j.Times) })
	if at < 0 {
		return Absent
	}
	t.Jobs = slices.Delete(t.Jobs, at, at+1)
	return Removed
}

// SetVariable adds or replaces a variable.
func (t *Table) SetVariable(name, setting string) (Edit, error) {
	if name == "" || strings.ContainsAny(name, "=# \t") {
		return "", fmt.Errorf("'%s' is not a name for a variable", name)
	}
	wanted := Variable{name, cmp.Or(setting, `""`)}
	if slices.Contains(t.Variables, wanted) {
		return Present, nil
	}
	edit := New
	if t.RemoveVariable(name) == Removed {
		edit = Updated
	}
	t.Variables = append(t.Variables, wanted)
	return edit, conffile.OneLine(name, setting)
}

// RemoveVariable removes a variable.
func (t *Table) RemoveVariable(name string) Edit {
	before := len(t.Variables)
	if t.Variables = slices.DeleteFunc(t.Variables, func(v Variable) bool { return v.Name == name }); len(t.Variables) == before {
		return Absent
	}
	return Removed
}
