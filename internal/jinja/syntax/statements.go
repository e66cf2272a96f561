package syntax

import (
	"slices"
	"strings"
)

func (p *parser) statement(opening token, ends []string) Stmt {
	tag := p.next()
	if tag.kind != name {
		fail(tag.line, "tag name expected")
	}
	line := at(tag.line)
	switch tag.text {
	case "if":
		return p.ifTag(tag)
	case "for":
		return p.forTag(tag)
	case "break", "continue":
		return p.loopControl(tag)
	case "set":
		return p.setTag(tag)
	case "do":
		return &Do{line, p.tuple(p.expression, false)}
	case "print":
		return p.printTag(tag)
	case "with":
		return p.withTag(tag)
	case "autoescape":
		return &Autoescape{line, p.expression(), p.scopedBody(tag, "endautoescape")}
	case "macro":
		macro := &Macro{at: line, Name: p.variableName()}
		p.signature(macro)
		return p.macroBody(tag, macro)
	case "call":
		return p.callTag(tag)
	case "filter":
		captured := &Capture{}
		filtered := p.filters(p.filter(captured))
		captured.Body = p.scopedBody(tag, "endfilter")
		return &FilterBlock{line, filtered}
	case "block":
		return p.blockTag(tag)
	case "extends":
		if p.position.inScope {
			fail(tag.line, "cannot use extend from a non top-level scope")
		}
		return &Extends{line, p.expression()}
	case "include":
		return p.includeTag(tag)
	case "import", "import_yaml", "import_json", "import_text":
		return p.importTag(tag)
	case "from":
		return p.fromTag(tag)
	case "load_yaml", "load_json", "load_text":
		p.expect("as")
		return &Set{line, p.target(false), &Filter{Name: tag.text, Of: &Capture{Body: p.detachedBody(tag, "endload")}}}
	case "profile":
		p.expect("as")
		label := &Do{line, p.expression()}
		body, _ := p.body(tag, p.position, "endprofile")
		return &Group{line, append([]Stmt{label}, body...)}
	}
	fail(tag.line, "Encountered unknown tag '%s'.%s", tag.text, stillOpen(opening, ends))
	return nil
}

func (p *parser) ifTag(tag token) Stmt {
	outside := p.position
	p.position.conditional = true
	first := &If{at: at(tag.line)}
	for branch := first; ; {
		var end string
		branch.Test = p.tuple(p.or, false)
		branch.Then, end = p.body(tag, p.position, "elif", "else", "endif")
		if end == "else" {
			branch.Else, _ = p.body(tag, p.position, "endif")
		}
		if end != "elif" {
			p.position = outside
			return first
		}
		next := &If{at: at(p.peek().line)}
		branch.Else, branch = []Stmt{next}, next
	}
}

func (p *parser) forTag(tag token) Stmt {
	loop := &For{at: at(tag.line), Target: p.target(false)}
	p.expect("in")
	loop.Over = p.tuple(p.or, false)
	if p.skip("if") {
		loop.Where = p.expression()
	}
	loop.Recursive = p.skip("recursive")
	before := p.mentions.loop
	var end string
	loop.Body, end = p.body(tag, position{inScope: true, inLoop: true}, "endfor", "else")
	loop.UsesLoop = p.mentions.loop > before
	if end == "else" {
		loop.Else = p.scopedBody(tag, "endfor")
	}
	return loop
}

func (p *parser) loopControl(tag token) Stmt {
	if !p.position.inLoop {
		fail(tag.line, "'%s' outside loop", tag.text)
	}
	if tag.text == "break" {
		return &Break{at(tag.line)}
	}
	return &Continue{at(tag.line)}
}

func (p *parser) setTag(tag token) Stmt {
	set := &Set{at: at(tag.line), Target: p.target(true)}
	if p.skip("=") {
		set.Value = p.tuple(p.expression, false)
		return set
	}
	captured := &Capture{}
	set.Value = p.filters(captured)
	captured.Body = p.scopedBody(tag, "endset")
	return set
}

// commaSeparated calls item for each element up to the end of the tag.
func (p *parser) commaSeparated(item func()) {
	for first := true; p.peek().kind != blockEnd; first = false {
		if !first {
			p.expect(",")
		}
		item()
	}
}

func (p *parser) printTag(tag token) Stmt {
	group := &Group{at: at(tag.line)}
	p.commaSeparated(func() { group.Body = append(group.Body, &Print{group.at, p.expression()}) })
	return group
}

func (p *parser) withTag(tag token) Stmt {
	with := &With{at: at(tag.line)}
	p.commaSeparated(func() {
		with.Targets = append(with.Targets, p.target(false))
		p.expect("=")
		with.Values = append(with.Values, p.expression())
	})
	with.Body = p.scopedBody(tag, "endwith")
	return with
}

// target reads the left side of an assignment.
func (p *parser) target(namespaces bool) Expr {
	line, before := p.peek().line, p.mentions
	target := p.tuple(func() Expr {
		if namespaces && p.peek().kind == name && p.second().is(".") {
			owner := &Name{Name: p.name()}
			p.next()
			return &Attr{Of: owner, Name: p.name()}
		}
		return p.primary()
	}, false)
	if _, isAttr := target.(*Attr); !isAttr && p.mentions.loop > before.loop && p.position.inLoop {
		fail(line, "Can't assign to special loop variable in for-loop target")
	}
	p.mentions = before
	if !assignable(target) {
		fail(line, "can't assign to something that is not a name")
	}
	return target
}

func assignable(target Expr) bool {
	switch target := target.(type) {
	case *Name, *Attr:
		return true
	case *Tuple:
		return !slices.ContainsFunc(target.Items, func(item Expr) bool { return !assignable(item) })
	}
	return false
}

func (p *parser) variableName() string {
	if t := p.peek(); t.is("true", "false", "none", "True", "False", "None") {
		fail(t.line, "can't assign to '%s'", t)
	}
	return p.name()
}

// maxParams is far more than any macro has, and keeps the search for a repeated name short.
const maxParams = 1000

func (p *parser) signature(macro *Macro) {
	p.expect("(")
	optional := false
	for !p.skip(")") {
		if len(macro.Params) > 0 {
			p.expect(",")
		}
		line, param := p.peek().line, p.variableName()
		var fallback Expr
		if p.skip("=") {
			fallback, optional = p.expression(), true
		}
		switch {
		case optional && fallback == nil:
			fail(line, "non-default argument follows default argument")
		case slices.Contains(macro.Params, param):
			fail(line, "duplicate argument '%s' in macro definition", param)
		case len(macro.Params) == maxParams:
			fail(line, "a macro has more than %d parameters", maxParams)
		}
		macro.Params, macro.Defaults = append(macro.Params, param), append(macro.Defaults, fallback)
	}
}

func (p *parser) macroBody(tag token, macro *Macro) *Macro {
	before := p.mentions
	macro.Body = p.detachedBody(tag, "end"+tag.text)
	macro.UsesCaller = p.mentions.caller > before.caller && !slices.Contains(macro.Params, "caller")
	macro.UsesVarargs = p.mentions.varargs > before.varargs && !slices.Contains(macro.Params, "varargs")
	macro.UsesKwargs = p.mentions.kwargs > before.kwargs && !slices.Contains(macro.Params, "kwargs")
	return macro
}

func (p *parser) callTag(tag token) Stmt {
	caller := &Macro{at: at(tag.line), Name: "caller"}
	if p.peek().is("(") {
		p.signature(caller)
	}
	call, ok := p.expression().(*Call)
	if !ok {
		fail(tag.line, "expected call")
	}
	return &CallBlock{caller.at, call, p.macroBody(tag, caller)}
}

func (p *parser) blockTag(tag token) Stmt {
	block := &Block{at: at(tag.line), Name: p.name()}
	block.Scoped, block.Required = p.skip("scoped"), p.skip("required")
	if block.Scoped {
		// Whatever overrides the block may read loop.
		p.mentions.loop++
	}
	if p.tree.Blocks[block.Name] != nil {
		fail(tag.line, "block '%s' defined twice", block.Name)
	}
	p.tree.Blocks[block.Name] = block
	block.Body = p.detachedBody(tag, "endblock")
	p.skip(block.Name)
	for _, s := range block.Body {
		if text, ok := s.(*Text); block.Required && (!ok || trimSpace(text.Text) != "") {
			fail(tag.line, "Required blocks can only contain comments or whitespace")
		}
	}
	return block
}

// context reads "with context" or "without context" into with, if either is next.
func (p *parser) context(with *bool) bool {
	if !p.peek().is("with", "without") || !p.second().is("context") {
		return false
	}
	*with = p.next().text == "with"
	p.next()
	return true
}

func (p *parser) includeTag(tag token) Stmt {
	include := &Include{at: at(tag.line), Template: p.expression(), WithContext: true}
	if p.skip("ignore") {
		p.expect("missing")
		include.IgnoreMissing = true
	}
	p.context(&include.WithContext)
	return include
}

func (p *parser) importTag(tag token) Stmt {
	imported := &Import{at: at(tag.line), Template: p.expression()}
	if format, ok := strings.CutPrefix(tag.text, "import_"); ok {
		imported.Filter = "load_" + format
	}
	p.expect("as")
	imported.As = p.variableName()
	p.context(&imported.WithContext)
	return imported
}

func (p *parser) fromTag(tag token) Stmt {
	from := &FromImport{at: at(tag.line), Template: p.expression()}
	p.expect("import")
	for !p.context(&from.WithContext) {
		imported := p.variableName()
		if strings.HasPrefix(imported, "_") {
			fail(tag.line, "names starting with an underline can not be imported")
		}
		alias := imported
		if p.skip("as") {
			alias = p.variableName()
		}
		from.Names, from.Aliases = append(from.Names, imported), append(from.Aliases, alias)
		if p.context(&from.WithContext) || !p.skip(",") {
			break
		}
	}
	return from
}
