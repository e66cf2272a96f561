package builtin

import (
	"slices"
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

func defineSorting(t py.Table) {
	t.Def("sort", "reverse=False, case_sensitive=False, attribute=None", sortItems)
	t.Def("dictsort", "case_sensitive=False, by='key', reverse=False", func(c py.Call) value.Value {
		position := value.Int(0)
		if c.Str(1) == "value" {
			position = 1
		} else if c.Str(1) != "key" {
			py.Raise(`You can only sort by either "key" or "value"`)
		}
		items := c.Items(py.View{Of: c.NeedDict(c.Self), Part: "items"})
		c.Sort(items, folding(c.Machine, getter(c, position, nil), c.Bool(0)), c.Bool(2))
		return value.NewList(items...)
	})
	t.Def("groupby", "attribute, default=None, case_sensitive=False", groupBy)
	t.Def("sorted_ignorecase", "", func(c py.Call) value.Value {
		items := c.Items(c.Self)
		c.Sort(items, func(v value.Value) value.Value { return method(c, v, "lower") }, false)
		return value.NewList(items...)
	})
	// Salt replaces Jinja's min and max with Python's, which take no options.
	t.DefFree("min", "", func(c py.Call) value.Value { return extreme(c, "<") })
	t.DefFree("max", "", func(c py.Call) value.Value { return extreme(c, ">") })
}

// folding makes a sort key ignore case, unless exact is set.
func folding(m *py.Machine, key func(value.Value) value.Value, exact bool) func(value.Value) value.Value {
	return func(item value.Value) value.Value {
		item = key(item)
		if text, ok := py.AsText(item); ok && !exact {
			if lower := py.Lower(text); lower != text {
				return m.Made(value.Str(lower))
			}
		}
		return item
	}
}

func sortItems(c py.Call) value.Value {
	attributes := c.Args[2:]
	if names, ok := py.AsText(c.Args[2]); ok {
		attributes = nil
		for name := range strings.SplitSeq(names, ",") {
			attributes = c.Push(attributes, value.Str(name))
		}
	}
	keys := make([]func(value.Value) value.Value, len(attributes))
	for i, attribute := range attributes {
		keys[i] = folding(c.Machine, getter(c, attribute, nil), c.Bool(1))
	}
	items := c.Items(c.Self)
	if c.Args[2] == nil && !slices.ContainsFunc(items, func(v value.Value) bool { return !isText(v) }) {
		c.Sort(items, keys[0], c.Bool(0))
		return value.NewList(items...)
	}
	// As in Jinja2 the key is a sequence, so equal items need not have an order.
	c.Sort(items, func(item value.Value) value.Value {
		parts := make(value.Tuple, len(keys))
		for i, key := range keys {
			parts[i] = key(item)
		}
		return c.Made(parts)
	}, c.Bool(0))
	return value.NewList(items...)
}

func groupBy(c py.Call) value.Value {
	shown := getter(c, c.Args[0], c.Args[1])
	key, items := folding(c.Machine, shown, c.Bool(2)), c.Items(c.Self)
	c.Sort(items, key, false)
	var groups []value.Value
	var group *py.Group
	for i, item := range items {
		if i == 0 || !c.Equal(key(items[i-1]), key(item)) {
			group = &py.Group{Grouper: shown(item), List: value.NewList()}
			groups = c.Push(groups, group)
		}
		group.List.Append(item)
	}
	return value.NewList(groups...)
}

func extreme(c py.Call, op string) value.Value {
	items := c.Items(c.Self)
	if len(items) == 0 {
		py.Raise("%s() arg is an empty sequence", c.Name)
	}
	best := items[0]
	for _, item := range items[1:] {
		if c.Compare(op, item, best) {
			best = item
		}
	}
	return best
}
