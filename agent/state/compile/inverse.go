package compile

import (
	"slices"
	"strings"

	"brine/internal/value"
)

// Salt adds the earlier entries of an _in list again for each later one. That shows in the low
// state and changes nothing, so it is copied only while it is cheap.
const maxRepeatedReferences = 32

// inverter rewrites use and the _in requisites as extensions of other states.
type inverter struct {
	finder
	extensions *value.Dict
	problems   Problems
}

// reference names a state by its module, and its ID or name.
type reference struct {
	module string
	name   value.Value
}

func isInverse(key string) bool {
	switch key {
	case "require_in", "watch_in", "onfail_in", "onchanges_in", "prereq_in", "use", "use_in":
		return true
	}
	return false
}

func applyInverses(high *value.Dict, disabled []string) Problems {
	in := &inverter{finder: finder{high: high}, extensions: value.NewDict()}
	for state := range states(high) {
		for _, arg := range state.args.Items {
			if key, held, _ := firstEntry(arg); isInverse(key) && !slices.Contains(disabled, key) {
				in.invert(state, key, held)
			}
		}
	}
	in.extendAll(in.extensions, true, &in.problems)
	return in.problems
}

func (in *inverter) invert(state declared, key string, held value.Value) {
	entries := items(held)
	if byModule, isMap := held.(*value.Dict); isMap {
		for module, name := range byModule.All() {
			entries = append(entries, value.NewDict().SetKey(module, name))
		}
	}
	var references []reference
	for _, entry := range entries {
		found, wholeFile := in.resolve(state, key, entry)
		if wholeFile || len(entries) > maxRepeatedReferences {
			references = nil
		} else if len(found) == 0 {
			continue
		}
		references = append(references, found...)
		for _, other := range references {
			in.link(state, key, other)
		}
	}
}

func (in *inverter) resolve(state declared, key string, entry value.Value) (found []reference, wholeFile bool) {
	module, name, isMap := firstEntry(entry)
	requisite, _, _ := strings.Cut(key, "_")
	switch short, _, dotted := strings.Cut(module, "."); {
	case !isMap:
		for first := range statesOf(entry, in.body(entry)) {
			return []reference{{first.module, entry}}, false
		}
		in.index()
		if named, ok := in.byName[value.Text(entry)]; ok {
			found = []reference{{named.module, named.id}}
		}
	case dotted:
		in.problems.add(state.place(key, module), "Invalid requisite in %s: %s for %s, in SLS '%s'. Requisites must not contain dots, did you mean '%s'?",
			requisite, module, value.Text(name), state.body.Str("__sls__"), short)
	case value.CheckKey(name) != nil:
		in.problems.add(state.place(key, module), "Illegal requisite \"%s\" in SLS \"%s\", please check your syntax.\n", value.Text(name), state.body.Str("__sls__"))
	case module == "sls":
		in.index()
		for _, other := range in.bySLS[value.Text(name)] {
			found = append(found, reference{other.module, other.id})
		}
		return found, true
	default:
		found = []reference{{module, name}}
	}
	return found, false
}

func (in *inverter) link(state declared, key string, other reference) {
	if key == "use" || key == "use_in" {
		for _, id := range in.ids(other.name, other.module, true) {
			named := declared{id: id, body: in.body(id), module: other.module}
			if named.args, _ = named.body.Get(other.module).(*value.List); named.args == nil {
				continue
			} else if key == "use" {
				in.lend(named, state)
			} else {
				in.lend(state, named)
			}
		}
		return
	}
	body, args := in.extension(other.name, other.module)
	body.Set("__env__", state.body.Get("__env__")).Set("__sls__", state.body.Get("__sls__"))
	requisite, back := strings.TrimSuffix(key, "_in"), pair(state.module, state.id)
	for _, arg := range args.Items {
		if key, held, _ := firstEntry(arg); key == requisite {
			held.(*value.List).Append(back)
			return
		}
	}
	args.Append(pair(requisite, value.NewList(back)))
}

// lend gives a state the arguments of another that it does not set itself.
func (in *inverter) lend(from, to declared) {
	_, args := in.extension(to.id, to.module)
	for _, arg := range from.args.Items {
		key, _, isMap := firstEntry(arg)
		own := isInverse(key) || slices.Contains([]string{"name", "names", "require", "watch", "prereq", "onfail", "onfail_stop", "onchanges"}, key)
		if isMap && arg.(*value.Dict).Len() == 1 && !own && !to.hasArgument(key) {
			args.Append(arg)
		}
	}
}

func (in *inverter) extension(name value.Value, module string) (*value.Dict, *value.List) {
	held, ok := in.extensions.LookupKey(name)
	if !ok {
		held = value.NewDict()
		in.extensions.SetKey(name, held)
	}
	body := held.(*value.Dict)
	if !body.Has(module) {
		body.Set(module, value.NewList())
	}
	return body, body.Get(module).(*value.List)
}
