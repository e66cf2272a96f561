// Package cron holds the cron states.
package cron

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/crontab"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// Functions returns the cron states.
func Functions() []step.Function {
	name, user, identifier := arg.Text("name"), arg.TextOr("user", "root"), function.Optional("identifier", function.Any, value.Bool(false))
	return []step.Function{{
		Name: "cron.present", Doc: "Ensures that a user's crontab runs a command at these times.", Apply: present,
		Params: function.Params(name, user, arg.TextOr("minute", "*"), arg.TextOr("hour", "*"), arg.TextOr("daymonth", "*"), arg.TextOr("month", "*"),
			arg.TextOr("dayweek", "*"), arg.MaybeText("comment"), arg.Off("commented"), identifier, arg.MaybeText("special")),
	}, {
		Name: "cron.absent", Doc: "Ensures that a user's crontab lacks a job. Other arguments, such as its times, do not count.", Apply: absent,
		Params: function.Params(name, user, identifier, arg.MaybeText("special"), function.Keywords("kwargs")),
	}, {
		Name: "cron.env_present", Doc: "Ensures that a user's crontab sets a variable.", Params: function.Params(name, arg.MaybeText("value"), user),
		Apply: func(ctx context.Context, s *step.Step) (step.Result, error) {
			return change(ctx, s, "Cron env", func(t *crontab.Table) (crontab.Edit, error) { return t.SetVariable(trimmedName(s), s.Text("value")) })
		},
	}, {
		Name: "cron.env_absent", Doc: "Ensures that a user's crontab does not set a variable.", Params: function.Params(name, user),
		Apply: func(ctx context.Context, s *step.Step) (step.Result, error) {
			return change(ctx, s, "Cron env", func(t *crontab.Table) (crontab.Edit, error) { return t.RemoveVariable(trimmedName(s)), nil })
		},
	}, fileState()}
}

func trimmedName(s *step.Step) string { return strings.TrimSpace(s.Name()) }

func identifierOf(s *step.Step) string {
	if set, isSwitch := s.Value("identifier").(value.Bool); isSwitch && !bool(set) {
		return trimmedName(s)
	}
	return arg.Word(s.Value("identifier"))
}

func present(ctx context.Context, s *step.Step) (step.Result, error) {
	job := crontab.JobFrom(s.Call, trimmedName(s))
	job.Identifier = identifierOf(s)
	return change(ctx, s, "Cron", func(t *crontab.Table) (crontab.Edit, error) { return t.SetJob(job, rand.IntN) })
}

func absent(ctx context.Context, s *step.Step) (step.Result, error) {
	return change(ctx, s, "Cron", func(t *crontab.Table) (crontab.Edit, error) {
		return t.RemoveJob(trimmedName(s), identifierOf(s), func(times []string) bool {
			return s.Value("special") == nil && len(times) > 1 || times[0] == s.Text("special")
		}), nil
	})
}

func change(ctx context.Context, s *step.Step, kind string, edit func(*crontab.Table) (crontab.Edit, error)) (step.Result, error) {
	name, user := trimmedName(s), s.Text("user")
	subject := kind + " " + name + " "
	did, err := crontab.Change(ctx, user, s.Test, edit)
	var result step.Result
	switch {
	case err != nil:
		return result, fmt.Errorf("%sfor user %s failed to commit with error \n%w", subject, user, err)
	case did == crontab.Absent && s.Test:
		result = step.Unchanged(subject + "is absent")
	case did == crontab.Present || did == crontab.Absent:
		result = step.Unchanged(subject + "already " + string(did))
	case s.Test:
		result = step.Planned(subject+"is set to be "+strings.Replace(string(did), "new", "added", 1), nil)
	default:
		done := map[crontab.Edit]string{crontab.New: "added to " + user + "'s crontab", crontab.Updated: "updated", crontab.Removed: "removed from " + user + "'s crontab"}
		result = step.Changed(subject+done[did], value.NewDict().SetStr(user, name))
	}
	result.Extra = value.NewDict().SetStr("name", name)
	return result, nil
}
