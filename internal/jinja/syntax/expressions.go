package syntax

import (
	"strings"

	"brine/internal/value"
)

// tuple reads items separated by commas. One item with no comma is itself.
func (p *parser) tuple(item func() Expr, bracketed bool) Expr {
	var items []Expr
	for {
		if t := p.peek(); t.kind == variableEnd || t.kind == blockEnd || t.is(")") {
			if len(items) == 0 && !bracketed {
				fail(t.line, "Expected an expression, got '%s'", t)
			}
			break
		}
		items = append(items, item())
		if !p.skip(",") {
			if len(items) == 1 {
				return items[0]
			}
			break
		}
	}
	return &Tuple{Items: items}
}

func (p *parser) expression() Expr {
	p.descend()
	defer p.ascend()
	filters, tests := len(p.tree.Filters), len(p.tree.Tests)
	result := p.or()
	for p.skip("if") {
		cond := &Cond{Then: result, Test: p.or()}
		if p.skip("else") {
			cond.Else = p.expression()
		}
		markConditional(p.tree.Filters[filters:])
		markConditional(p.tree.Tests[tests:])
		filters, tests = len(p.tree.Filters), len(p.tree.Tests)
		result = cond
	}
	return result
}

func markConditional(uses []Use) {
	for i := range uses {
		uses[i].Conditional = true
	}
}

// binary reads operands joined by ops. In Jinja even ** groups to the left.
func (p *parser) binary(operand func() Expr, ops ...string) Expr {
	left := operand()
	for p.peek().is(ops...) {
		op := p.next().text
		left = &Binary{Op: op, Left: left, Right: operand()}
	}
	return left
}

func (p *parser) or() Expr      { return p.binary(p.and, "or") }
func (p *parser) and() Expr     { return p.binary(p.not, "and") }
func (p *parser) sum() Expr     { return p.binary(p.concat, "+", "-") }
func (p *parser) product() Expr { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() Expr   { return p.binary(p.filtered, "**") }

func (p *parser) not() Expr {
	if !p.skip("not") {
		return p.compare()
	}
	p.descend()
	defer p.ascend()
	return &Unary{Op: "not", Of: p.not()}
}

func (p *parser) compare() Expr {
	first := p.sum()
	var chain *Compare
	for {
		op := p.peek().text
		switch {
		case p.peek().is("==", "!=", "<", "<=", ">", ">=", "in"):
		case p.peek().is("not") && p.second().is("in"):
			p.next()
			op = "not in"
		case chain == nil:
			return first
		default:
			return chain
		}
		p.next()
		if chain == nil {
			chain = &Compare{Operands: []Expr{first}}
		}
		chain.Ops, chain.Operands = append(chain.Ops, op), append(chain.Operands, p.sum())
	}
}

func (p *parser) concat() Expr {
	first := p.product()
	if !p.peek().is("~") {
		return first
	}
	joined := &Concat{Parts: []Expr{first}}
	for p.skip("~") {
		joined.Parts = append(joined.Parts, p.product())
	}
	return joined
}

func (p *parser) filtered() Expr {
	result := p.unary()
	for {
		switch {
		case p.skip("|"):
			result = p.filter(result)
		case p.skip("is"):
			result = p.test(result)
		case p.peek().is("("):
			result = &Call{Func: result, Args: p.arguments()}
		default:
			return result
		}
	}
}

func (p *parser) unary() Expr {
	if !p.peek().is("-", "+") {
		return p.postfix(p.primary())
	}
	p.descend()
	defer p.ascend()
	op := p.next().text
	return &Unary{Op: op, Of: p.unary()}
}

func (p *parser) primary() Expr {
	t := p.next()
	switch {
	case t.kind == name:
		return p.variable(t.text)
	case t.kind == number:
		return &Const{Value: t.value}
	case t.kind == quoted:
		parts := []string{t.text}
		for p.peek().kind == quoted {
			parts = append(parts, p.next().text)
		}
		return &Const{Value: value.Str(strings.Join(parts, ""))}
	case t.is("("):
		inner := p.tuple(p.expression, true)
		p.expect(")")
		return inner
	case t.is("["):
		list := &List{}
		p.bracketed("]", func() { list.Items = append(list.Items, p.expression()) })
		return list
	case t.is("{"):
		dict := &Dict{}
		p.bracketed("}", func() {
			dict.Keys = append(dict.Keys, p.expression())
			p.expect(":")
			dict.Values = append(dict.Values, p.expression())
		})
		return dict
	}
	fail(t.line, "unexpected '%s'", t)
	return nil
}

// bracketed calls item for each element up to closer. A last comma is allowed.
func (p *parser) bracketed(closer string, item func()) {
	for !p.skip(closer) {
		item()
		if !p.peek().is(closer) {
			p.expect(",")
		}
	}
}

func (p *parser) variable(word string) Expr {
	switch word {
	case "true", "True":
		return &Const{Value: value.Bool(true)}
	case "false", "False":
		return &Const{Value: value.Bool(false)}
	case "none", "None":
		return &Const{}
	case "loop":
		p.mentions.loop++
	case "caller":
		p.mentions.caller++
	case "varargs":
		p.mentions.varargs++
	case "kwargs":
		p.mentions.kwargs++
	}
	return &Name{Name: word}
}

func (p *parser) postfix(of Expr) Expr {
	for {
		switch {
		case p.skip("."):
			of = p.dotted(of)
		case p.skip("["):
			of = p.subscript(of)
			p.expect("]")
		case p.peek().is("("):
			of = &Call{Func: of, Args: p.arguments()}
		default:
			return of
		}
	}
}

func (p *parser) dotted(of Expr) Expr {
	t := p.next()
	if t.kind == name {
		return &Attr{Of: of, Name: t.text}
	}
	if _, ok := t.value.(value.Int); !ok {
		fail(t.line, "expected name or number")
	}
	return &Item{Of: of, Key: &Const{Value: t.value}}
}

func (p *parser) subscript(of Expr) Expr {
	bound := func() Expr {
		if p.peek().is(":", "]") {
			return nil
		}
		return p.expression()
	}
	key := bound()
	if p.skip(":") {
		slice := &Slice{Of: of, Start: key, Stop: bound()}
		if p.skip(":") {
			slice.Step = bound()
		}
		return slice
	}
	if key == nil {
		key = &Tuple{}
	} else if p.peek().is(",") {
		keys := &Tuple{Items: []Expr{key}}
		for p.skip(",") {
			keys.Items = append(keys.Items, p.expression())
		}
		key = keys
	}
	return &Item{Of: of, Key: key}
}

func (p *parser) arguments() Args {
	var args Args
	line := p.next().line
	require := func(ok bool) {
		if !ok || args.StarStar != nil {
			fail(line, "invalid syntax for function call expression")
		}
	}
	p.bracketed(")", func() {
		switch {
		case p.skip("*"):
			require(args.Star == nil)
			args.Star = p.expression()
		case p.skip("**"):
			require(true)
			args.StarStar = p.expression()
		case p.peek().kind == name && p.second().is("="):
			require(true)
			args.Names = append(args.Names, p.name())
			p.next()
			args.Named = append(args.Named, p.expression())
		default:
			require(args.Star == nil && args.Names == nil)
			args.Positional = append(args.Positional, p.expression())
		}
	})
	args.Constants = constants(args.Positional)
	return args
}

func constants(exprs []Expr) []value.Value {
	values := make([]value.Value, len(exprs))
	for i, e := range exprs {
		literal, ok := e.(*Const)
		if !ok {
			return nil
		}
		values[i] = literal.Value
	}
	return values
}

// use reads the name of a filter or test, and notes it in uses.
func (p *parser) use(uses *[]Use) string {
	line, parts := p.peek().line, []string{p.name()}
	for p.skip(".") {
		parts = append(parts, p.name())
	}
	used := strings.Join(parts, ".")
	*uses = append(*uses, Use{Name: used, Line: line, Conditional: p.position.conditional})
	return used
}

func (p *parser) filters(of Expr) Expr {
	for p.skip("|") {
		of = p.filter(of)
	}
	return of
}

func (p *parser) filter(of Expr) Expr {
	filter := &Filter{Of: of, Name: p.use(&p.tree.Filters)}
	if p.peek().is("(") {
		filter.Args = p.arguments()
	}
	return filter
}

func (p *parser) test(of Expr) Expr {
	negated := p.skip("not")
	test := &Test{Of: of, Name: p.use(&p.tree.Tests)}
	switch t := p.peek(); {
	case t.is("("):
		test.Args = p.arguments()
	case t.is("is"):
		fail(t.line, "You cannot chain multiple tests with is")
	case t.is("else", "or", "and"):
	case t.kind == name || t.kind == quoted || t.kind == number || t.is("[", "{"):
		test.Args.Positional = []Expr{p.postfix(p.primary())}
	}
	if negated {
		return &Unary{Op: "not", Of: test}
	}
	return test
}
