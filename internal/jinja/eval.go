package jinja

import (
	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

// eval returns the value of e, or None if there is no e.
func (r *render) eval(e syntax.Expr, s *scope) value.Value {
	r.Enter()
	v := r.evalNode(e, s)
	r.Leave()
	return v
}

func (r *render) evalNode(e syntax.Expr, s *scope) value.Value {
	switch e := e.(type) {
	case *syntax.Const:
		return e.Value
	case *syntax.Name:
		return r.lookup(e.Name, s)
	case *syntax.Attr:
		return r.Attr(r.eval(e.Of, s), e.Name)
	case *syntax.Item:
		return r.Item(r.eval(e.Of, s), r.eval(e.Key, s))
	case *syntax.Slice:
		return r.Slice(r.eval(e.Of, s), r.eval(e.Start, s), r.eval(e.Stop, s), r.eval(e.Step, s))
	case *syntax.List:
		return r.Made(value.NewList(r.evalAll(e.Items, s)...))
	case *syntax.Tuple:
		return r.Made(value.Tuple(r.evalAll(e.Items, s)))
	case *syntax.Dict:
		return r.evalDict(e, s)
	case *syntax.Unary:
		if e.Op == "not" {
			return value.Bool(!r.Truth(r.eval(e.Of, s)))
		}
		return r.Unary(e.Op, r.eval(e.Of, s))
	case *syntax.Binary:
		return r.evalBinary(e, s)
	case *syntax.Concat:
		return r.Concat(r.evalAll(e.Parts, s))
	case *syntax.Compare:
		return r.evalCompare(e, s)
	case *syntax.Cond:
		return r.evalCond(e, s)
	case *syntax.Call:
		return r.evalCall(e, s)
	case *syntax.Filter:
		subject := r.eval(e.Of, s)
		return r.library.Filter(e.Name).Invoke(r.Machine, subject, r.evalArgs(&e.Args, s))
	case *syntax.Test:
		subject := r.eval(e.Of, s)
		return r.library.Test(e.Name).Invoke(r.Machine, subject, r.evalArgs(&e.Args, s))
	case *syntax.Capture:
		start := len(r.out)
		r.pending = r.run(e.Body, s.child())
		return r.cut(start)
	}
	return nil
}

func (r *render) evalAll(exprs []syntax.Expr, s *scope) []value.Value {
	values := make([]value.Value, len(exprs))
	for i, e := range exprs {
		values[i] = r.eval(e, s)
	}
	return values
}

func (r *render) evalDict(e *syntax.Dict, s *scope) value.Value {
	d := value.NewDict()
	r.Made(d)
	for i, key := range e.Keys {
		r.Store(d, r.eval(key, s), r.eval(e.Values[i], s))
	}
	return d
}

func (r *render) evalBinary(e *syntax.Binary, s *scope) value.Value {
	left := r.eval(e.Left, s)
	if e.Op != "and" && e.Op != "or" {
		return r.Binary(e.Op, left, r.eval(e.Right, s))
	}
	if r.Truth(left) == (e.Op == "or") {
		return left
	}
	return r.eval(e.Right, s)
}

func (r *render) evalCompare(e *syntax.Compare, s *scope) value.Value {
	left := r.eval(e.Operands[0], s)
	for i, op := range e.Ops {
		right := r.eval(e.Operands[i+1], s)
		if !r.Compare(op, left, right) {
			return value.Bool(false)
		}
		left = right
	}
	return value.Bool(true)
}

func (r *render) evalCond(e *syntax.Cond, s *scope) value.Value {
	if r.Truth(r.eval(e.Test, s)) {
		return r.eval(e.Then, s)
	}
	if e.Else != nil {
		return r.eval(e.Else, s)
	}
	return &py.Undefined{ElseLine: r.here.Line, Lenient: true}
}

func (r *render) evalCall(e *syntax.Call, s *scope) value.Value {
	attr, ok := e.Func.(*syntax.Attr)
	if !ok {
		return r.Call(r.eval(e.Func, s), r.evalArgs(&e.Args, s))
	}
	owner := r.eval(attr.Of, s)
	if method := r.MethodOf(owner, attr.Name); method != nil {
		return method.Invoke(r.Machine, owner, r.evalArgs(&e.Args, s))
	}
	return r.Call(r.Attr(owner, attr.Name), r.evalArgs(&e.Args, s))
}

func (r *render) evalArgs(e *syntax.Args, s *scope) py.Args {
	args := py.Args{Positional: e.Constants}
	if e.Constants == nil {
		args.Positional = r.evalAll(e.Positional, s)
	}
	if e.Star != nil {
		args.Positional = append(args.Positional, r.Items(r.eval(e.Star, s))...)
	}
	for i, name := range e.Names {
		addNamed(&args, value.Str(name), r.eval(e.Named[i], s))
	}
	if e.StarStar != nil {
		more := r.Defined(r.eval(e.StarStar, s))
		d, ok := more.(*value.Dict)
		if !ok {
			py.Raise("argument after ** must be a mapping, not %s", value.TypeName(more))
		}
		r.Made(d)
		for name, v := range d.All() {
			addNamed(&args, name, v)
		}
	}
	return args
}

func addNamed(args *py.Args, name, v value.Value) {
	text, ok := name.(value.Str)
	if !ok {
		py.Raise("keywords must be strings")
	}
	if args.Named.Has(string(text)) {
		py.Raise("got multiple values for keyword argument '%s'", text)
	}
	if args.Named == nil {
		args.Named = value.NewDict()
	}
	args.Named.SetKey(name, v)
}
