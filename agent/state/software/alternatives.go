package software

import (
	"context"
	"fmt"

	"brine/agent/state/step"
	"brine/agent/system/alternatives"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

func alternativesStates() []step.Function {
	path := function.Required("path", function.Text)
	return []step.Function{
		{Name: "alternatives.install", Doc: "Ensures that a path is one of an alternative's choices.", Apply: echoing(alternativeInstall, "link", "path", "priority"),
			Params: named(function.Required("link", function.Text), path, function.Required("priority", function.Any))},
		{Name: "alternatives.remove", Doc: "Ensures that a path is none of an alternative's choices.", Apply: echoing(alternativeRemove, "path"), Params: named(path)},
		{Name: "alternatives.set", Doc: "Ensures that an alternative points to one of its choices.", Apply: echoing(alternativeSet, "path"), Params: named(path)},
		{Name: "alternatives.auto", Doc: "Ensures that an alternative follows the highest priority.", Apply: alternativeAuto, Params: named()},
	}
}

func arguments(s *step.Step, names ...string) *value.Dict {
	given := value.NewDict()
	for _, name := range names {
		given.Set(name, s.Value(name))
	}
	return given
}

// echoing tells a state whether its path is among the choices, and repeats arguments in its return, as Salt does.
func echoing(apply func(context.Context, *step.Step, bool) (step.Result, error), names ...string) func(context.Context, *step.Step) (step.Result, error) {
	return func(ctx context.Context, s *step.Step) (step.Result, error) {
		registered, err := alternatives.Registered(ctx, s.Name(), s.Text("path"))
		if err != nil {
			return step.Result{}, err
		}
		result, err := apply(ctx, s, registered)
		result.Extra = arguments(s, names...)
		return result, err
	}
}

func alternativeInstall(ctx context.Context, s *step.Step, registered bool) (step.Result, error) {
	name, path, priority := s.Name(), s.Text("path"), value.Text(s.Value("priority"))
	if registered {
		return step.Unchanged(fmt.Sprintf("Alternative %s for %s is already registered", path, name)), nil
	} else if s.Test {
		return step.Planned(fmt.Sprintf("Alternative will be set for %s to %s with priority %s", name, path, priority), nil), nil
	}
	if _, err := tool.Checked(alternatives.Run(ctx, "--install", s.Text("link"), name, path, priority)); err != nil {
		return failed(fmt.Sprintf("Alternative for %s not installed: %v", name, err), nil), nil
	}
	comment := fmt.Sprintf("Alternative for %s set to path %s with priority %s", name, path, priority)
	if alternatives.Current(name) != path {
		comment = fmt.Sprintf("Alternative %s for %s registered with priority %s and not set to default", path, name, priority)
	}
	return step.Changed(comment, arguments(s, "name", "link", "path", "priority")), nil
}

func alternativeRemove(ctx context.Context, s *step.Step, registered bool) (step.Result, error) {
	subject := "Alternative for " + s.Name()
	switch current := alternatives.Current(s.Name()); {
	case !registered && current != "":
		return step.Unchanged(subject + " is set to it's default path " + current), nil
	case !registered:
		return step.Unchanged(subject + " doesn't exist"), nil
	case s.Test:
		return step.Planned(subject+" will be removed", nil), nil
	}
	if _, err := tool.Checked(alternatives.Run(ctx, "--remove", s.Name(), s.Text("path"))); err != nil {
		return step.Result{}, err
	}
	if current := alternatives.Current(s.Name()); current != "" {
		return step.Changed(subject+" removed. Falling back to path "+current, value.NewDict().SetStr("path", current)), nil
	}
	return step.Changed(subject+" removed", nil), nil
}

func alternativeSet(ctx context.Context, s *step.Step, registered bool) (step.Result, error) {
	subject, path := "Alternative for "+s.Name(), s.Text("path")
	switch {
	case alternatives.Current(s.Name()) == path:
		return step.Unchanged(subject + " already set to " + path), nil
	case !registered:
		return failed(fmt.Sprintf("Alternative %s for %s doesn't exist", path, s.Name()), nil), nil
	case s.Test:
		return step.Planned(subject+" will be set to path "+path, nil), nil
	}
	_, err := tool.Checked(alternatives.Run(ctx, "--set", s.Name(), path))
	if err != nil {
		return step.Result{}, err
	}
	return step.Changed(subject+" set to path "+path, arguments(s, "path")), nil
}

func alternativeAuto(ctx context.Context, s *step.Step) (step.Result, error) {
	switch automatic, err := alternatives.Automatic(ctx, s.Name()); {
	case err != nil:
		return step.Result{}, err
	case automatic:
		return step.Unchanged(s.Name() + " already in auto mode"), nil
	case s.Test:
		return step.Planned(s.Name()+" will be put in auto mode", nil), nil
	}
	out, err := tool.Checked(alternatives.Run(ctx, "--auto", s.Name()))
	if err != nil {
		return step.Result{}, err
	}
	return step.Changed("", value.NewDict().SetStr("result", out.Stdout)), nil
}
