package common

import (
	"context"
	"errors"
	"slices"
	"strings"

	"brine/internal/function"
	"brine/internal/target"
	"brine/internal/value"
)

func (e *Env) grainsFunctions() []function.Function {
	get := function.Function{
		Name: "grains.get", Doc: "Returns the grain at a path such as `a:b`, or the default.",
		Params: function.Params(function.Required("key", function.Any), function.Optional("default", function.Any, empty),
			function.Optional("delimiter", function.Text, colon), function.Optional("ordered", function.Bool, yes)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return lookup(e.Grains(), c.Value("key"), c.Text("delimiter"), c.Value("default")), nil
		},
	}
	return []function.Function{get, get.Alias("grains.fetch"), {
		Name: "grains.items", Doc: "Returns all grains.", Out: "nested",
		Params: function.Params(function.Optional("sanitize", function.Bool, no)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return sanitized(e.Grains().Clone(), c.Bool("sanitize")), nil
		},
	}, {
		Name: "grains.item", Doc: "Returns the named grains, as a map.", Out: "nested",
		Params: function.Params(function.Rest("keys"), function.Optional("default", function.Any, empty),
			function.Optional("delimiter", function.Text, colon), function.Optional("sanitize", function.Bool, no)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			found, err := lookupEach(e.Grains(), c.Rest, c.Text("delimiter"), c.Value("default"))
			return sanitized(found, c.Bool("sanitize")), err
		},
	}, {
		Name: "grains.ls", Doc: "Lists the names of all grains.",
		Run: func(context.Context, *function.Call) (value.Value, error) {
			names := e.Grains().Keys()
			slices.SortFunc(names, func(a, b value.Value) int { return strings.Compare(value.Text(a), value.Text(b)) })
			return value.NewList(names...), nil
		},
	}, {
		Name: "grains.has_value", Doc: "Reports whether a grain exists.",
		Params: function.Params(function.Required("key", function.Any)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			_, found := traverse(e.Grains(), c.Value("key"), ":")
			return value.Bool(found), nil
		},
	}, {
		Name: "grains.equals", Doc: "Reports whether a grain reads the same as a value.",
		Params: function.Params(function.Required("key", function.Any), function.Required("value", function.Any)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return value.Bool(value.Text(c.Value("value")) == value.Text(lookup(e.Grains(), c.Value("key"), ":", empty))), nil
		},
	}, {
		Name: "grains.filter_by", Doc: "Picks the entry of a map whose key, a glob, matches a grain.",
		Params: filterByParams(function.Optional("grain", function.Any, value.Str("os_family"))),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return filterBy(c, lookup(e.Grains(), c.Value("grain"), ":", value.NewList()))
		},
	}}
}

// sanitized hides the grains that identify a machine.
func sanitized(grains *value.Dict, wanted bool) *value.Dict {
	if !wanted {
		return grains
	}
	serial := value.Text(grains.Get("serialnumber"))
	shown := len(serial) * 3 / 4
	for name, mask := range map[string]string{
		"serialnumber": serial[:shown] + strings.Repeat("X", len(serial)-shown),
		"domain":       "DOMAINNAME", "fqdn": "MINION.DOMAINNAME", "id": "MINION.DOMAINNAME",
		"host": "MINION", "localhost": "MINION", "nodename": "MINION",
	} {
		if grains.Has(name) {
			grains.SetStr(name, mask)
		}
	}
	return grains
}

func filterByParams(key function.Param) []function.Param {
	return function.Params(function.Required("lookup_dict", function.Dict), key, function.Optional("merge", function.Any, nil),
		function.Optional("default", function.Any, value.Str("default")), function.Optional("base", function.Any, nil))
}

// filterBy changes the chosen entry in place, as Salt does and some formulas rely on.
func filterBy(c *function.Call, wanted value.Value) (value.Value, error) {
	table := c.Dict("lookup_dict")
	chosen := firstMatch(table, wanted)
	if chosen == nil {
		chosen, _ = table.LookupKey(c.Value("default"))
	}
	if under, ok := table.LookupKey(c.Value("base")); ok && c.Bool("base") {
		underMap, underIsMap := under.(*value.Dict)
		chosenMap, chosenIsMap := chosen.(*value.Dict)
		switch {
		case chosen == nil:
			chosen = under
		case underIsMap && !chosenIsMap:
			return nil, errors.New("filter_by default and look-up values must both be dictionaries.")
		case underIsMap:
			chosen = value.Merge(underMap, chosenMap, "recurse", false)
		}
	}
	if !c.Bool("merge") {
		return chosen, nil
	}
	over := c.Dict("merge")
	switch {
	case over == nil:
		return nil, errors.New("filter_by merge argument must be a dictionary.")
	case chosen == nil:
		return over, nil
	}
	return update(chosen, over.Clone(), false)
}

func firstMatch(table *value.Dict, wanted value.Value) value.Value {
	candidates := []value.Value{wanted}
	if list, ok := wanted.(*value.List); ok {
		candidates = list.Items
	}
	for _, candidate := range candidates {
		for pattern, entry := range table.All() {
			if !target.Glob(value.Text(pattern), value.Text(candidate)) {
				continue
			}
			if entry != nil {
				return entry
			}
			break
		}
	}
	return nil
}
