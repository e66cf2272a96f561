package common

import (
	"context"
	"slices"

	"brine/internal/function"
	"brine/internal/value"
)

// unmask is accepted for scripts written against Salt 3008. brine never masks what it returns,
// so asking it to is refused.
func unmask() function.Param { return function.Optional("unmask", function.Bool, nil) }

func refuseMasking(c *function.Call) error {
	if c.Value("unmask") == no {
		return function.Lackf(function.Invalid, "brine does not support unmask=False; use pillar.obfuscate to hide values")
	}
	return nil
}

func (e *Env) pillarFunctions() []function.Function {
	environments := function.Params(function.Optional("pillarenv", function.Text, nil), function.Optional("saltenv", function.Text, nil), unmask())
	compiled := slices.Concat(function.Params(function.Rest("keys"), function.Optional("pillar", function.Dict, nil), function.Lacking("pillar_enc", nil)), environments)
	get := function.Function{
		Name: "pillar.get", Doc: "Returns the value at a path such as `a:b` in the held pillar, or the default.",
		Params: slices.Concat(function.Params(function.Required("key", function.Any), function.Optional("default", function.Any, empty), function.Optional("merge", function.Bool, no),
			function.Optional("merge_nested_lists", function.Bool, nil), function.Optional("delimiter", function.Text, colon)), environments),
		Run: e.pillarGet,
	}
	items := function.Function{
		Name: "pillar.items", Doc: "Compiles pillar afresh and returns it; given keys, acts as pillar.item.", Params: compiled,
		Run: e.withItems(func(pillar *value.Dict) value.Value { return pillar }),
	}
	return []function.Function{get, get.Alias("pillar.fetch"), items, items.Alias("pillar.data"), {
		Name: "pillar.ls", Doc: "Lists the top-level keys of a freshly compiled pillar.", Params: compiled,
		Run: e.withItems(func(pillar *value.Dict) value.Value { return value.NewList(pillar.Keys()...) }),
	}, {
		Name: "pillar.obfuscate", Doc: "As pillar.items, with each value replaced by its type.", Params: compiled,
		Run: e.withItems(func(pillar *value.Dict) value.Value { return obfuscated(pillar) }),
	}, {
		Name: "pillar.item", Doc: "Returns the named values of the held pillar, as a map.",
		Params: slices.Concat(function.Params(function.Rest("keys"), function.Optional("default", function.Any, empty), function.Optional("delimiter", function.Text, colon)), environments),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			pillar, err := e.chosenPillar(ctx, c)
			if err != nil {
				return nil, err
			}
			fallback := c.Value("default")
			if fallback == nil {
				fallback = empty
			}
			return lookupEach(pillar, c.Rest, c.Text("delimiter"), fallback)
		},
	}, {
		Name: "pillar.raw", Doc: "Returns the held pillar, or one top-level key of it.",
		Params: function.Params(function.Optional("key", function.Any, nil), unmask()),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			if !c.Bool("key") {
				return e.Pillar().Clone(), refuseMasking(c)
			}
			if found, ok := e.Pillar().LookupKey(c.Value("key")); ok {
				return value.Clone(found), refuseMasking(c)
			}
			return value.NewDict(), nil
		},
	}, {
		Name: "pillar.keys", Doc: "Lists the keys of a map in the held pillar.",
		Params: function.Params(function.Required("key", function.Any), function.Optional("delimiter", function.Text, colon), unmask()),
		Run:    e.pillarKeys,
	}, {
		Name: "pillar.filter_by", Doc: "Picks the entry of a map whose key, a glob, matches a pillar value.",
		Params: filterByParams(function.Required("pillar", function.Any)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return filterBy(c, lookup(e.Pillar(), c.Value("pillar"), ":", value.NewList()))
		},
	}}
}

// chosenPillar is the held pillar, unless the call names an environment.
func (e *Env) chosenPillar(ctx context.Context, c *function.Call) (*value.Dict, error) {
	if err := refuseMasking(c); err != nil {
		return nil, err
	}
	if c.Value("saltenv") == nil && c.Value("pillarenv") == nil {
		return e.Pillar(), nil
	}
	return e.freshPillar(ctx, c, nil)
}

func (e *Env) freshPillar(ctx context.Context, c *function.Call, override *value.Dict) (*value.Dict, error) {
	saltenv, pillarenv := c.Text("saltenv"), c.Text("pillarenv")
	if pillarenv == "" && e.Opts().Bool("pillarenv_from_saltenv") {
		pillarenv = saltenv
	}
	if e.CompilePillar != nil {
		// Salt lets saltenv choose the pillar only through pillarenv_from_saltenv.
		return e.CompilePillar(ctx, "", pillarenv, override)
	}
	if pillarenv != "" && pillarenv != e.Opts().Str("pillarenv") {
		return nil, function.Errorf(function.Invalid, "pillarenv=%s cannot be compiled from inside a pillar template", pillarenv)
	}
	return value.Merge(e.Pillar(), override, "recurse", false), nil
}

func (e *Env) withItems(present func(*value.Dict) value.Value) func(context.Context, *function.Call) (value.Value, error) {
	return func(ctx context.Context, c *function.Call) (value.Value, error) {
		pillar, err := e.pillarItems(ctx, c)
		if err != nil {
			return nil, err
		}
		return present(pillar), nil
	}
}

func (e *Env) pillarItems(ctx context.Context, c *function.Call) (*value.Dict, error) {
	if err := refuseMasking(c); err != nil {
		return nil, err
	}
	if len(c.Rest) == 0 {
		pillar, err := e.freshPillar(ctx, c, c.Dict("pillar"))
		return pillar.Clone(), err
	}
	pillar, err := e.chosenPillar(ctx, c)
	if err != nil {
		return nil, err
	}
	return lookupEach(pillar, c.Rest, ":", empty)
}

func (e *Env) pillarGet(ctx context.Context, c *function.Call) (value.Value, error) {
	pillar, err := e.chosenPillar(ctx, c)
	if err != nil {
		return nil, err
	}
	found, ok := traverse(pillar, c.Value("key"), c.Text("delimiter"))
	switch {
	case !ok && !c.Given("default") && e.Opts().Bool("pillar_raise_on_missing"):
		return nil, keyNotFound(c)
	case !ok:
		return value.Clone(c.Value("default")), nil
	case !c.Bool("merge"):
		return value.Clone(found), nil
	}
	mergeLists := e.Opts().Bool("pillar_merge_lists")
	if c.Value("merge_nested_lists") != nil {
		mergeLists = c.Bool("merge_nested_lists")
	}
	// Wrapping both sides lets one merge serve maps, lists and sides that do not match.
	_, isList := c.Value("default").(*value.List)
	wrap := func(v value.Value) *value.Dict { return value.NewDict().Set("", v) }
	return value.Merge(wrap(c.Value("default")), wrap(value.Clone(found)), "recurse", mergeLists || isList).Get(""), nil
}

func (e *Env) pillarKeys(_ context.Context, c *function.Call) (value.Value, error) {
	found, ok := traverse(e.Pillar(), c.Value("key"), c.Text("delimiter"))
	if !ok {
		return nil, keyNotFound(c)
	}
	d, ok := found.(*value.Dict)
	if !ok {
		return nil, function.Errorf(function.Crashed, "ValueError: Pillar value in key %s is not a dict", value.Text(c.Value("key")))
	}
	return value.NewList(d.Keys()...), nil
}

func keyNotFound(c *function.Call) error {
	return function.Errorf(function.Crashed, "KeyError: 'Pillar key not found: %s'", value.Text(c.Value("key")))
}

func obfuscated(v value.Value) value.Value {
	if d, ok := v.(*value.Dict); ok {
		hidden := value.NewDict()
		for key, item := range d.All() {
			hidden.SetKey(key, obfuscated(item))
		}
		return hidden
	}
	if items, ok := value.AsItems(v); ok {
		hidden := value.NewList()
		for _, item := range items {
			hidden.Append(obfuscated(item))
		}
		return hidden
	}
	return value.Str("<" + value.TypeName(v) + ">")
}
