package modules

import (
	"context"
	"slices"
	"strings"

	"brine/internal/function"
	"brine/internal/value"
)

// stateDeclarations holds the state functions in the form that describes them.
func (m *Modules) stateDeclarations() *function.Registry {
	declarations := function.NewRegistry()
	for _, f := range m.StateEngine().States {
		declarations.Add(*f.Declaration())
	}
	return declarations
}

func (m *Modules) sysStateFunctions() []function.Function {
	describe := func(name, doc string, source func() *function.Registry, show func(*function.Registry, []string) value.Value) function.Function {
		return function.Function{
			Name: "sys." + name, Doc: doc + " that match a module, a function or a glob; with none, all.", Params: function.Params(function.Rest("names")),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				registry := source()
				return show(registry, slices.DeleteFunc(registry.Names(), func(name string) bool { return !selected(name, c.Rest) })), nil
			},
		}
	}
	return []function.Function{
		describe("list_state_functions", "Lists the state functions", m.stateDeclarations, func(_ *function.Registry, names []string) value.Value {
			return value.FromStrings(names)
		}),
		describe("list_state_modules", "Lists the state modules", m.stateDeclarations, func(_ *function.Registry, names []string) value.Value {
			for i, name := range names {
				names[i], _, _ = strings.Cut(name, ".")
			}
			return value.FromStrings(slices.Compact(names))
		}),
		describe("state_doc", "Describes the state functions", m.stateDeclarations, func(registry *function.Registry, names []string) value.Value {
			return registry.Docs(func(name string) bool { return slices.Contains(names, name) })
		}),
		describe("state_argspec", "Gives the parameters of the state functions", m.stateDeclarations, argspecs),
		describe("argspec", "Gives the parameters of the functions", func() *function.Registry { return m.registry }, argspecs),
	}
}

func argspecs(registry *function.Registry, names []string) value.Value {
	orNone := func(v value.Value) value.Value {
		if !value.Truthy(v) {
			return nil
		}
		return v
	}
	specs := value.NewDict()
	for _, name := range names {
		spec := registry.Lookup(name).Spec()
		specs.Set(name, value.NewDict().Set("args", orNone(value.FromStrings(spec.Args))).Set("defaults", orNone(value.Clone(value.NewList(spec.Defaults...)))).
			Set("varargs", orNone(value.Bool(spec.Rest != ""))).Set("kwargs", orNone(value.Bool(spec.Keywords != ""))))
	}
	return specs
}

// Functions returns the execution functions, for looking them up.
func (m *Modules) Functions() *function.Registry { return m.registry }
