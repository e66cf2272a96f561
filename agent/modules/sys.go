package modules

import (
	"context"
	"slices"
	"strings"

	"brine/internal/function"
	"brine/internal/target"
	"brine/internal/value"
)

func (m *Modules) sysFunctions() []function.Function {
	names := function.Params(function.Rest("names"))
	return []function.Function{{
		Name: "sys.doc", Doc: "Describes the functions that match a module, a function or a glob; with none, all.", Params: names,
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return m.registry.Docs(func(name string) bool { return selected(name, c.Rest) }), nil
		},
	}, {
		Name: "sys.list_functions", Doc: "Lists the functions that match a module, a function or a glob; with none, all.", Params: names,
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return value.FromStrings(m.selectedNames(c.Rest)), nil
		},
	}, {
		Name: "sys.list_modules", Doc: "Lists the modules that match a name or a glob; with none, all.", Params: names,
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			modules := m.selectedNames(c.Rest)
			for i, name := range modules {
				modules[i], _, _ = strings.Cut(name, ".")
			}
			return value.FromStrings(slices.Compact(modules)), nil
		},
	}}
}

func (m *Modules) selectedNames(patterns []value.Value) []string {
	return slices.DeleteFunc(m.registry.Names(), func(name string) bool { return !selected(name, patterns) })
}

func selected(name string, patterns []value.Value) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(v value.Value) bool {
		pattern := value.Text(v)
		return pattern == "" || target.Glob(pattern, name) || strings.HasPrefix(name, strings.TrimSuffix(pattern, ".")+".")
	})
}
