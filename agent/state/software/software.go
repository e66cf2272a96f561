// Package software holds the states for packages, repositories, services, Python and the system's language and time zone.
package software

import (
	"context"
	"slices"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

const (
	yes = value.Bool(true)
	no  = value.Bool(false)
)

// Functions returns the package's states.
func Functions() []step.Function {
	return slices.Concat(pkgStates(), pkgrepoStates(), debconfStates(), serviceStates(), alternativesStates(), pythonStates(), regionalStates())
}

func machineOf(s *step.Step) tool.Machine {
	return tool.Machine{Grains: s.Grains, Functions: s.Functions, Files: s.Files, Saltenv: s.Saltenv()}
}

// named lists a state's parameters, after its name.
func named(params ...function.Param) []function.Param {
	return append(function.Params(function.Required("name", function.Text)), params...)
}

func text(name string) function.Param     { return function.Optional(name, function.Text, nil) }
func anything(name string) function.Param { return function.Optional(name, function.Any, nil) }
func off(name string) function.Param      { return function.Optional(name, function.Bool, no) }

// passedOver collects the keywords that Salt's state takes and does nothing with.
func passedOver() function.Param { return function.Keywords("kwargs") }

func failed(comment string, changes *value.Dict) step.Result {
	return step.Result{Outcome: step.Failed, Comment: comment, Changes: changes}
}

// lacking makes a state's Lacks from checks that each name one thing, or return "".
func lacking(checks ...func(*step.Step) string) func(context.Context, *step.Step) []string {
	return func(_ context.Context, s *step.Step) []string {
		var lacks []string
		for _, check := range checks {
			if lack := check(s); lack != "" {
				lacks = append(lacks, lack)
			}
		}
		return lacks
	}
}

// lacksSource checks the addresses in an argument, if the state has it.
func lacksSource(argument string) func(*step.Step) string {
	return func(s *step.Step) string {
		if !s.Declares(argument) {
			return ""
		}
		addresses := value.NewList(s.Value(argument))
		for _, item := range s.Items(argument) {
			packages, _ := item.(*value.Dict)
			for _, address := range packages.All() {
				addresses.Append(address)
			}
		}
		addresses.Items = keep(addresses.Items, func(v value.Value) bool { return value.TypeName(v) == "str" })
		return strings.Join(fileclient.Lacks(addresses), ", ")
	}
}
