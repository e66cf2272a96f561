package basic

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/value"
)

func moduleFunctions() []step.Function {
	declared := params(function.Lacking("returner", nil), function.Keywords("functions"))
	return []step.Function{{
		Name: "module.run", Params: declared, Apply: runModule, Watch: runModule, Lacks: moduleLacks,
		Doc: "Calls execution functions: each argument with a dot in its name, or else name, with the other arguments as its own.",
	}, {
		Name: "module.wait", Doc: "As module.run, only when a watched state has changed.", Params: declared, Apply: idle, Watch: runModule, Lacks: moduleLacks,
	}, {
		Name: "module.watch", Doc: "Another name for module.wait.", Params: declared, Apply: idle, Watch: runModule, Lacks: moduleLacks,
	}}
}

// moduleCall is one call of an execution function. label is how the state wrote it.
type moduleCall struct {
	label, name string
	args        []value.Value
	kwargs      *value.Dict
}

// isLegacy picks the syntax in which name is the function.
func isLegacy(s *step.Step) bool {
	return s.Keywords.Len() == 0 || slices.ContainsFunc(s.Keywords.Keys(), func(key value.Value) bool { return !strings.Contains(value.Text(key), ".") })
}

func moduleCalls(s *step.Step) (calls []moduleCall) {
	if isLegacy(s) {
		call, _ := legacyCall(s)
		return []moduleCall{call}
	}
	for key, given := range s.Keywords.All() {
		call := moduleCall{label: value.Text(key), kwargs: value.NewDict()}
		call.name, _, _ = strings.Cut(call.label, ":")
		arguments, isList := value.AsItems(value.Clone(given))
		if !isList && given != nil {
			arguments = []value.Value{value.Clone(given)}
		}
		for _, argument := range arguments {
			if named, ok := argument.(*value.Dict); ok {
				call.kwargs.Update(named)
			} else {
				call.args = append(call.args, argument)
			}
		}
		calls = append(calls, call)
	}
	return calls
}

// legacyCall picks the function's arguments out of the state's. Names that a state has too start with m_.
func legacyCall(s *step.Step) (call moduleCall, missing []string) {
	call = moduleCall{label: s.Name(), name: s.Name(), kwargs: value.NewDict()}
	f := s.Functions.Lookup(call.name)
	if f == nil {
		return call, nil
	}
	written := func(name string) string {
		if slices.Contains([]string{"name", "names", "fun", "state", "saltenv"}, name) {
			return "m_" + name
		}
		return name
	}
	spec, given := f.Spec(), s.Keywords.Clone()
	for _, name := range spec.Args {
		if held, ok := given.Lookup(written(name)); ok {
			call.kwargs.Set(name, held)
		}
	}
	call.kwargs.Update(given.Dict("kwargs")).Update(given.Dict(spec.Keywords))
	rest := given.Items(written(spec.Rest))
	for _, p := range f.Params {
		held, ok := call.kwargs.Lookup(p.Name())
		switch {
		case p.IsRequired() && !ok:
			missing = append(missing, written(p.Name()))
		case p.Name() == spec.Rest:
			call.args, rest = append(call.args, rest...), nil
		case len(rest) > 0:
			// What comes before the rest has to go by position as well.
			call.args = append(call.args, held)
			call.kwargs.Delete(p.Name())
		}
	}
	return call, missing
}

func moduleLacks(_ context.Context, s *step.Step) (lacks []string) {
	for _, call := range moduleCalls(s) {
		if err := s.Functions.Lacks(call.name, call.args, call.kwargs); err != nil {
			lacks = append(lacks, err.Error())
		}
	}
	return lacks
}

func runModule(ctx context.Context, s *step.Step) (step.Result, error) {
	if isLegacy(s) {
		return runLegacy(ctx, s)
	}
	calls := moduleCalls(s)
	result := step.Result{Changes: value.NewDict(), Extra: value.NewDict().Set("name", value.NewList(s.Keywords.Keys()...))}
	var failures, successes []string
	for _, call := range calls {
		if s.Test {
			successes = append(successes, call.name)
			continue
		}
		returned, err := s.Functions.Call(ctx, call.name, call.args, call.kwargs)
		switch {
		case err != nil:
			failures = append(failures, fmt.Sprintf("'%s' failed: %v", call.label, err))
		case returned == no:
			failures = append(failures, fmt.Sprintf("'%s': False", call.label))
		case !reportsSuccess(returned):
			failures = append(failures, fmt.Sprintf("'%s' failed: %s", call.label, summary(returned, "(error message N/A)")))
		default:
			successes = append(successes, call.label+": "+summary(returned, "Success"))
			result.Changes.Set(call.label, returned)
		}
	}
	result.Outcome, result.Comment = outcomeOf(len(failures) == 0), strings.Join(append(failures, successes...), ", ")
	if s.Test {
		result.Outcome, result.Comment = step.WouldChange, "Function "+result.Comment+" to be executed."
	}
	return result, nil
}

func summary(returned value.Value, fallback string) string {
	fields, isMap := returned.(*value.Dict)
	if !isMap {
		return value.Text(returned)
	}
	if comment, given := fields.Lookup("comment"); given {
		return value.Text(comment)
	}
	return fallback
}

func runLegacy(ctx context.Context, s *step.Step) (step.Result, error) {
	call, missing := legacyCall(s)
	if s.Test {
		return step.Planned("Module function "+call.name+" is set to execute", nil), nil
	}
	if len(missing) > 0 {
		return step.Result{}, fmt.Errorf("The following arguments are missing: %s", strings.Join(missing, " "))
	}
	returned, err := s.Functions.Call(ctx, call.name, call.args, call.kwargs)
	if err != nil {
		return step.Result{}, fmt.Errorf("Module function %s threw an exception. Exception: %w", call.name, err)
	}
	return step.Result{
		Outcome: outcomeOf(returned != no && reportsSuccess(returned)), Comment: "Module function " + call.name + " executed", Changes: value.NewDict().Set("ret", returned),
	}, nil
}

// reportsSuccess looks through nested maps for a result that is False or a retcode other than 0.
func reportsSuccess(returned value.Value) bool {
	fields, _ := returned.(*value.Dict)
	for key, held := range fields.All() {
		if key == value.Str("result") && held == no || key == value.Str("retcode") && !value.Equal(held, value.Int(0)) || !reportsSuccess(held) {
			return false
		}
	}
	return true
}
