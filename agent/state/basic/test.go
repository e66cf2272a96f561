package basic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/value"
)

func testFunctions() []step.Function {
	anything := function.Keywords("kwargs")
	pillarKeys := func(name string) function.Param { return function.Optional(name, function.Any, nil) }
	functions := []step.Function{
		{Name: "test.nop", Doc: "Does nothing, and succeeds.", Params: params(anything), Apply: func(context.Context, *step.Step) (step.Result, error) {
			return step.Unchanged("Success!"), nil
		}},
		pretend("succeed_without_changes", "Succeeds.", true, false, ""),
		pretend("fail_without_changes", "Fails.", false, false, "If we weren't testing, this would be a failure!"),
		pretend("succeed_with_changes", "Succeeds, and claims a change.", true, true, "If we weren't testing, this would be successful with changes"),
		pretend("fail_with_changes", "Fails, and claims a change.", false, true, "If we weren't testing, this would be failed with changes"),
		{
			Name: "test.configurable_test_state", Doc: "Gives the result and changes that it is told to: True, False or Random.", Apply: configurable,
			Params: params(function.Optional("changes", function.Any, yes), function.Optional("result", function.Any, yes), function.Optional("comment", function.Any, value.Str("")),
				function.Optional("warnings", function.Any, nil), function.Optional("allow_test_mode_failure", function.Bool, no)),
		}, {
			Name: "test.show_notification", Doc: "Shows a text as its comment.", Params: params(function.Optional("text", function.Any, nil), anything),
			Apply: func(_ context.Context, s *step.Step) (step.Result, error) {
				if !s.Bool("text") {
					return step.Result{}, errors.New("Missing required argument text.")
				}
				return step.Unchanged(commentOf(s.Value("text"))), nil
			},
		}, {
			Name: "test.check_pillar", Doc: "Fails unless pillar keys are present, and of the types given.", Apply: checkPillar,
			Params: params(pillarKeys("present"), pillarKeys("boolean"), pillarKeys("integer"), pillarKeys("string"), pillarKeys("listing"), pillarKeys("dictionary"),
				function.Optional("verbose", function.Bool, no)),
		},
	}
	for i := range functions {
		functions[i].Watch = reportWatch
	}
	return functions
}

// commentOf puts the items of a list on lines of their own.
func commentOf(v value.Value) string {
	if _, isList := value.AsItems(v); isList {
		return strings.Join(value.Strings(v), "\n")
	}
	return value.Text(v)
}

func pretendedChanges() *value.Dict {
	return value.NewDict().Set("testing", value.NewDict().SetStr("old", "Unchanged").SetStr("new", "Something pretended to change"))
}

func pretend(name, doc string, succeeds, changes bool, dryComment string) step.Function {
	comment := value.Str("Failure!")
	if succeeds {
		comment = "Success!"
	}
	return step.Function{
		Name: "test." + name, Doc: doc, Params: params(function.Optional("comment", function.Any, comment), function.Keywords("kwargs")),
		Apply: func(_ context.Context, s *step.Step) (step.Result, error) {
			result := step.Result{Outcome: outcomeOf(succeeds), Comment: commentOf(s.Value("comment"))}
			if changes {
				result.Changes = pretendedChanges()
			}
			if s.Test && changes {
				result.Outcome = step.WouldChange
			}
			if s.Test {
				result.Comment = cmp.Or(dryComment, result.Comment)
			}
			return result, nil
		},
	}
}

func choose(s *step.Step, name string) (bool, error) {
	if chosen, ok := s.Value(name).(value.Bool); ok {
		return bool(chosen), nil
	}
	if strings.EqualFold(value.Text(s.Value(name)), "random") {
		return rand.IntN(2) == 0, nil
	}
	return false, fmt.Errorf("You have specified the state option '%s' with invalid arguments. It must be either True, False, or 'Random'", name)
}

func configurable(_ context.Context, s *step.Step) (step.Result, error) {
	changes, badChanges := choose(s, "changes")
	succeeds, badResult := choose(s, "result")
	if err := cmp.Or(badChanges, badResult); err != nil {
		return step.Result{}, err
	}
	result := step.Result{Outcome: outcomeOf(succeeds), Comment: commentOf(s.Value("comment"))}
	if changes {
		result.Changes = pretendedChanges()
	}
	switch warnings := s.Value("warnings").(type) {
	case nil:
	case value.Str:
		result.Extra = value.NewDict().Set("warnings", value.NewList(warnings))
	case *value.List:
		result.Extra = value.NewDict().Set("warnings", warnings)
	default:
		return step.Result{}, errors.New("You have specified the state option 'warnings' with invalid arguments. It must be a string or a list of strings")
	}
	if !s.Test {
		return result, nil
	}
	switch result.Comment = cmp.Or(result.Comment, "This is a test"); {
	case s.Bool("allow_test_mode_failure") && s.Value("result") == no:
	case s.Value("changes") == no:
		result.Outcome = step.Succeeded
	default:
		result.Outcome = step.WouldChange
	}
	return result, nil
}

func reportWatch(_ context.Context, s *step.Step) (step.Result, error) {
	result := step.Changed("Watch statement fired.", value.NewDict().Set("Requisites with changes", value.FromStrings(s.Watched)))
	if given, ok := s.Low.Lookup("result"); ok {
		result.Outcome = outcomeOf(value.Truthy(given))
	}
	if given, ok := s.Low.Lookup("comment"); ok {
		result.Comment = commentOf(given)
	}
	if s.Low.Has("changes") {
		if result.Changes = s.Low.Dict("changes"); result.Changes == nil {
			return step.Result{}, errors.New("An exception occurred in this state: 'Changes' should be a dictionary.")
		}
	}
	return result, nil
}

func checkPillar(_ context.Context, s *step.Step) (step.Result, error) {
	var failed, passed strings.Builder
	asked := false
	for _, check := range []struct{ argument, pythonType, shown string }{
		{"present", "", "None"}, {"boolean", "bool", "<class 'bool'>"}, {"integer", "int", "<class 'int'>"},
		{"string", "str", "(<class 'str'>,)"}, {"listing", "list", "<class 'list'>"}, {"dictionary", "dict", "<class 'dict'>"},
	} {
		keys := value.Strings(s.Value(check.argument))
		if key, single := s.Value(check.argument).(value.Str); single {
			keys = []string{string(key)}
		}
		for _, key := range keys {
			asked = true
			found, _ := value.Traverse(s.Pillar, key, ":")
			switch is := value.TypeName(found); {
			case found == nil:
				fmt.Fprintf(&failed, "Pillar key \"%s\" is missing.\n", key)
			case check.pythonType != "" && is != check.pythonType && (is != "bool" || check.pythonType != "int"):
				fmt.Fprintf(&failed, "Pillar key \"%s\" is not %s.\n", key, check.shown)
			case s.Bool("verbose"):
				fmt.Fprintf(&passed, "- %s (%s)\n", key, check.shown)
			}
		}
	}
	if !asked {
		return step.Result{}, errors.New("Missing required argument text.")
	}
	result := step.Result{Outcome: outcomeOf(failed.Len() == 0), Comment: failed.String()}
	if passed.Len() > 0 {
		result.Comment += "Those keys passed the check:\n" + passed.String()
	}
	return result, nil
}
