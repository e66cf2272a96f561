package builtin

import (
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

func (l *Library) defineSelection() {
	l.filters.Def("map", "*, **", func(c py.Call) value.Value {
		convert, next := l.mapping(c), itemsIfAny(c)
		return c.Generate(func() (value.Value, bool) {
			if item, ok := next(); ok {
				return convert(item), true
			}
			return nil, false
		})
	})
	l.filters.Def("select reject", "*, **", func(c py.Call) value.Value { return l.selection(c, py.Itself) })
	l.filters.Def("selectattr rejectattr", "attribute, *, **", func(c py.Call) value.Value {
		return l.selection(c, getter(c, c.Args[0], nil))
	})
}

// itemsIfAny iterates over the subject. Anything false, even None, counts as empty.
func itemsIfAny(c py.Call) py.Next {
	if !c.Truth(c.Self) {
		return py.Over(nil)
	}
	return c.Iter(c.Self)
}

// byName applies the filter or test that the first argument names, with the other arguments.
func byName(c py.Call, find func(string) *py.Builtin) func(value.Value) value.Value {
	return func(item value.Value) value.Value {
		c.Enter()
		result := find(c.NeedText(c.Rest[0])).Invoke(c.Machine, item, py.Args{Positional: c.Rest[1:], Named: c.Named})
		c.Leave()
		return result
	}
}

func (l *Library) mapping(c py.Call) func(value.Value) value.Value {
	if len(c.Rest) > 0 {
		return byName(c, l.Filter)
	}
	if !c.Named.Has("attribute") {
		py.Raise("map requires a filter argument")
	}
	for name := range c.Named.All() {
		if name != value.Str("attribute") && name != value.Str("default") {
			py.Raise("Unexpected keyword argument '%s'", name)
		}
	}
	return getter(c, c.Named.Get("attribute"), c.Named.Get("default"))
}

func (l *Library) selection(c py.Call, pick func(value.Value) value.Value) value.Value {
	test, next, wanted := py.Itself, itemsIfAny(c), strings.HasPrefix(c.Name, "select")
	if len(c.Rest) > 0 {
		test = byName(c, l.Test)
	}
	return c.Generate(func() (value.Value, bool) {
		for item, ok := next(); ok; item, ok = next() {
			if c.Step(); c.Truth(test(pick(item))) == wanted {
				return item, true
			}
		}
		return nil, false
	})
}
