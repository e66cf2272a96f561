// Package routine holds the schedule and beacon states.
package routine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/value"
)

// Functions returns the states.
func Functions() []step.Function { return slices.Concat(scheduleStates(), beaconStates()) }

// call runs an execution function that answers with a map.
func call(ctx context.Context, s *step.Step, fun string, kwargs *value.Dict, args ...value.Value) (*value.Dict, error) {
	return value.RequireDict(s.Functions.Call(ctx, fun, args, kwargs))
}

// change runs a function on the state's name, as a dry run under test. Salt's result is True even then.
func change(ctx context.Context, s *step.Step, fun, done string, kwargs *value.Dict) (step.Result, error) {
	answer, err := call(ctx, s, fun, kwargs.Copy().Set("test", value.Bool(s.Test)), value.Str(s.Name()))
	switch {
	case err != nil:
		return step.Result{}, err
	case !answer.Bool("result"):
		return step.Result{Outcome: step.Failed, Comment: answer.Str("comment")}, nil
	case s.Test:
		return step.Changed(answer.Str("comment"), answer.Dict("changes")), nil
	}
	return step.Changed(fmt.Sprintf(done, s.Name()), answer.Dict("changes")), nil
}

// options returns the state's own keywords, without those that the engine adds.
func options(s *step.Step) *value.Dict {
	own := value.NewDict()
	for key, v := range s.Keywords.All() {
		if !strings.HasPrefix(value.Text(key), "__") {
			own.SetKey(key, v)
		}
	}
	return own
}

func nameAnd(params ...function.Param) []function.Param {
	return append(function.Params(function.Required("name", function.Text)), params...)
}
