package builtin

import (
	"slices"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

// Salt's set filters give a list for lists, but a set for text, tuples and generators.
func defineSaltSets(t py.Table) {
	t.Def("unique", "", func(c py.Call) value.Value {
		if c.Hashable(c.Self) {
			return c.NewSet(c.Self)
		}
		return unique(c, c.Items(c.Self))
	})
	define := func(name string, ofSets func(c py.Call) *py.Set, ofLists func(c py.Call, a, b value.Value) []value.Value) {
		t.Def(name, "lst2", func(c py.Call) value.Value {
			if c.Hashable(c.Self) && c.Hashable(c.Args[0]) {
				return ofSets(c)
			}
			return unique(c, ofLists(c, c.Self, c.Args[0]))
		})
	}
	define("union",
		func(c py.Call) *py.Set { return c.NewSet(c.Self, c.Args[0]) },
		func(c py.Call, a, b value.Value) []value.Value { return c.Items(c.Binary("+", a, b)) })
	define("intersect",
		func(c py.Call) *py.Set { return c.NewSet(c.Self).Intersection(c.NewSet(c.Args[0])) },
		func(c py.Call, a, b value.Value) []value.Value { return only(c, a, b, true) })
	define("difference",
		func(c py.Call) *py.Set { return c.NewSet(c.Self).Difference(c.NewSet(c.Args[0])) },
		func(c py.Call, a, b value.Value) []value.Value { return only(c, a, b, false) })
	define("symmetric_difference",
		func(c py.Call) *py.Set { return c.NewSet(c.Self).SymmetricDifference(c.NewSet(c.Args[0])) },
		func(c py.Call, a, b value.Value) []value.Value {
			return append(only(c, a, b, false), only(c, b, a, false)...)
		})
}

// only returns the items that are in other, or those that are not.
func only(c py.Call, items, other value.Value, shared bool) []value.Value {
	contains := func(item value.Value) bool { return c.Contains(other, item) }
	if list, ok := other.(*value.List); ok {
		known := seen{Machine: c.Machine}
		for _, item := range list.Items {
			known.add(item)
		}
		contains = known.has
	}
	return slices.DeleteFunc(c.Items(items), func(item value.Value) bool { return contains(item) != shared })
}

func unique(c py.Call, items []value.Value) value.Value {
	known := seen{Machine: c.Machine}
	return value.NewList(slices.DeleteFunc(items, func(item value.Value) bool { return !known.add(item) })...)
}

// seen is a set that also takes lists and maps, more slowly.
type seen struct {
	*py.Machine
	scalars value.Dict
	others  []value.Value
}

func isScalar(v value.Value) bool { return v == nil || isText(v) || py.IsNumber(v) }

func (s *seen) has(item value.Value) bool {
	if isScalar(s.Defined(item)) {
		return s.Contains(&s.scalars, item)
	}
	return s.Contains(value.Tuple(s.others), item)
}

// add reports whether item is new.
func (s *seen) add(item value.Value) bool {
	switch {
	case s.has(item):
		return false
	case isScalar(item):
		s.scalars.SetKey(s.Key(item), nil)
	default:
		s.others = append(s.others, item)
	}
	return true
}
