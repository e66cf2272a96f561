package jmespath

import (
	"brine/internal/jinja/py"
	"brine/internal/value"
)

// typeOf is the name that JMESPath gives the type of v.
func typeOf(v value.Value) string {
	switch v.(type) {
	case nil:
		return "null"
	case value.Bool:
		return "boolean"
	case value.Int, value.BigInt, value.Float:
		return "number"
	case value.Str:
		return "string"
	case *value.List:
		return "array"
	case *value.Dict:
		return "object"
	}
	return v.TypeName()
}

// isTrue differs from Python in that zero is true.
func isTrue(v value.Value) bool { return typeOf(v) == "number" || value.Truthy(v) }

func chain(first, second node) node {
	return func(v value.Value) value.Value { return second(first(v)) }
}

func applyAll(nodes []node, v value.Value) []value.Value {
	results := make([]value.Value, len(nodes))
	for i, n := range nodes {
		results[i] = n(v)
	}
	return results
}

// onLists gives null for anything but a list.
func onLists(n node) node {
	return func(v value.Value) value.Value {
		if typeOf(v) != "array" {
			return nil
		}
		return n(v)
	}
}

// project applies each to the items of source, and drops the nulls.
func (p *parser) project(source, each node) node {
	return chain(source, onLists(func(list value.Value) value.Value {
		var results []value.Value
		for item := range p.Each(list) {
			if result := each(item); result != nil {
				results = p.Push(results, result)
			}
		}
		return value.NewList(results...)
	}))
}

func (p *parser) values(v value.Value) value.Value {
	if d, ok := v.(*value.Dict); ok {
		return value.NewList(p.Items(py.View{Of: d, Part: "values"})...)
	}
	return nil
}

func (p *parser) flatten(v value.Value) value.Value {
	list, ok := v.(*value.List)
	if !ok {
		return nil
	}
	var flat []value.Value
	for _, item := range list.Items {
		if inner, ok := item.(*value.List); ok {
			flat = p.Push(flat, inner.Items...)
		} else {
			flat = p.Push(flat, item)
		}
	}
	return value.NewList(flat...)
}

func (p *parser) compare(op string, a, b value.Value) value.Value {
	if op == "==" || op == "!=" {
		return value.Bool((typeOf(a) == typeOf(b) && p.Equal(a, b)) == (op == "=="))
	}
	if !accepts("number|string", a) || !accepts("number|string", b) {
		return nil
	}
	return value.Bool(p.Compare(op, a, b))
}
