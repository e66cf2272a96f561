package modules

import (
	"context"
	"slices"

	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/value"
)

// machineFunctions are those that read and configure the operating system.
func (m *Modules) machineFunctions() []function.Function {
	return slices.Concat(
		m.userFunctions(), m.groupFunctions(), m.shadowFunctions(), procStatusFunctions(), diskFunctions(), mountFunctions(),
		m.cronFunctions(), sshFunctions(), m.gitFunctions(),
		sysctlFunctions(), m.kmodFunctions(), m.hostsFunctions(), m.aliasesFunctions(), iniFunctions(),
		m.networkFunctions(), systemFunctions(), processFunctions(), m.keyFunctions(),
	)
}

// declared is a short way to write a function.
func declared(name, doc string, run func(context.Context, *function.Call) (value.Value, error), params ...function.Param) function.Function {
	return function.Function{Name: name, Doc: doc, Params: params, Run: run}
}

// attempted declares a function that returns whether its programs succeeded, and logs why not.
func (m *Modules) attempted(name, doc string, try func(context.Context, *function.Call) error, params ...function.Param) function.Function {
	return declared(name, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
		err := try(ctx, c)
		if program.Status(err) == 0 {
			return yes, err
		}
		m.host.Log().Error("a program failed", "function", name, "error", err)
		c.Retcode = 1
		return no, nil
	}, params...)
}
