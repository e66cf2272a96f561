// Package kernel holds the sysctl, kmod and environ states.
package kernel

import (
	"context"
	"fmt"

	"brine/agent/state/step"
	"brine/agent/system/kernel"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// Functions returns the sysctl, kmod and environ states.
func Functions() []step.Function {
	name, persist, mods := arg.Text("name"), arg.Off("persist"), arg.Maybe("mods")
	return []step.Function{{
		Name: "sysctl.present", Doc: "Ensures that a kernel setting has a value, now and after a boot.", Apply: sysctlPresent,
		Params: function.Params(name, arg.Any("value"), arg.MaybeText("config")),
	}, {
		Name: "kmod.present", Doc: "Ensures that kernel modules are loaded, and with `persist` after a boot too.", Apply: kmodPresent,
		Params: function.Params(name, persist, mods),
	}, {
		Name: "kmod.absent", Doc: "Ensures that kernel modules are not loaded.", Apply: kmodAbsent,
		Params: function.Params(name, persist, arg.On("comment"), mods),
	}, environState()}
}

func sysctlPresent(_ context.Context, s *step.Step) (step.Result, error) {
	name, setting := s.Name(), value.Text(s.Value("value"))
	already := step.Unchanged("Sysctl value " + name + " = " + setting + " is already set")
	if !s.Test {
		changed, err := kernel.Persist(name, setting, s.Text("config"))
		if err != nil {
			return step.Result{}, fmt.Errorf("Failed to set %s to %s: %w", name, setting, err)
		} else if !changed {
			return already, nil
		}
		return step.Changed("Updated sysctl value "+name+" = "+setting, value.NewDict().Set(name, s.Value("value"))), nil
	}
	config, err := kernel.LoadConfig(s.Text("config"))
	if err != nil {
		return step.Result{}, err
	}
	current, err := kernel.Get(name)
	listed, running := config.Set(name, setting), err == nil && kernel.Same(current, setting)
	switch {
	case running && !config.Changed():
		return already, nil
	case listed:
		return step.Planned("Sysctl option "+name+" would be changed to "+setting, nil), nil
	case running:
		return step.Planned("Sysctl value is currently set on the running system but not in a config file. "+
			"Sysctl option "+name+" set to be changed to "+setting+" in config file.", nil), nil
	}
	return step.Planned("Sysctl option "+name+" set to be changed to "+setting, nil), nil
}
