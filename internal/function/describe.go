package function

import (
	"slices"

	"brine/internal/value"
)

// Name is the parameter's name.
func (p Param) Name() string { return p.name }

// IsRequired reports whether the parameter must be given.
func (p Param) IsRequired() bool { return p.role == required }

// Spec is a function's parameters in the terms of Python's argspec.
type Spec struct {
	// Args are those that have names, and Defaults the defaults of the ones that are not required.
	Args     []string
	Defaults []value.Value
	// Rest and Keywords name the parameters that collect the others, or are empty.
	Rest, Keywords string
}

// Spec describes the parameters, with those that brine refuses.
func (f *Function) Spec() (spec Spec) {
	for _, p := range f.Params {
		switch p.role {
		case required:
			spec.Args = append(spec.Args, p.name)
		case optional, lacking:
			spec.Args, spec.Defaults = append(spec.Args, p.name), append(spec.Defaults, p.fallback)
		case rest:
			spec.Rest = p.name
		case keywords:
			spec.Keywords = p.name
		case byName:
		}
	}
	return spec
}

// CheckArgument checks one keyword argument alone. Its error never shows the value.
func (f *Function) CheckArgument(name string, arg value.Value) error {
	if i := f.paramNamed(name); i >= 0 {
		_, err := f.check(f.Params[i], arg)
		return err
	}
	if slices.ContainsFunc(f.Params, func(p Param) bool { return p.role == keywords }) {
		return nil
	}
	return Lackf(Invalid, "'%s' is an invalid keyword argument for '%s' in brine", name, f.Name)
}

// Lacks says whether a call needs a function or an argument that brine does not have, without making it.
func (r *Registry) Lacks(name string, args []value.Value, kwargs *value.Dict) error {
	f := r.functions[name]
	if f == nil {
		return r.missing(name, ": brine has no such function")
	}
	_, err := f.Bind(args, kwargs)
	if KindOf(err) != Invalid {
		return nil
	}
	for key, arg := range kwargs.All() {
		if err := f.CheckArgument(value.Text(key), arg); KindOf(err) == Invalid {
			return err
		}
	}
	return err
}
