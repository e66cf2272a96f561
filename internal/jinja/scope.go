package jinja

import (
	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

// scope holds the variables of a template's top level, or of a loop, macro or block.
type scope struct {
	variables []variable
	parent    *scope
	instance  *instance
	firstFew  [3]variable // spares most scopes a second allocation
}

type variable struct {
	name  string
	value value.Value
	// What a template imports, it does not offer to others.
	imported bool
}

func (s *scope) child() *scope {
	inner := &scope{parent: s, instance: s.instance}
	inner.variables = inner.firstFew[:0]
	return inner
}

func (s *scope) find(name string) *variable {
	for i := range s.variables {
		if s.variables[i].name == name {
			return &s.variables[i]
		}
	}
	return nil
}

func (s *scope) set(name string, v value.Value) { s.define(variable{name: name, value: v}) }

func (s *scope) define(v variable) {
	if old := s.find(v.name); old != nil {
		*old = v
	} else {
		s.variables = append(s.variables, v)
	}
}

// snapshot returns the variables in sight from s, as they are now.
func (r *render) snapshot(s *scope) *scope {
	frozen := &scope{}
	for ; s != nil; s = s.parent {
		// find takes the first of a name, which is the innermost.
		frozen.variables = append(frozen.variables, s.variables...)
	}
	r.Charge(3 * py.ItemBytes * len(frozen.variables))
	return frozen
}

func (r *render) lookup(name string, s *scope) value.Value {
	for inner := s; inner != nil; inner = inner.parent {
		if found := inner.find(name); found != nil {
			return found.value
		}
	}
	if v, ok := r.env.Globals.Lookup(name); ok {
		return v
	}
	switch name {
	case "salt":
		return salt{r}
	case "self":
		return &blockSet{r, s.instance}
	case "ifelse":
		return py.Func(r.ifElse)
	case "show_full_context":
		return py.Func(func(*py.Machine, py.Args) value.Value { return r.fullContext(s) })
	}
	if global := r.library.Globals[name]; global != nil {
		return &py.Method{Builtin: global}
	}
	return &py.Undefined{Name: value.Str(name), Lenient: r.Lenient}
}

// fullContext lists the globals and top-level variables. What is not data shows as its repr.
func (r *render) fullContext(s *scope) value.Value {
	all := r.env.Globals.Copy()
	for _, v := range s.instance.top.variables {
		if all.Set(v.name, v.value); r.Inspect(v.value).Foreign {
			all.SetStr(v.name, r.Repr(v.value))
		}
	}
	return value.Clone(r.Adopt(all))
}

func (r *render) assign(target syntax.Expr, v value.Value, s *scope) {
	switch target := target.(type) {
	case *syntax.Name:
		s.set(target.Name, v)
	case *syntax.Tuple:
		for i, item := range r.Unpack(v, len(target.Items)) {
			r.assign(target.Items[i], item, s)
		}
	case *syntax.Attr:
		namespace, ok := r.eval(target.Of, s).(*py.Namespace)
		if !ok {
			panic(py.Syntax.Errorf("cannot assign attribute on non-namespace object"))
		}
		namespace.Attrs.Set(target.Name, v)
	}
}
