package jmespath

import (
	"math"
	"slices"
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

// function takes arguments of the listed types. A last type of "..." repeats the one before it.
type function struct {
	types string
	run   func(args []value.Value) value.Value
}

// accepts reports whether v has one of the types. "numbers" and "strings" are arrays of those.
func accepts(types string, v value.Value) bool {
	for wanted := range strings.SplitSeq(types, "|") {
		if wanted == "any" || wanted == typeOf(v) {
			return true
		}
		element, plural := strings.CutSuffix(wanted, "s")
		if list, ok := v.(*value.List); ok && plural &&
			!slices.ContainsFunc(list.Items, func(item value.Value) bool { return typeOf(item) != element }) {
			return true
		}
	}
	return false
}

func (p *parser) call(called string) node {
	var args []node
	if !p.skip(")") {
		args = p.commaSeparated(")", func() {})
	}
	f, ok := p.scalarFunctions()[called]
	if !ok {
		if f, ok = p.collectionFunctions()[called]; !ok {
			py.Raise("json_query: unknown function %s()", called)
		}
	}
	listed, variadic := strings.CutSuffix(f.types, " ...")
	types := strings.Fields(listed)
	if len(args) < len(types) || len(args) > len(types) && !variadic {
		py.Raise("json_query: %s() takes %d argument(s), not %d", called, len(types), len(args))
	}
	return func(v value.Value) value.Value {
		given := applyAll(args, v)
		for i, arg := range given {
			if wanted := types[min(i, len(types)-1)]; !accepts(wanted, arg) {
				py.Raise("json_query: %s() expected %s, not %s", called, wanted, typeOf(arg))
			}
		}
		return f.run(given)
	}
}

func (p *parser) method(named string) func([]value.Value) value.Value {
	return func(a []value.Value) value.Value { return p.Call(p.Attr(a[0], named), py.Args{Positional: a[1:]}) }
}

func (p *parser) scalarFunctions() map[string]function {
	whole := func(round func(float64) float64) function {
		return function{"number", func(a []value.Value) value.Value {
			n, _ := p.ToInt(value.Float(round(p.Float(a[0]))))
			return n
		}}
	}
	return map[string]function{
		"ceil": whole(math.Ceil), "floor": whole(math.Floor),
		"starts_with": {"string string", p.method("startswith")},
		"ends_with":   {"string string", p.method("endswith")},
		"join":        {"string strings", p.method("join")},
		"type":        {"any", func(a []value.Value) value.Value { return value.Str(typeOf(a[0])) }},
		"abs": {"number", func(a []value.Value) value.Value {
			return p.best(">", []value.Value{a[0], p.Unary("-", a[0])}, py.Itself)
		}},
		"not_null": {"any ...", func(a []value.Value) value.Value {
			return a[max(slices.IndexFunc(a, func(v value.Value) bool { return v != nil }), 0)]
		}},
		"to_number": {"any", p.toNumber},
		"to_string": {"any", func(a []value.Value) value.Value {
			if typeOf(a[0]) == "string" {
				return a[0]
			}
			options := value.JSONOptions{EnsureASCII: true, ItemSeparator: ",", KeySeparator: ":"}
			return p.Made(value.Str(py.Must(value.EncodeJSON(p.Export(a[0]), options))))
		}},
	}
}

func (p *parser) collectionFunctions() map[string]function {
	ordering := func(types string, run func(items []value.Value, key node) value.Value) function {
		return function{types, func(a []value.Value) value.Value {
			if len(a) == 2 {
				return run(p.Items(a[0]), a[1].(node))
			}
			return run(p.Items(a[0]), py.Itself)
		}}
	}
	sorted := func(items []value.Value, key node) value.Value {
		p.Sort(items, key, false)
		return value.NewList(items...)
	}
	least := func(items []value.Value, key node) value.Value { return p.best("<", items, key) }
	most := func(items []value.Value, key node) value.Value { return p.best(">", items, key) }
	return map[string]function{
		"sort": ordering("numbers|strings", sorted), "sort_by": ordering("array expref", sorted),
		"min": ordering("numbers|strings", least), "min_by": ordering("array expref", least),
		"max": ordering("numbers|strings", most), "max_by": ordering("array expref", most),
		"length":   {"string|array|object", func(a []value.Value) value.Value { return value.Int(p.Len(a[0])) }},
		"contains": {"string|array any", func(a []value.Value) value.Value { return value.Bool(p.Contains(a[0], a[1])) }},
		"reverse":  {"string|array", func(a []value.Value) value.Value { return p.Slice(a[0], nil, nil, value.Int(-1)) }},
		"keys":     {"object", func(a []value.Value) value.Value { return value.NewList(p.Items(a[0])...) }},
		"values":   {"object", func(a []value.Value) value.Value { return p.values(a[0]) }},
		"sum":      {"numbers", p.sum},
		"avg": {"numbers", func(a []value.Value) value.Value {
			if p.Len(a[0]) == 0 {
				return nil
			}
			return p.Binary("/", p.sum(a), value.Int(p.Len(a[0])))
		}},
		"map": {"expref array", func(a []value.Value) value.Value {
			items := p.Items(a[1])
			for i, item := range items {
				items[i] = a[0].(node)(item)
			}
			return value.NewList(items...)
		}},
		"merge": {"object ...", func(a []value.Value) value.Value {
			merged := value.NewDict()
			for _, d := range a {
				merged.Update(d.(*value.Dict))
			}
			return p.Made(merged)
		}},
		"to_array": {"any", func(a []value.Value) value.Value {
			if typeOf(a[0]) == "array" {
				return a[0]
			}
			return p.Made(value.NewList(a[0]))
		}},
	}
}

func (p *parser) best(op string, items []value.Value, key node) (best value.Value) {
	for i, item := range items {
		if i == 0 || p.Compare(op, key(item), key(best)) {
			best = item
		}
	}
	return best
}

func (p *parser) sum(args []value.Value) value.Value {
	var total value.Value = value.Int(0)
	for item := range p.Each(args[0]) {
		total = p.Binary("+", total, item)
	}
	return total
}

func (p *parser) toNumber(args []value.Value) value.Value {
	v := args[0]
	if typeOf(v) == "number" {
		return v
	}
	if typeOf(v) != "string" {
		return nil
	}
	if n, ok := p.ToInt(v); ok {
		return n
	}
	if f, ok := p.ToFloat(v); ok {
		return value.Float(f)
	}
	return nil
}
