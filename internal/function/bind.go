package function

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"brine/internal/value"
)

const publishedPrefix = "__pub_"

func (f *Function) paramNamed(name string) int {
	return slices.IndexFunc(f.Params, func(p Param) bool { return p.name == name && p.role < rest })
}

func (f *Function) has(wanted role) bool {
	return slices.ContainsFunc(f.Params, func(p Param) bool { return p.role == wanted })
}

// badArguments words a failure as Python does, starting with the function's short name.
func (f *Function) badArguments(format string, args ...any) error {
	short := f.Name[strings.LastIndexByte(f.Name, '.')+1:]
	return Errorf(BadArguments, "%s() "+format, append([]any{short}, args...)...)
}

// Bind checks arguments against the declaration. kwargs may be nil.
func (f *Function) Bind(args []value.Value, kwargs *value.Dict) (*Call, error) {
	call := &Call{function: f, args: make([]argument, len(f.Params)), Keywords: value.NewDict()}
	if err := f.bindKeywords(call, kwargs); err != nil {
		return nil, err
	}
	if err := f.bindPositional(call, args); err != nil {
		return nil, err
	}
	var missing []string
	for i, p := range f.Params {
		switch {
		case call.args[i].given:
			checked, err := f.check(p, call.args[i].value)
			if err != nil {
				return nil, err
			}
			call.args[i].value = checked
		case p.role == required:
			missing = append(missing, "'"+p.name+"'")
		default:
			call.args[i].value = value.Clone(p.fallback)
		}
	}
	if len(missing) > 0 {
		return nil, f.badArguments("missing %s: %s", counted(len(missing), "required positional argument"), listed(missing))
	}
	return call, nil
}

func (f *Function) bindKeywords(call *Call, kwargs *value.Dict) error {
	var unknown []string
	for key, arg := range kwargs.All() {
		name := value.Text(key)
		switch i := f.paramNamed(name); {
		case i >= 0:
			call.args[i] = argument{arg, true}
		case strings.HasPrefix(name, publishedPrefix):
		case f.has(keywords):
			call.Keywords.SetKey(key, arg)
		default:
			unknown = append(unknown, name+"="+value.Text(arg))
		}
	}
	if len(unknown) > 0 {
		return Lackf(Invalid, "The following keyword arguments are not valid: %s", strings.Join(unknown, ", "))
	}
	return nil
}

func (f *Function) bindPositional(call *Call, args []value.Value) error {
	most := slices.IndexFunc(f.Params, func(p Param) bool { return p.role >= rest })
	if most < 0 {
		most = len(f.Params)
	}
	for i, arg := range args[:min(most, len(args))] {
		if call.args[i].given {
			return f.badArguments("got multiple values for argument '%s'", f.Params[i].name)
		}
		call.args[i] = argument{arg, true}
	}
	if len(args) <= most {
		return nil
	}
	if f.has(rest) {
		call.Rest = args[most:]
		return nil
	}
	takes := counted(most, "positional argument")
	if least := slices.IndexFunc(f.Params[:most], func(p Param) bool { return p.role != required }); least >= 0 {
		takes = "from " + strconv.Itoa(least) + " to " + strconv.Itoa(most) + " positional arguments"
	}
	if len(args) == 1 {
		return f.badArguments("takes %s but 1 was given", takes)
	}
	return f.badArguments("takes %s but %d were given", takes, len(args))
}

func (f *Function) check(p Param, arg value.Value) (value.Value, error) {
	if p.role == lacking && arg != nil && !value.Equal(arg, p.fallback) {
		return nil, Lackf(Invalid, "brine does not support the argument '%s' of %s", p.name, f.Name)
	}
	if arg == nil && p.role != required {
		return nil, nil
	}
	converted, ok := convert(arg, p.kind)
	if !ok {
		return nil, f.badArguments("argument '%s' must be %s, not %s", p.name, p.kind, value.TypeName(arg))
	}
	return converted, nil
}

func convert(arg value.Value, kind Type) (value.Value, bool) {
	switch kind {
	case Text:
		switch arg.(type) {
		case value.Str, value.Bytes:
			return arg, true
		case value.Int, value.BigInt, value.Float, value.Bool:
			return value.Str(value.Text(arg)), true
		}
		return nil, false
	case Bool:
		return value.Bool(value.Truthy(arg)), true
	case Int:
		number, ok := asNumber(arg)
		if f, isFloat := number.(value.Float); isFloat {
			return value.Int(f), math.Abs(float64(f)) < 1<<63
		}
		return number, ok
	case Number:
		return asNumber(arg)
	case Dict:
		_, ok := arg.(*value.Dict)
		return arg, ok
	case List:
		_, ok := value.AsItems(arg)
		return arg, ok
	default:
		return arg, true
	}
}

func asNumber(arg value.Value) (value.Value, bool) {
	if text, ok := arg.(value.Str); ok {
		trimmed := strings.TrimSpace(string(text))
		if n, err := strconv.ParseInt(trimmed, 10, 64); err == nil {
			return value.Int(n), true
		}
		f, err := strconv.ParseFloat(trimmed, 64)
		return value.Float(f), err == nil && !math.IsNaN(f)
	}
	f, ok := value.AsFloat(arg)
	return arg, ok && !math.IsNaN(f)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func listed(names []string) string {
	last := len(names) - 1
	if last < 2 {
		return strings.Join(names, " and ")
	}
	return strings.Join(names[:last], ", ") + ", and " + names[last]
}
