package jinja

import (
	"context"
	"slices"
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/lack"
	"brine/internal/value"
)

// salt is the variable that holds the execution functions.
type salt struct{ render *render }

func (salt) TypeName() string { return "AliasedLoader" }

func (s salt) has(name string) bool {
	return s.render.env.Functions != nil && s.render.env.Functions.Has(name)
}

func (s salt) Contains(m *py.Machine, item value.Value) bool { return s.has(m.Text(item)) }

// Attr serves salt['mod.fun'], the first half of salt.mod.fun, and salt.get.
func (s salt) Attr(m *py.Machine, name string) (value.Value, bool) {
	switch {
	case name == "get":
		return py.Func(s.get), true
	case name == "keys":
		// Its one use is: 'mod.fun' in salt.keys()
		return py.Func(func(*py.Machine, py.Args) value.Value { return s }), true
	case !strings.Contains(name, "."):
		return saltModule{s, name}, true
	case s.has(name):
		return saltFunction{s.render, name}, true
	}
	return &py.Undefined{Cause: lack.Errorf("'salt' has no attribute '%s': brine has no such function", name), Lenient: m.Lenient}, true
}

func (s salt) get(m *py.Machine, args py.Args) value.Value {
	given := append(slices.Clone(args.Positional), nil, nil)
	if name := m.Text(given[0]); s.has(name) {
		return saltFunction{s.render, name}
	}
	return given[1]
}

type saltModule struct {
	salt salt
	name string
}

func (saltModule) TypeName() string { return "LoadedMod" }

func (s saltModule) Attr(m *py.Machine, name string) (value.Value, bool) {
	return s.salt.Attr(m, s.name+"."+name)
}

type saltFunction struct {
	render *render
	name   string
}

func (saltFunction) TypeName() string { return "LoadedFunc" }

func (f saltFunction) Call(m *py.Machine, args py.Args) value.Value {
	if args.Named == nil {
		args.Named = value.NewDict()
	}
	args.Positional = slices.Clone(args.Positional)
	for i, v := range args.Positional {
		args.Positional[i] = f.export(v, i == 1)
	}
	for name, v := range args.Named.All() {
		args.Named.SetKey(name, f.export(v, name == value.Str("default")))
	}
	ctx := context.WithValue(m.Context, outerRenders{}, outerRenders{f.render.outer + 1, m.Allocated})
	result, err := f.render.env.Functions.Call(ctx, f.name, args.Positional, args.Named)
	if m.Step(); err != nil {
		panic(py.SaltFunction.Errorf("%s: %w", f.name, err))
	}
	return owned(m.Adopt(result), args)
}

// export readies an argument. Only the default of a lookup may be undefined,
// since it is handed back untouched or not at all.
func (f saltFunction) export(v value.Value, mayBeDefault bool) value.Value {
	if py.IsUndefined(v) && mayBeDefault && strings.HasSuffix(f.name, ".get") {
		return v
	}
	return f.render.Export(f.render.Defined(v))
}

// owned copies a function's result, which may be part of a pillar that other
// compiles share. What came from the arguments stays as it is: formulas count
// on grains.filter_by and defaults.merge returning the very map they were given.
func owned(result value.Value, args py.Args) value.Value {
	if !holdsValues(result) {
		return result
	}
	given := containers{}
	given.keep(value.Tuple(args.Positional))
	given.keep(args.Named)
	return given.copyOf(result)
}

func holdsValues(v value.Value) bool {
	switch v.(type) {
	case *value.Dict, *value.List, value.Tuple:
		return true
	}
	return false
}

// containers is a set of lists and maps that a copy shares with its source.
type containers map[value.Value]bool

func (c containers) keep(v value.Value) {
	switch v.(type) {
	case *value.Dict, *value.List:
		if c[v] {
			return
		}
		c[v] = true
	}
	d, _ := v.(*value.Dict)
	for _, item := range d.All() {
		c.keep(item)
	}
	items, _ := value.AsItems(v)
	for _, item := range items {
		c.keep(item)
	}
}

func (c containers) copyOf(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Tuple:
		items := make(value.Tuple, len(v))
		for i, item := range v {
			items[i] = c.copyOf(item)
		}
		return items
	case *value.List:
		if !c[v] {
			return value.NewList(c.copyOf(value.Tuple(v.Items)).(value.Tuple)...)
		}
	case *value.Dict:
		if !c[v] {
			copied := v.Copy()
			for key, item := range v.All() {
				if holdsValues(item) {
					copied.SetKey(key, c.copyOf(item))
				}
			}
			return copied
		}
	}
	return v
}

// ifElse is Salt's ifelse: the value after the first target that matches this minion, or the last.
func (r *render) ifElse(m *py.Machine, args py.Args) value.Value {
	pairs := args.Positional
	if len(pairs)%2 == 0 {
		py.Raise("The ifelse function must have an odd number of arguments!")
	}
	matcher := "compound"
	if kind, ok := takeNamed(args, "tgt_type"); ok {
		matcher = m.Text(kind)
	}
	for name := range args.Named.All() {
		if name != value.Str("minion_id") {
			panic(py.Errorf("%w", lack.Errorf("ifelse() does not support the argument '%s'", name)))
		}
	}
	for ; len(pairs) > 1; pairs = pairs[2:] {
		matched := pairs[0]
		if _, decided := matched.(value.Bool); !decided {
			match := m.Attr(salt{r}, "match."+matcher)
			matched = m.Call(match, py.Args{Positional: []value.Value{pairs[0]}, Named: args.Named.Copy()})
		}
		if m.Truth(matched) {
			return pairs[1]
		}
	}
	return pairs[0]
}
