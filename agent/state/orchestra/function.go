package orchestra

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/internal/value"
)

func (c conductor) function(ctx context.Context) (step.Result, error) {
	if c.Test {
		return step.Planned(fmt.Sprintf("Function %s would be executed on target %s", c.Name(), value.Text(c.Value("tgt"))), nil), nil
	}
	args := c.Items("arg")
	words, isText := value.AsString(c.Value("arg"))
	if isText {
		args = value.FromStrings(strings.Fields(words)).Items
	} else if args == nil && c.Bool("arg") {
		return step.Result{}, fmt.Errorf("arg must be a list, and not %.60s", value.Repr(c.Value("arg")))
	}
	r, err := c.send(ctx, "function", c.Name(), args, c.Dict("kwarg"))
	if err != nil {
		return step.Result{}, err
	}
	if isText {
		r.warnings = append(r.warnings, "Please specify 'arg' as a list of arguments.")
	}
	if len(r.answers) == 0 {
		return r.result(step.Failed, "No minions responded", nil), nil
	}
	return c.judgeFunction(ctx, r)
}

func (c conductor) judgeFunction(ctx context.Context, r *round) (step.Result, error) {
	var failed, all []string
	returns := value.NewDict()
	for _, a := range r.answers {
		good := a.returned != value.Bool(false)
		if c.Bool("fail_function") && !a.silent {
			verdict, err := c.Functions.Call(ctx, c.Text("fail_function"), []value.Value{value.Clone(a.returned)}, nil)
			if err != nil {
				return step.Result{}, fmt.Errorf("fail_function: %w", err)
			}
			good = good && value.Truthy(verdict)
		}
		// As in Salt, fail_minions does not excuse a return code, except in a batch.
		if excused := c.mayFail(a.minion); !good && !excused || a.retcode != 0 && (!excused || !c.Bool("batch")) {
			failed = append(failed, a.minion)
		}
		all = append(all, a.minion)
		returns.Set(a.minion, a.returned)
	}
	outcome, comment := step.Succeeded, "Function ran successfully."
	if slices.Sort(failed); len(failed) > 0 {
		outcome, comment = step.Failed, fmt.Sprintf("Running function %s failed on minions: %s", c.Name(), strings.Join(failed, ", "))
	}
	return r.result(outcome, fmt.Sprintf("%s Function %s ran on %s.", comment, c.Name(), strings.Join(all, ", ")), value.NewDict().Set("ret", returns)), nil
}
