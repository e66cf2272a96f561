package jinja

import (
	"slices"

	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

// macro is a macro, or the body of a call block, with the scope that it was defined in.
type macro struct {
	*syntax.Macro
	render     *render
	closure    *scope
	file       string
	autoescape bool
}

func (r *render) newMacro(node *syntax.Macro, s *scope) *macro {
	// It keeps its scope alive.
	r.Charge(4 * py.ItemBytes * (len(s.variables) + 1))
	return &macro{Macro: node, render: r, closure: s, file: r.here.File, autoescape: r.Autoescape}
}

func (*macro) TypeName() string { return "Macro" }

func (f *macro) String() string { return "<Macro '" + f.Name + "'>" }

func (f *macro) Attr(m *py.Machine, name string) (value.Value, bool) {
	switch name {
	case "name":
		return value.Str(f.Name), true
	case "arguments":
		return m.Made(value.Tuple(value.FromStrings(f.Params).Items)), true
	case "catch_kwargs":
		return value.Bool(f.UsesKwargs), true
	case "catch_varargs":
		return value.Bool(f.UsesVarargs), true
	case "caller":
		return value.Bool(f.UsesCaller), true
	}
	return nil, false
}

func (f *macro) Call(_ *py.Machine, args py.Args) value.Value {
	r, inner := f.render, f.closure.child()
	missing := f.bind(args, inner)
	start, outside := len(r.out), r.Autoescape
	r.push("called", f.file)
	r.here.Line, r.Autoescape = f.Line(), f.autoescape
	for _, i := range missing {
		if f.Defaults[i] != nil {
			inner.set(f.Params[i], r.eval(f.Defaults[i], inner))
		} else {
			inner.set(f.Params[i], r.Missing("parameter '%s' was not provided", f.Params[i]))
		}
	}
	r.run(f.Body, inner)
	r.pop()
	r.Autoescape = outside
	return r.cut(start)
}

// bind stores the arguments in inner, and returns the parameters that got none.
func (f *macro) bind(args py.Args, inner *scope) (missing []int) {
	for i, param := range f.Params {
		if i < len(args.Positional) {
			inner.set(param, args.Positional[i])
		} else if v, ok := takeNamed(args, param); ok {
			inner.set(param, v)
		} else {
			missing = append(missing, i)
		}
	}
	if f.UsesCaller {
		caller, ok := takeNamed(args, "caller")
		if !ok {
			caller = f.render.Missing("No caller defined")
		}
		inner.set("caller", caller)
	}
	if f.UsesKwargs {
		inner.set("kwargs", f.render.Made(args.Named.Copy()))
	} else if args.Named.Len() > 0 {
		py.Raise("macro '%s' takes no keyword argument '%s'", f.Name, args.Named.Keys()[0])
	}
	extra := args.Positional[min(len(f.Params), len(args.Positional)):]
	if f.UsesVarargs {
		inner.set("varargs", f.render.Made(value.Tuple(slices.Clone(extra))))
	} else if len(extra) > 0 {
		py.Raise("macro '%s' takes not more than %d argument(s)", f.Name, len(f.Params))
	}
	return missing
}

func takeNamed(args py.Args, name string) (value.Value, bool) {
	v, ok := args.Named.Lookup(name)
	return v, ok && args.Named.Delete(name)
}

func (r *render) runCallBlock(block *syntax.CallBlock, s *scope) {
	function, args := r.eval(block.Call.Func, s), r.evalArgs(&block.Call.Args, s)
	addNamed(&args, value.Str("caller"), r.newMacro(block.Caller, s))
	r.write(r.Text(r.Call(function, args)))
}
