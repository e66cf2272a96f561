package compile

import (
	"iter"
	"slices"
	"strings"

	"brine/internal/sls"
	"brine/internal/value"
)

// declared is one module's entry under an ID: its function and arguments.
type declared struct {
	id     value.Value
	body   *value.Dict
	module string
	args   *value.List
}

// states yields every well-formed entry of high data.
func states(high *value.Dict) iter.Seq[declared] {
	return func(yield func(declared) bool) {
		for id, body := range high.All() {
			for state := range statesOf(id, body) {
				if !isInternal(id) && !yield(state) {
					return
				}
			}
		}
	}
}

func statesOf(id, held value.Value) iter.Seq[declared] {
	return func(yield func(declared) bool) {
		body, _ := held.(*value.Dict)
		for module, args := range body.All() {
			if list, ok := args.(*value.List); ok && !isInternal(module) && !yield(declared{id, body, value.Text(module), list}) {
				return
			}
		}
	}
}

func (d declared) hasArgument(name string) bool {
	return slices.ContainsFunc(d.args.Items, func(arg value.Value) bool {
		key, _, _ := firstEntry(arg)
		return key == name
	})
}

func (d declared) place(words ...string) Place {
	return PlaceOf(d.body, append([]string{value.Text(d.id)}, words...)...)
}

// declarations turns one rendered file, less its includes, into high data.
func (r *rendering) declarations(file sls.File, data *value.Dict) *value.Dict {
	high := value.NewDict()
	for id, body := range data.All() {
		if id == value.Str("include") || id == value.Str("extend") || id == value.Str("exclude") {
			continue
		}
		if short, ok := body.(value.Str); ok && strings.Contains(string(short), ".") {
			body = pair(string(short), value.NewList())
		}
		if written, ok := body.(*value.Dict); ok {
			high.SetKey(id, r.splitFunctions(file, id, written))
		} else {
			r.problems.add(PlaceOfFile(file, value.Text(id)), "ID %s in SLS %s is not a dictionary", value.Text(id), file.SLS)
		}
	}
	if data.Has("extend") {
		high.Set(extendKey, value.NewList(r.extensions(file, data.Get("extend"))))
	}
	if excluded, isList := value.AsItems(data.Get("exclude")); isList {
		high.Set(excludeKey, value.NewList(slices.Clone(excluded)...))
	} else if data.Has("exclude") {
		r.problems.add(PlaceOfFile(file, "exclude"), "Exclude Declaration in SLS %s is not formed as a list", file.SLS)
	}
	return high
}

func (r *rendering) extensions(file sls.File, written value.Value) *value.Dict {
	bodies, ok := written.(*value.Dict)
	if !ok {
		r.problems.add(PlaceOfFile(file, "extend"), "Extension value in SLS '%s' is not a dictionary", file.SLS)
	}
	extensions := value.NewDict()
	for id, body := range bodies.All() {
		if body, ok := body.(*value.Dict); ok {
			extensions.SetKey(id, r.splitFunctions(file, id, body))
		} else {
			r.problems.add(PlaceOfFile(file, "extend", value.Text(id)), "Extension name '%s' in SLS '%s' is not a dictionary", value.Text(id), file.SLS)
		}
	}
	return extensions
}

// splitFunctions rewrites `file.managed: [args]` as `file: [args, managed]`, and notes the file.
// It copies each list, which later steps change. As in Salt, the rewritten keys come last.
func (r *rendering) splitFunctions(file sls.File, id value.Value, written *value.Dict) *value.Dict {
	body := value.NewDict()
	var dotted []string
	for key, args := range written.All() {
		name := value.Text(key)
		list, isList := args.(*value.List)
		switch {
		case !isList || strings.HasPrefix(name, "_"):
			body.Set(name, args)
		case strings.Contains(name, "."):
			dotted = append(dotted, name)
		default:
			body.Set(name, value.NewList(slices.Clone(list.Items)...))
		}
	}
	for _, name := range dotted {
		parts := strings.Split(name, ".")
		if body.Has(parts[0]) {
			r.problems.add(PlaceOfFile(file, value.Text(id), name), "ID '%s' in SLS '%s' contains multiple state declarations of the same type", value.Text(id), file.SLS)
			continue
		}
		args := written.Items(name)
		body.Set(parts[0], value.NewList(append(append(make([]value.Value, 0, len(args)+2), args...), value.Str(parts[1]))...))
	}
	if !body.Has("__sls__") {
		body.SetStr("__sls__", file.SLS)
	}
	if !body.Has("__env__") {
		body.SetStr("__env__", file.Saltenv)
	}
	return body
}
