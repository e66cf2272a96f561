package function

import "slices"

// Takes reports whether the function has a keyword argument of that name, or takes any.
func (f *Function) Takes(name string) bool {
	return slices.ContainsFunc(f.Params, func(p Param) bool { return p.role == keywords || p.name == name && p.role != rest })
}
