package acl

import (
	"fmt"
	"strings"

	"brine/internal/pyre"
	"brine/internal/value"
)

// ParseList reads a permission list. As in Salt, what cannot be read grants nothing and spoils
// nothing else; each such part is returned as a problem, for the caller to show.
func ParseList(written value.Value) (list List, problems []error) {
	var p parser
	list = p.list(written)
	return list, p.problems
}

type parser struct{ problems []error }

func (p *parser) problem(format string, args ...any) {
	p.problems = append(p.problems, fmt.Errorf(format+", so it grants nothing", args...))
}

// items takes one item for a list of one.
func items(v value.Value) []value.Value {
	if list, isList := value.AsItems(v); isList || v == nil {
		return list
	}
	return []value.Value{v}
}

func (p *parser) list(written value.Value) (list List) {
	for _, item := range items(written) {
		text, isText := value.AsString(item)
		switch {
		case strings.HasPrefix(text, "@"):
			list = append(list, Entry{written: item, scope: text, rules: []rule{{shapes: []shape{{}}}}})
		case isText:
			list = append(list, Entry{written: item, scope: everyMinion, rules: p.rules(item)})
		default:
			if scope, functions, ok := p.pair(item); ok {
				list = append(list, Entry{written: item, scope: scope, rules: p.rules(functions)})
			}
		}
	}
	return list
}

func (p *parser) pair(item value.Value) (string, value.Value, bool) {
	dict, _ := item.(*value.Dict)
	if dict.Len() != 1 {
		p.problem("%s is neither text nor a map with one key", value.Repr(item))
		return "", nil, false
	}
	key, content := dict.At(0)
	return value.Text(key), content, true
}

func (p *parser) rules(written value.Value) (rules []rule) {
	for _, item := range items(written) {
		name, ok := value.AsString(item)
		shapes := []shape{{}}
		if !ok {
			var arguments value.Value
			name, arguments, ok = p.pair(item)
			shapes = p.shapes(arguments)
		}
		if pattern, compiled := p.pattern(value.Str(name)); ok && compiled {
			rules = append(rules, rule{pattern, shapes})
		}
	}
	return rules
}

func (p *parser) shapes(written value.Value) (shapes []shape) {
	for _, item := range items(written) {
		if s, ok := p.shape(item); ok {
			shapes = append(shapes, s)
		}
	}
	return shapes
}

// shape refuses other keys than args and kwargs: Salt passes over them, so a slip of the pen allows any argument.
func (p *parser) shape(item value.Value) (shape, bool) {
	s := shape{kwargs: map[string]*pyre.Regexp{}}
	dict, isMap := item.(*value.Dict)
	others := dict.Copy()
	others.Delete("args")
	others.Delete("kwargs")
	if !isMap || others.Len() > 0 || dict.Get("kwargs") != nil && dict.Dict("kwargs") == nil {
		p.problem("%s is not of the form {args: [...], kwargs: {...}}", value.Repr(item))
		return s, false
	}
	for _, written := range items(dict.Get("args")) {
		pattern, ok := p.pattern(written)
		if !ok {
			return s, false
		}
		s.args = append(s.args, pattern)
	}
	for key, written := range dict.Dict("kwargs").All() {
		pattern, ok := p.pattern(written)
		if !ok {
			return s, false
		}
		s.kwargs[value.Text(key)] = pattern
	}
	return s, true
}

func (p *parser) pattern(written value.Value) (*pyre.Regexp, bool) {
	if written == nil {
		return nil, true
	}
	text, isText := value.AsString(written)
	if !isText {
		p.problem("the pattern %s is not in quotes", value.Repr(written))
		return nil, false
	}
	pattern, err := pyre.Compile(text, 0)
	if err != nil {
		p.problem("%s is not a regular expression", value.Repr(written))
	}
	return pattern, err == nil
}
