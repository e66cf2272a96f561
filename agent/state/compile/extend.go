package compile

import (
	"cmp"
	"slices"

	"brine/internal/target"
	"brine/internal/value"
)

// finder finds IDs by what other states call them. Its indexes are built when first needed.
type finder struct {
	high       *value.Dict
	byArgument map[[2]string][]value.Value // by module and the value of any argument
	byName     map[string]declared
	bySLS      map[string][]declared
	excluded   map[string]bool // SLS names
}

func (f *finder) body(id value.Value) *value.Dict {
	if value.CheckKey(id) != nil {
		return nil
	}
	held, _ := f.high.LookupKey(id)
	body, _ := held.(*value.Dict)
	return body
}

func (f *finder) index() {
	if f.byArgument != nil {
		return
	}
	f.byArgument, f.byName, f.bySLS = map[[2]string][]value.Value{}, map[string]declared{}, map[string][]declared{}
	for state := range states(f.high) {
		file := state.body.Str("__sls__")
		f.bySLS[file] = append(f.bySLS[file], state)
		f.indexArguments(state)
	}
}

func (f *finder) indexArguments(state declared) {
	for _, arg := range state.args.Items {
		key, held, _ := firstEntry(arg)
		text, isText := held.(value.Str)
		if !isText {
			continue
		}
		at := [2]string{state.module, string(text)}
		if ids := f.byArgument[at]; len(ids) == 0 || !value.Equal(ids[len(ids)-1], state.id) {
			f.byArgument[at] = append(ids, state.id)
		}
		if _, taken := f.byName[string(text)]; key == "name" && !taken {
			f.byName[string(text)] = state
		}
	}
}

func (f *finder) forgetArguments(state declared) {
	for _, arg := range state.args.Items {
		_, held, _ := firstEntry(arg)
		if text, isText := held.(value.Str); isText {
			at := [2]string{state.module, string(text)}
			f.byArgument[at] = slices.DeleteFunc(f.byArgument[at], func(id value.Value) bool { return value.Equal(id, state.id) })
		}
	}
}

// ids returns name if it is an ID, or else the IDs where module has it as an argument.
// With strict, an ID counts only if it has a state of that module.
func (f *finder) ids(name value.Value, module string, strict bool) []value.Value {
	if body := f.body(name); body != nil && (!strict || body.Has(module)) {
		return []value.Value{name}
	}
	f.index()
	return f.byArgument[[2]string{module, value.Text(name)}]
}

// applyExtends folds __extend__ into the states that it names.
func applyExtends(high *value.Dict) (problems Problems) {
	extensions := high.Items(extendKey)
	high.Delete(extendKey)
	f := &finder{high: high}
	for _, entry := range extensions {
		bodies, _ := entry.(*value.Dict)
		f.extendAll(bodies, false, &problems)
	}
	return problems
}

func (f *finder) extendAll(extensions *value.Dict, strict bool, problems *Problems) {
	if f.excluded == nil {
		f.excluded = exclusions(f.high).files
	}
	for name, held := range extensions.All() {
		extension, _ := held.(*value.Dict)
		added := slices.Collect(statesOf(name, extension))
		if len(added) == 0 {
			continue
		}
		ids := f.ids(name, added[0].module, strict)
		if len(ids) != 1 {
			problems.add(PlaceOf(extension, value.Text(name)), "Cannot extend ID '%[1]s' in '%[2]s:%[3]s'. It is not part of the high state.\n"+
				"This is likely due to a missing include statement or an incorrectly typed ID.\nEnsure that a state with an ID of '%[1]s' is available\n"+
				"in environment '%[2]s' and to SLS '%[3]s'", value.Text(name), cmp.Or(extension.Str("__env__"), baseEnv), cmp.Or(extension.Str("__sls__"), baseEnv))
			continue
		}
		if f.excluded[extension.Str("__sls__")] {
			continue
		}
		id := ids[0]
		for _, state := range added {
			f.extend(id, state)
		}
	}
}

// extend keeps byArgument up to date with a new name or module, by which a later extension may find the state.
func (f *finder) extend(id value.Value, extension declared) {
	body := f.body(id)
	args, had := body.Get(extension.module).(*value.List)
	if !had {
		args = value.NewList()
		body.Set(extension.module, args)
	}
	if state := (declared{id, body, extension.module, args}); f.byArgument != nil && (!had || extension.hasArgument("name")) {
		f.forgetArguments(state)
		defer f.indexArguments(state)
	}
	for _, arg := range extension.args.Items {
		if !had || !replaceArgument(args, arg) {
			args.Append(arg)
		}
	}
}

// replaceArgument puts arg in the place of its like, and reports whether there was one. Requisites add up.
func replaceArgument(args *value.List, arg value.Value) (found bool) {
	_, isFunction := arg.(value.Str)
	key, held, isMap := firstEntry(arg)
	for i, old := range args.Items {
		_, wasFunction := old.(value.Str)
		oldKey, oldHeld, wasMap := firstEntry(old)
		_, wasList := oldHeld.(*value.List)
		_, isList := held.(*value.List)
		switch {
		case isMap && wasMap && key == oldKey && IsRequisite(key) && isList && wasList:
			longer := old.(*value.Dict).Copy()
			extendList(longer, key, items(held)...)
			args.Items[i], found = longer, true
		case isMap && wasMap && key == oldKey, isFunction && wasFunction:
			args.Items[i], found = arg, true
		case key == "name" && oldKey == "names":
			args.Items[i] = arg
		}
	}
	return found
}

// Exclude adds SLS names, or maps of sls or id, to what high data leaves out.
func Exclude(high *value.Dict, excluded []value.Value) {
	if len(excluded) > 0 {
		extendList(high, excludeKey, excluded...)
	}
}

// excluded is what high data leaves out. globs are those of files that have wildcards.
type excluded struct {
	files, ids map[string]bool
	globs      []string
}

func exclusions(high *value.Dict) excluded {
	e := excluded{files: map[string]bool{}, ids: map[string]bool{}}
	for _, entry := range high.Items(excludeKey) {
		switch key, held, isMap := firstEntry(entry); {
		case !isMap:
			e.files[value.Text(entry)] = true
		case key == "sls":
			e.files[value.Text(held)] = true
		case key == "id":
			e.ids[value.Text(held)] = true
		}
	}
	for name := range e.files {
		if target.HasWildcard(name) {
			e.globs = append(e.globs, name)
		}
	}
	return e
}

func (e excluded) hasFile(name string) bool {
	return name != "" && (e.files[name] || slices.ContainsFunc(e.globs, func(glob string) bool { return target.Glob(glob, name) }))
}

func withoutExcluded(high *value.Dict) *value.Dict {
	if !high.Has(excludeKey) {
		return high
	}
	left, kept := exclusions(high), value.NewDict()
	for id, held := range high.All() {
		body, _ := held.(*value.Dict)
		if !left.ids[value.Text(id)] && !left.hasFile(body.Str("__sls__")) {
			kept.SetKey(id, held)
		}
	}
	return kept
}
