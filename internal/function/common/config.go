package common

import (
	"context"
	"slices"

	"brine/internal/function"
	"brine/internal/target"
	"brine/internal/value"
)

func (e *Env) configFunctions() []function.Function {
	omit := func(source string) function.Param { return function.Optional("omit_"+source, function.Bool, no) }
	return []function.Function{{
		Name: "config.get", Doc: "Returns the value at a path from the first of configuration, grains, pillar and `pillar['master']` to hold it.",
		Params: function.Params(function.Required("key", function.Any), function.Optional("default", function.Any, empty), function.Optional("delimiter", function.Text, colon),
			function.Optional("merge", function.Text, nil), omit("opts"), omit("pillar"), omit("master"), omit("grains")),
		Run: e.configGet,
	}, {
		Name: "config.option", Doc: "As config.get, for one top-level key or a glob of them.",
		Params: function.Params(function.Required("value", function.Text), function.Optional("default", function.Any, nil),
			omit("opts"), omit("grains"), omit("pillar"), omit("master"), omit("all"), function.Optional("wildcard", function.Bool, no)),
		Run: e.configOption,
	}}
}

// configSources lists where settings are looked for, strongest first.
func (e *Env) configSources(omitted func(name string) bool) []*value.Dict {
	var sources []*value.Dict
	add := func(name string, source *value.Dict) {
		if !omitted("omit_" + name) {
			sources = append(sources, source)
		}
	}
	add("opts", e.Opts())
	add("grains", e.Grains())
	add("pillar", e.Pillar())
	add("master", e.Pillar().Dict("master"))
	return append(sources, value.NewDict().SetStr("hosts.file", "/etc/hosts").SetStr("aliases.file", "/etc/aliases").SetStr("test.foo", "unconfigured"))
}

func (e *Env) configGet(_ context.Context, c *function.Call) (value.Value, error) {
	sources := e.configSources(c.Bool)
	if c.Value("merge") != nil {
		strategy := "recurse"
		if c.Text("merge") == "overwrite" {
			strategy = "overwrite"
		}
		merged := value.NewDict()
		// Salt's merge takes no notice of the omit arguments.
		for _, source := range slices.Backward(e.configSources(func(string) bool { return false })) {
			value.MergeOwned(merged, source.Clone(), strategy, e.Opts().Bool("pillar_merge_lists"))
		}
		sources = []*value.Dict{merged}
	}
	for _, source := range sources {
		if found, ok := traverse(source, c.Value("key"), c.Text("delimiter")); ok {
			return e.resolve(value.Clone(found))
		}
	}
	return c.Value("default"), nil
}

// resolve follows an sdb address, unless a minion could have put it there to read the
// master's environment. Those in the master's own settings were followed as it started.
func (e *Env) resolve(found value.Value) (value.Value, error) {
	resolved, known, err := e.sdb().Find(found)
	if known && e.ForAnother {
		return nil, function.Errorf(function.Invalid, "on a master, config.get does not follow an sdb address in grains or pillar; use sdb.get for one that you trust")
	}
	return resolved, err
}

func (e *Env) configOption(_ context.Context, c *function.Call) (value.Value, error) {
	name, wildcard := c.Text("value"), c.Bool("wildcard")
	sources := e.configSources(func(omit string) bool { return c.Bool(omit) || c.Bool("omit_all") })
	matches := value.NewDict()
	for _, source := range slices.Backward(sources) {
		for key, v := range source.All() {
			if text := value.Text(key); text == name || wildcard && target.Glob(name, text) {
				matches.Set(text, value.Clone(v))
			}
		}
	}
	switch {
	case matches.Len() == 0 && c.Value("default") != nil:
		return c.Value("default"), nil
	case wildcard:
		return matches, nil
	case matches.Len() == 0:
		return empty, nil
	}
	return matches.Get(name), nil
}
