// Package basic holds the states that stand on execution functions alone: cmd, module and test.
package basic

import (
	"context"
	"slices"

	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/value"
)

const (
	yes = value.Bool(true)
	no  = value.Bool(false)
)

// Functions returns the state functions.
func Functions() []step.Function {
	return slices.Concat(cmdFunctions(), moduleFunctions(), testFunctions())
}

func params(more ...function.Param) []function.Param {
	return append(function.Params(function.Required("name", function.Text)), more...)
}

// idle is the Apply of a state that acts only when it is watched.
func idle(context.Context, *step.Step) (step.Result, error) { return step.Unchanged(""), nil }

func outcomeOf(succeeded bool) step.Outcome {
	if succeeded {
		return step.Succeeded
	}
	return step.Failed
}
