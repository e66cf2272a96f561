// Package tables holds the states that edit one kind of file: host, alias and ini.
package tables

import (
	"context"
	"errors"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/aliases"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// Functions returns the host, alias and ini states.
func Functions() []step.Function {
	name := arg.Text("name")
	return slices.Concat(hostStates(), iniStates(), []step.Function{
		{Name: "alias.present", Doc: "Ensures that a mail alias has these targets.", Params: function.Params(name, arg.Any("target")), Apply: aliasPresent},
		{Name: "alias.absent", Doc: "Ensures that a mail alias does not exist.", Params: function.Params(name), Apply: aliasAbsent},
	})
}

func aliasPresent(ctx context.Context, s *step.Step) (step.Result, error) {
	name, target := s.Name(), strings.TrimSpace(strings.Join(arg.Texts(s.Value("target")), ", "))
	mapping := name + " -> " + value.Text(s.Value("target"))
	switch file, err := aliases.Load(s.Opts, s.Grains, s.Pillar); {
	case err != nil:
		return step.Result{}, err
	case target == "":
		return step.Result{}, errors.New("target can not be an empty string")
	case file.Target(name) == target:
		return step.Unchanged("Alias " + name + " already present"), nil
	case s.Test:
		return step.Planned("Alias "+mapping+" is set to be added", nil), nil
	default:
		return step.Changed("Set email alias "+mapping, value.NewDict().SetStr("alias", name)).Unless(file.Set(ctx, name, target))
	}
}

func aliasAbsent(ctx context.Context, s *step.Step) (step.Result, error) {
	switch file, err := aliases.Load(s.Opts, s.Grains, s.Pillar); {
	case err != nil:
		return step.Result{}, err
	case file.Target(s.Name()) == "":
		return step.Unchanged("Alias " + s.Name() + " already absent"), nil
	case s.Test:
		return step.Planned("Alias "+s.Name()+" is set to be removed", nil), nil
	default:
		return step.Changed("Removed alias "+s.Name(), value.NewDict().SetStr("alias", s.Name())).Unless(file.Set(ctx, s.Name(), ""))
	}
}
