package py

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"brine/internal/value"
)

// Args are the arguments of a call. Named may be nil, and the callee may change
// it. Positional may be shared with other renders.
type Args struct {
	Positional []Value
	Named      *value.Dict
}

// Callable is a value that a template can call.
type Callable interface {
	Value
	Call(m *Machine, args Args) Value
}

// Call calls function.
func (m *Machine) Call(function Value, args Args) Value {
	callable, ok := m.Defined(function).(Callable)
	if !ok {
		Raise("'%s' object is not callable", value.TypeName(function))
	}
	return callable.Call(m, args)
}

// Builtin is a filter, test, method or global that is written in Go.
type Builtin struct {
	name     string
	params   []string
	defaults []Value // of the last params
	// What is left of the arguments is kept, not refused.
	variadic, keywords bool
	// The result already exists, or has been charged for.
	free bool
	run  func(Call) Value
}

// Table holds builtins by name.
type Table map[string]*Builtin

// Def adds a builtin under each of the space-separated names. The signature is
// as in Python, with no spaces in defaults: "a, b=1, c=':', *, **". A default
// of ? tells an argument that is left out from None.
func (t Table) Def(names, signature string, run func(Call) Value) {
	t.def(names, signature, false, run)
}

// DefFree is Def for a builtin whose result is not new, and so costs no memory.
func (t Table) DefFree(names, signature string, run func(Call) Value) {
	t.def(names, signature, true, run)
}

func (t Table) def(names, signature string, free bool, run func(Call) Value) {
	model := Builtin{run: run, free: free}
	for param := range strings.FieldsSeq(signature) {
		name, fallback, optional := strings.Cut(strings.TrimSuffix(param, ","), "=")
		switch name {
		case "*":
			model.variadic = true
		case "**":
			model.keywords = true
		default:
			model.params = append(model.params, name)
		}
		if optional {
			model.defaults = append(model.defaults, literal(fallback))
		}
	}
	for name := range strings.FieldsSeq(names) {
		named := model
		named.name = name
		t[name] = &named
	}
}

type omitted struct{}

func (omitted) TypeName() string { return "NoneType" }

func literal(text string) Value {
	switch text {
	case "?":
		return omitted{}
	case "None":
		return nil
	case "True", "False":
		return value.Bool(text == "True")
	}
	if n, err := strconv.Atoi(text); err == nil {
		return value.Int(n)
	}
	return value.Str(strings.Trim(text, "'"))
}

// Invoke runs b on self: a filter's subject or a method's owner.
func (b *Builtin) Invoke(m *Machine, self Value, args Args) Value {
	call := Call{Machine: m, Name: b.name, Self: self, Args: args.Positional}
	switch given := len(args.Positional); {
	case args.Named == nil && given == len(b.params):
	case args.Named == nil && given == 0 && len(b.defaults) == len(b.params):
		call.Args = b.defaults
	default:
		b.bind(&call, args)
	}
	if b.free {
		return b.run(call)
	}
	return m.Made(b.run(call))
}

func (b *Builtin) bind(call *Call, args Args) {
	given := min(len(args.Positional), len(b.params))
	if call.Rest = args.Positional[given:]; len(call.Rest) > 0 && !b.variadic {
		Raise("%s() takes at most %d arguments (%d given)", b.name, len(b.params), len(args.Positional))
	}
	for key, v := range args.Named.All() {
		switch i := slices.Index(b.params, value.Text(key)); {
		case i >= 0 && i < given:
			Raise("%s() got multiple values for argument '%s'", b.name, key)
		case i >= 0:
		case !b.keywords:
			Raise("%s() got an unexpected keyword argument '%s'", b.name, key)
		case call.Named == nil:
			call.Named = value.NewDict().SetKey(key, v)
		default:
			call.Named.SetKey(key, v)
		}
	}
	call.Args = make([]Value, len(b.params))
	copy(call.Args, args.Positional)
	required := len(b.params) - len(b.defaults)
	for i := given; i < len(b.params); i++ {
		v, found := args.Named.Lookup(b.params[i])
		if !found && i < required {
			Raise("%s() missing required argument: '%s'", b.name, b.params[i])
		}
		if !found {
			v = b.defaults[i-required]
		}
		call.Args[i] = v
	}
}

// Method is a Builtin as a value, with the Self that it will run on.
type Method struct {
	Builtin *Builtin
	Self    Value
}

func (*Method) TypeName() string { return "builtin_function_or_method" }

func (f *Method) String() string {
	if f.Self == nil {
		return "<function " + f.Builtin.name + ">"
	}
	return "<built-in method " + f.Builtin.name + " of " + f.Self.TypeName() + " object>"
}

// Call implements Callable.
func (f *Method) Call(m *Machine, args Args) Value { return f.Builtin.Invoke(m, f.Self, args) }

// Func is a function that takes its arguments as they come.
type Func func(m *Machine, args Args) Value

func (Func) TypeName() string { return "function" }

// Call implements Callable.
func (f Func) Call(m *Machine, args Args) Value { return f(m, args) }

// Call is one call of a Builtin. Args follows its signature; Rest and Named hold what * and ** took.
type Call struct {
	*Machine
	Name  string
	Self  Value
	Args  []Value
	Rest  []Value
	Named *value.Dict
}

// Given reports whether the argument with the default ? was passed.
func (c Call) Given(i int) bool {
	_, missing := c.Args[i].(omitted)
	return !missing
}

// Bool is the truth of an argument.
func (c Call) Bool(i int) bool { return c.Truth(c.Args[i]) }

// Int is an argument that must be an integer.
func (c Call) Int(i int) int { return c.Index(c.Args[i]) }

// Str is an argument that must be text.
func (c Call) Str(i int) string { return c.NeedText(c.Args[i]) }

// SelfText is the subject, which must be text.
func (c Call) SelfText() string { return c.NeedText(c.Self) }

// NeedText returns v, which must be text, or bytes if the subject is.
func (c Call) NeedText(v Value) string {
	if raw, ok := v.(value.Bytes); ok && value.TypeName(c.Self) == "bytes" {
		return string(raw)
	}
	text, ok := AsText(c.Defined(v))
	if !ok {
		Raise("%s() expected str, not %s", c.Name, value.TypeName(v))
	}
	return text
}

// NeedDict returns v, which must be a map.
func (c Call) NeedDict(v Value) *value.Dict {
	d, ok := c.Defined(v).(*value.Dict)
	if !ok {
		Raise("%s() expected dict, not %s", c.Name, value.TypeName(v))
	}
	return d
}

// Index returns v, which must be an integer. A huge one is clamped, with room to negate it.
func (m *Machine) Index(v Value) int {
	switch n := promote(m.Defined(v)).(type) {
	case value.Int:
		return int(max(n, -math.MaxInt))
	case value.BigInt:
		return n.Sign() * math.MaxInt
	}
	panic(Errorf("'%s' object cannot be interpreted as an integer", value.TypeName(v)))
}
