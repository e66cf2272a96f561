package orchestra

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/internal/value"
)

func (c conductor) state(ctx context.Context) (step.Result, error) {
	var fun string
	var args []value.Value
	switch {
	case c.Bool("highstate"):
		fun = "state.highstate"
	case c.Bool("top"):
		fun, args = "state.top", []value.Value{c.Value("top")}
	case c.Bool("sls"):
		fun, args = "state.sls", []value.Value{c.Value("sls")}
		if names := value.Strings(c.Value("sls")); len(names) > 0 {
			args[0] = value.Str(strings.Join(names, ","))
		}
	default:
		return step.Result{Outcome: step.Failed, Comment: "No highstate or sls specified, no execution made"}, nil
	}
	r, err := c.send(ctx, "state", fun, args, c.stateKeywords())
	if err != nil {
		return step.Result{}, err
	}
	if len(r.answers) == 0 && c.Bool("expect_minions") {
		return r.result(step.Failed, "No minions returned", nil), nil
	}
	return c.judgeStates(r), nil
}

func (c conductor) stateKeywords() *value.Dict {
	kwargs := value.NewDict()
	if c.Test {
		kwargs.Set("test", value.Bool(true))
	}
	for _, name := range []string{"test", "pillar", "pillarenv", "saltenv", "exclude", "queue", "concurrent"} {
		if c.Value(name) != nil {
			kwargs.Set(name, c.Value(name))
		}
	}
	return kwargs
}

func (c conductor) judgeStates(r *round) step.Result {
	var failed, details, updated, unchanged []string
	returns := value.NewDict()
	for _, a := range r.answers {
		states, _ := a.returned.(*value.Dict)
		good := allSucceeded(states)
		if good && !anyChanged(states) {
			unchanged = append(unchanged, a.minion)
			continue
		}
		updated = append(updated, a.minion)
		returns.Set(a.minion, a.returned)
		if !good && !c.mayFail(a.minion) {
			if failed = append(failed, a.minion); states == nil {
				details = append(details, describeFailure(a))
			}
		}
	}
	var changes *value.Dict
	if returns.Len() > 0 {
		changes = value.NewDict().SetStr("out", "highstate").Set("ret", returns)
	}
	if len(failed) > c.Int("allow_fail") {
		slices.Sort(failed)
		slices.Sort(details)
		return r.result(step.Failed, strings.Join(append([]string{"Run failed on minions: " + strings.Join(failed, ", ")}, details...), "\n"), changes)
	}
	outcome := step.Succeeded
	if changes != nil && (c.Test || c.Bool("test")) {
		outcome = step.WouldChange
	}
	return r.result(outcome, "States ran successfully."+sentence(" Updating %s.", updated)+sentence(" No changes made to %s.", unchanged), changes)
}

// sentence is empty if there are no minions to name.
func sentence(format string, minions []string) string {
	if len(minions) == 0 {
		return ""
	}
	return fmt.Sprintf(format, strings.Join(minions, ", "))
}

// allSucceeded is false for anything but the results of at least one state.
func allSucceeded(states *value.Dict) bool {
	for _, held := range states.All() {
		result, isMap := held.(*value.Dict)
		if result.Get("result") == value.Bool(false) || isMap && !result.Has("result") && !allSucceeded(result) {
			return false
		}
	}
	return states.Len() > 0
}

func anyChanged(states *value.Dict) bool {
	for _, held := range states.All() {
		if result, _ := held.(*value.Dict); result.Bool("changes") {
			return true
		}
	}
	return false
}

func describeFailure(a answer) string {
	if a.silent {
		return fmt.Sprintf("Minion %s did not return a state result.", a.minion)
	}
	if _, isList := value.AsItems(a.returned); isList {
		return fmt.Sprintf("Minion %s returned errors: %s", a.minion, strings.Join(value.Strings(a.returned), "; "))
	}
	return fmt.Sprintf("Minion %s returned %s instead of a state result.", a.minion, value.Repr(a.returned))
}
