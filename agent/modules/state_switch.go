package modules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/function"
	"brine/internal/value"
)

const disabledStatesGrain = "state_runs_disabled"

func (m *Modules) stateSwitchFunctions() []function.Function {
	toggle := func(verb, doc string) function.Function {
		return function.Function{
			Name: "state." + verb, Doc: doc, Params: function.Params(function.Required("states", function.Any)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return m.switchStates(ctx, splitNames(c.Value("states")), verb)
			},
		}
	}
	return []function.Function{
		toggle("disable", "Keeps SLS files, state functions or `highstate` from running."),
		toggle("enable", "Undoes state.disable."),
		{Name: "state.list_disabled", Doc: "Lists what state.disable keeps from running.", Run: func(ctx context.Context, _ *function.Call) (value.Value, error) {
			return m.registry.Call(ctx, "grains.get", []value.Value{value.Str(disabledStatesGrain)}, nil)
		}},
	}
}

func (m *Modules) switchStates(ctx context.Context, names []string, verb string) (_ value.Value, err error) {
	before := value.Strings(m.host.Grains().Get(disabledStatesGrain))
	disabled := slices.Clone(before)
	var lines []string
	for _, name := range names {
		already := ""
		switch at := slices.Index(disabled, name); {
		case at < 0 && verb == "disable":
			disabled = append(disabled, name)
		case at >= 0 && verb == "enable":
			disabled = slices.Delete(disabled, at, at+1)
		default:
			already = "already "
		}
		lines = append(lines, fmt.Sprintf("Info: %s state %s%sd.", name, already, verb))
	}
	if !slices.Equal(before, disabled) {
		_, err = m.registry.Call(ctx, "grains.setval", []value.Value{value.Str(disabledStatesGrain), value.FromStrings(disabled)}, nil)
	}
	return value.NewDict().Set("res", yes).SetStr("msg", strings.Join(lines, "\n")), err
}

// disabledStates says which of some SLS names may not run.
func (m *Modules) disabledStates(names []string) (reasons []string) {
	for _, name := range names {
		for _, rule := range value.Strings(m.host.Grains().Get(disabledStatesGrain)) {
			if family, _, _ := strings.Cut(rule, "."); strings.Contains(rule, ".*") && strings.HasPrefix(name, family+".") {
				reasons = append(reasons, fmt.Sprintf(`The state file "%s" is currently disabled by "%[2]s", to re-enable, run state.enable %[2]s.`, name, rule))
			} else if rule == name {
				reasons = append(reasons, fmt.Sprintf(`The state file "%[1]s" is currently disabled, to re-enable, run state.enable %[1]s.`, name))
			}
		}
	}
	return reasons
}
