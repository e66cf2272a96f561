package common

import (
	"context"

	"brine/internal/function"
	"brine/internal/value"
)

func defaultsFunctions() []function.Function {
	options := func(mergeLists value.Bool) []function.Param {
		return function.Params(function.Optional("merge_lists", function.Bool, mergeLists), function.Optional("in_place", function.Bool, yes), function.Optional("convert_none", function.Bool, yes))
	}
	return []function.Function{{
		Name: "defaults.merge", Doc: "Merges one map into another, at every depth.",
		Params: append(function.Params(function.Required("dest", function.Any), function.Required("src", function.Any)), options(no)...),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return update(destination(c), noneAsMap(c, c.Value("src")), c.Bool("merge_lists"))
		},
	}, {
		Name: "defaults.update", Doc: "Lays each value of a map over a copy of the same defaults.",
		Params: append(function.Params(function.Required("dest", function.Any), function.Required("defaults", function.Any)), options(yes)...),
		Run:    updateEach,
	}, {
		Name: "defaults.deepcopy", Doc: "Returns a copy that shares nothing with its source.",
		Params: function.Params(function.Required("source", function.Any)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return value.Clone(c.Value("source")), nil
		},
	}}
}

func noneAsMap(c *function.Call, v value.Value) value.Value {
	if v == nil && c.Bool("convert_none") {
		return value.NewDict()
	}
	return v
}

func destination(c *function.Call) value.Value {
	if c.Bool("in_place") {
		return c.Value("dest")
	}
	return value.Clone(noneAsMap(c, c.Value("dest")))
}

func bothMaps(a, b value.Value) (first, second *value.Dict, err error) {
	first, firstOK := a.(*value.Dict)
	second, secondOK := b.(*value.Dict)
	if !firstOK || !secondOK {
		return nil, nil, function.Errorf(function.BadArguments, "Cannot update using non-dict types: got %s and %s", value.TypeName(a), value.TypeName(b))
	}
	return first, second, nil
}

// update merges src into dest and returns dest.
func update(dest, src value.Value, mergeLists bool) (value.Value, error) {
	into, from, err := bothMaps(dest, src)
	if err != nil {
		return nil, err
	}
	// A merge of maps that share parts can tie them in a loop, and then follow it for ever.
	if seen := map[*value.Dict]bool{}; repeatsAMap(into, seen) || repeatsAMap(from, seen) {
		from = from.Clone()
	}
	value.DeepUpdate(into, from, mergeLists)
	return into, nil
}

func repeatsAMap(d *value.Dict, seen map[*value.Dict]bool) bool {
	if seen[d] {
		return true
	}
	seen[d] = true
	for _, v := range d.All() {
		if inner, ok := v.(*value.Dict); ok && repeatsAMap(inner, seen) {
			return true
		}
	}
	return false
}

func updateEach(_ context.Context, c *function.Call) (value.Value, error) {
	nodes, defaults, err := bothMaps(destination(c), noneAsMap(c, c.Value("defaults")))
	if err != nil {
		return nil, err
	}
	for name, node := range nodes.All() {
		merged, err := update(defaults.Clone(), noneAsMap(c, node), c.Bool("merge_lists"))
		if err != nil {
			return nil, err
		}
		nodes.SetKey(name, merged)
	}
	return nodes, nil
}
