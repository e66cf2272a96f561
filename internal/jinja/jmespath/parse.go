// Package jmespath runs the queries of Salt's json_query filter. The Go
// libraries work on unordered maps and floats; this keeps order and integers.
package jmespath

import (
	"brine/internal/jinja/py"
	"brine/internal/value"
)

// Search applies a JMESPath query to data, within the budget of m.
func Search(m *py.Machine, query string, data value.Value) value.Value {
	p := &parser{Machine: m, tokens: lex(query)}
	compiled := p.expression(0)
	p.expect(endOfQuery)
	return compiled(data)
}

// node is a compiled part of a query.
type node func(current value.Value) value.Value

func (node) TypeName() string { return "expref" }

// How tightly each token binds to what is on its left.
const (
	pipePower    = 1
	comparePower = 5
	flattenPower = 9
	// A projection takes in what follows it, up to a token that is weaker than this.
	projectionStop = 10
	starPower      = 20
	filterPower    = 21
	dotPower       = 40
	notPower       = 45
)

func power(kind string) int {
	switch kind {
	case "|":
		return pipePower
	case "||":
		return pipePower + 1
	case "&&":
		return pipePower + 2
	case "==", "!=", "<", "<=", ">", ">=":
		return comparePower
	case "[]":
		return flattenPower
	case "[?":
		return filterPower
	case ".":
		return dotPower
	case "[":
		return notPower + 1
	}
	return 0
}

type parser struct {
	*py.Machine
	tokens []token
}

func (p *parser) peek(ahead int) string { return p.tokens[min(ahead, len(p.tokens)-1)].kind }

func (p *parser) next() token {
	t := p.tokens[0]
	if len(p.tokens) > 1 {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) skip(kind string) bool {
	found := p.peek(0) == kind
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(kind string) {
	if !p.skip(kind) {
		py.Raise("json_query: expected %s, found %s", kind, p.peek(0))
	}
}

func (p *parser) expression(weakest int) node {
	p.Enter()
	defer p.Leave()
	left := p.prefix(p.next())
	for power(p.peek(0)) > weakest {
		left = p.infix(p.next().kind, left)
	}
	return func(v value.Value) value.Value {
		p.Enter()
		defer p.Leave()
		return left(v)
	}
}

func (p *parser) prefix(t token) node {
	switch t.kind {
	case name, quotedName:
		if t.kind == name && p.skip("(") {
			return p.call(value.Text(t.value))
		}
		return func(v value.Value) value.Value { d, _ := v.(*value.Dict); return d.Get(value.Text(t.value)) }
	case literal:
		return func(value.Value) value.Value { return t.value }
	case "@":
		return py.Itself
	case "*":
		return p.project(p.values, p.projected(starPower))
	case "(":
		inner := p.expression(0)
		p.expect(")")
		return inner
	case "!":
		operand := p.expression(notPower)
		return func(v value.Value) value.Value { return value.Bool(!isTrue(operand(v))) }
	case "&":
		reference := p.expression(0)
		return func(value.Value) value.Value { return reference }
	case "{":
		return p.multiHash()
	case "[":
		if p.peek(0) != number && p.peek(0) != ":" && (p.peek(0) != "*" || p.peek(1) != "]") {
			return p.multiList()
		}
		return p.bracket()
	case "[]", "[?":
		return p.infix(t.kind, py.Itself)
	}
	panic(py.Errorf("json_query: did not expect %s", t.kind))
}

func (p *parser) infix(kind string, left node) node {
	switch kind {
	case ".":
		if p.skip("*") {
			return chain(left, p.project(p.values, p.projected(dotPower)))
		}
		return chain(left, p.afterDot(dotPower))
	case "[":
		return chain(left, p.bracket())
	case "[]":
		return chain(left, p.project(p.flatten, p.projected(flattenPower)))
	case "[?":
		return chain(left, p.filter())
	}
	right := p.expression(power(kind))
	switch kind {
	case "|":
		return chain(left, right)
	case "||", "&&":
		return func(v value.Value) value.Value {
			if first := left(v); isTrue(first) == (kind == "||") {
				return first
			}
			return right(v)
		}
	}
	return func(v value.Value) value.Value { return p.compare(kind, left(v), right(v)) }
}

func (p *parser) afterDot(weakest int) node {
	switch p.peek(0) {
	case name, quotedName, "*":
		return p.expression(weakest)
	case "{":
		return p.prefix(p.next())
	}
	p.expect("[")
	return p.multiList()
}

// projected reads what a projection applies to each item.
func (p *parser) projected(weakest int) node {
	switch {
	case power(p.peek(0)) < projectionStop:
		return py.Itself
	case p.skip("."):
		return p.afterDot(weakest)
	}
	return p.expression(weakest)
}

// bracket reads the rest of [*], an index or a slice.
func (p *parser) bracket() node {
	if p.skip("*") {
		p.expect("]")
		return p.project(py.Itself, p.projected(starPower))
	}
	var bounds [3]value.Value
	colons := 0
	for ; ; colons++ {
		if p.peek(0) == number {
			bounds[colons] = p.next().value
		}
		if colons == 2 || !p.skip(":") {
			break
		}
	}
	p.expect("]")
	if colons > 0 {
		slice := onLists(func(list value.Value) value.Value { return p.Slice(list, bounds[0], bounds[1], bounds[2]) })
		return p.project(slice, p.projected(starPower))
	}
	return onLists(func(list value.Value) value.Value {
		if item := p.Item(list, bounds[0]); !py.IsUndefined(item) {
			return item
		}
		return nil
	})
}

func (p *parser) filter() node {
	test := p.expression(0)
	p.expect("]")
	each := p.projected(filterPower)
	return p.project(py.Itself, func(item value.Value) value.Value {
		if isTrue(test(item)) {
			return each(item)
		}
		return nil
	})
}

// commaSeparated reads one or more expressions up to closer, and calls before ahead of each.
func (p *parser) commaSeparated(closer string, before func()) []node {
	var nodes []node
	for more := true; more; more = p.skip(",") {
		before()
		nodes = append(nodes, p.expression(0))
	}
	p.expect(closer)
	return nodes
}

func (p *parser) multiList() node {
	parts := p.commaSeparated("]", func() {})
	return func(v value.Value) value.Value {
		if v == nil {
			return nil
		}
		return p.Made(value.NewList(applyAll(parts, v)...))
	}
}

func (p *parser) multiHash() node {
	var keys []value.Value
	parts := p.commaSeparated("}", func() {
		if keys = append(keys, p.tokens[0].value); !p.skip(quotedName) {
			p.expect(name)
		}
		p.expect(":")
	})
	return func(v value.Value) value.Value {
		if v == nil {
			return nil
		}
		d := value.NewDict()
		for i, part := range parts {
			p.Store(d, keys[i], part(v))
		}
		return d
	}
}
