package kernel

import (
	"context"
	"errors"
	"os"

	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

func environState() step.Function {
	return step.Function{
		Name: "environ.setenv", Doc: "Sets variables in the minion's own environment. It needs `update_minion`, since all jobs share that.", Apply: setenv,
		Params: function.Params(arg.Text("name"), arg.Any("value"), arg.Off("false_unsets"), function.Lacking("clear_all", value.Bool(false)),
			arg.Off("update_minion"), arg.Maybe("permanent")),
		Lacks: func(_ context.Context, s *step.Step) []string {
			if !s.Bool("update_minion") {
				return []string{"environ.setenv without update_minion: True"}
			}
			return nil
		},
	}
}

// environChanges maps the variables that differ to their text, or to None if they are to go.
func environChanges(s *step.Step) (*value.Dict, error) {
	wanted, several := s.Value("value").(*value.Dict)
	if !several {
		wanted = value.NewDict().Set(s.Name(), s.Value("value"))
	}
	changes := value.NewDict()
	for key, setting := range wanted.All() {
		text, isText := value.AsString(setting)
		if !isText && value.Repr(setting) != "False" {
			return nil, errors.New("Environ value must be string, dict or False")
		}
		current, set := os.LookupEnv(value.Text(key))
		if unsetting := !isText && s.Bool("false_unsets"); unsetting && set {
			changes.SetKey(key, nil)
		} else if !unsetting && (!set || current != text) {
			changes.SetKey(key, value.Str(text))
		}
	}
	return changes, nil
}

func setenv(_ context.Context, s *step.Step) (step.Result, error) {
	changes, err := environChanges(s)
	switch {
	case changes.Len() == 0 && s.Test:
		return step.Unchanged("Environ values are already set with the correct values"), err
	case changes.Len() == 0:
		return step.Unchanged("Environ values were already set with the correct values"), err
	case s.Test:
		return step.Planned("Environ values will be changed", changes), nil
	}
	for key, setting := range changes.All() {
		if setting == nil {
			err = errors.Join(err, os.Unsetenv(value.Text(key)))
		} else {
			err = errors.Join(err, os.Setenv(value.Text(key), value.Text(setting)))
		}
	}
	return step.Changed("Environ values were set", changes).Unless(err)
}
