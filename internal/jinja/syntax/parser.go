package syntax

import (
	"slices"
	"strings"
)

// Limits on one template.
const (
	MaxSource  = 32 << 20
	MaxTokens  = 1 << 20
	MaxNesting = 400
)

// mentions counts reads of the names that exist only where they are used.
type mentions struct{ loop, caller, varargs, kwargs int }

// position is what the tags around a statement allow.
type position struct {
	inLoop      bool
	inScope     bool
	conditional bool
}

type parser struct {
	tokens   []token
	tree     *Tree
	depth    int
	mentions mentions
	position position
}

// Parse reads a template. Its error is an *Error.
func Parse(source string, options Options) (tree *Tree, err error) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case *Error:
			tree, err = nil, fault
		default:
			panic(fault)
		}
	}()
	if len(source) > MaxSource {
		fail(1, "the template is larger than %d MiB", MaxSource>>20)
	}
	p := &parser{tokens: lex(source, options)}
	p.tree = &Tree{Blocks: map[string]*Block{}, Tokens: len(p.tokens)}
	p.tree.Body, _ = p.statements(token{})
	return p.tree, nil
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) second() token { return p.tokens[min(1, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != endOfFile {
		p.tokens = p.tokens[1:]
	}
	return t
}

// is reports whether t is one of the given keywords or operators.
func (t token) is(words ...string) bool {
	return (t.kind == name || t.kind == operator) && slices.Contains(words, t.text)
}

func (t token) String() string {
	switch t.kind {
	case endOfFile:
		return "end of template"
	case blockEnd:
		return "end of statement block"
	case variableEnd:
		return "end of print statement"
	case quoted:
		return "string"
	}
	return t.text
}

func (p *parser) skip(word string) bool {
	found := p.peek().is(word)
	if found {
		p.next()
	}
	return found
}

func (p *parser) unexpected(wanted string) {
	t := p.peek()
	if t.kind == endOfFile {
		fail(t.line, "unexpected end of template, expected '%s'.", wanted)
	}
	fail(t.line, "expected token '%s', got '%s'", wanted, t)
}

func (p *parser) expect(word string) {
	if !p.skip(word) {
		p.unexpected(word)
	}
}

func (p *parser) expectEnd(k kind) {
	if p.peek().kind != k {
		p.unexpected(token{kind: k}.String())
	}
	p.next()
}

func (p *parser) name() string {
	if p.peek().kind != name {
		p.unexpected("name")
	}
	return p.next().text
}

func (p *parser) descend() {
	if p.depth++; p.depth > MaxNesting {
		fail(p.peek().line, "the template is nested more than %d levels deep", MaxNesting)
	}
}

func (p *parser) ascend() { p.depth-- }

// statements reads up to one of the end tags, and returns which it was. With
// none, it reads to the end of the template.
func (p *parser) statements(opening token, ends ...string) ([]Stmt, string) {
	p.descend()
	defer p.ascend()
	var body []Stmt
	for {
		switch t := p.next(); t.kind {
		case data:
			body = append(body, &Text{at(t.line), t.text})
		case variableStart:
			body = append(body, &Print{at(p.peek().line), p.tuple(p.expression, false)})
			p.expectEnd(variableEnd)
		case blockStart:
			if p.peek().is(ends...) {
				return body, p.next().text
			}
			body = append(body, p.statement(opening, ends))
			p.expectEnd(blockEnd)
		default:
			if len(ends) > 0 {
				fail(opening.line, "Unexpected end of template.%s", stillOpen(opening, ends))
			}
			return body, ""
		}
	}
}

func stillOpen(opening token, ends []string) string {
	if len(ends) == 0 {
		return ""
	}
	return " The '" + opening.text + "' block is still open and needs '" + strings.Join(ends, "' or '") + "'."
}

// body reads the end of the opening tag and the statements after it.
func (p *parser) body(opening token, inside position, ends ...string) ([]Stmt, string) {
	p.skip(":")
	p.expectEnd(blockEnd)
	outside := p.position
	p.position = inside
	body, end := p.statements(opening, ends...)
	p.position = outside
	return body, end
}

// scopedBody reads a body that has variables of its own.
func (p *parser) scopedBody(opening token, end string) []Stmt {
	body, _ := p.body(opening, position{inScope: true, inLoop: p.position.inLoop}, end)
	return body
}

// detachedBody reads a body that break and continue cannot leave.
func (p *parser) detachedBody(opening token, end string) []Stmt {
	body, _ := p.body(opening, position{inScope: true}, end)
	return body
}
