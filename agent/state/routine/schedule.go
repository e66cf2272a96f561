package routine

import (
	"context"
	"fmt"

	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/value"
)

func scheduleStates() []step.Function {
	params := nameAnd(function.Optional("persist", function.Bool, value.Bool(true)), function.Optional("offline", function.Bool, value.Bool(false)), function.Keywords("kwargs"))
	ifListed := func(fun, done string, showsChanges bool) func(context.Context, *step.Step) (step.Result, error) {
		return func(ctx context.Context, s *step.Step) (step.Result, error) {
			job, err := scheduled(ctx, s)
			if job == nil {
				return step.Unchanged(fmt.Sprintf("Job %s not present in schedule", s.Name())), err
			}
			result, err := change(ctx, s, fun, done, keeping(s))
			if !showsChanges {
				result.Changes = nil
			}
			return result, err
		}
	}
	return []step.Function{
		{Name: "schedule.present", Doc: "Ensures that a job is in the minion's schedule. It takes the keywords of schedule.add.", Params: params, Apply: jobPresent},
		{Name: "schedule.absent", Doc: "Ensures that a job is not in the minion's schedule.", Params: params, Apply: ifListed("schedule.delete", "Removed job %s from schedule", true)},
		{Name: "schedule.enabled", Doc: "Ensures that a scheduled job is on.", Params: params, Apply: ifListed("schedule.enable_job", "Enabled job %s from schedule", false)},
		{Name: "schedule.disabled", Doc: "Ensures that a scheduled job is off.", Params: params, Apply: ifListed("schedule.disable_job", "Disabled job %s from schedule", false)},
	}
}

func keeping(s *step.Step) *value.Dict {
	return value.NewDict().Set("persist", s.Value("persist")).Set("offline", s.Value("offline"))
}

// scheduled returns the state's job, or nil.
func scheduled(ctx context.Context, s *step.Step) (*value.Dict, error) {
	jobs, err := call(ctx, s, "schedule.list", value.NewDict().Set("show_all", value.Bool(true)).Set("return_yaml", value.Bool(false)).Set("offline", s.Value("offline")))
	return jobs.Dict(s.Name()), err
}

func jobPresent(ctx context.Context, s *step.Step) (step.Result, error) {
	job, err := scheduled(ctx, s)
	if err != nil {
		return step.Result{}, err
	}
	kwargs := options(s).Update(keeping(s))
	if job == nil {
		result, err := change(ctx, s, "schedule.add", "Adding new job %s to schedule", kwargs)
		if result.Outcome == step.Succeeded {
			result.Changes = value.NewDict().SetStr(s.Name(), "added")
		}
		return result, err
	}
	result, err := change(ctx, s, "schedule.modify", "Modifying job %s in schedule", kwargs)
	if result.Outcome == step.Succeeded && result.Changes.Len() == 0 {
		result.Comment = fmt.Sprintf("Job %s in correct state", s.Name())
	}
	return result, err
}
