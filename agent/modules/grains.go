package modules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/grains"
	"brine/internal/function"
	"brine/internal/value"
)

// grainsFunctions are those that write; the rest are common.
func (m *Modules) grainsFunctions() []function.Function {
	key, val := function.Required("key", function.Text), function.Required("val", function.Any)
	flag := func(name string) function.Param { return function.Optional(name, function.Bool, no) }
	refresh := function.Optional("refresh_pillar", function.Bool, yes)
	delimiter := function.Optional("delimiter", function.Text, value.Str(":"))
	return []function.Function{{
		Name: "grains.setval", Doc: "Stores a grain in the grains file.", Out: "nested",
		Params: function.Params(key, val, flag("destructive"), refresh),
		Run: m.editing(func(e *grainsEdit) value.Value {
			return e.store(value.NewDict().Set(e.Text("key"), e.Value("val")), e.Bool("destructive"))
		}),
	}, {
		Name: "grains.setvals", Doc: "Stores a map of grains in the grains file.",
		Params: function.Params(function.Required("grains", function.Dict), flag("destructive"), refresh),
		Run:    m.editing(func(e *grainsEdit) value.Value { return e.store(e.Dict("grains"), e.Bool("destructive")) }),
	}, {
		Name: "grains.append", Doc: "Adds a value to a grain that is a list.",
		Params: function.Params(key, val, flag("convert"), delimiter), Run: m.editing((*grainsEdit).append),
	}, {
		Name: "grains.remove", Doc: "Removes a value from a grain that is a list.",
		Params: function.Params(key, val, delimiter), Run: m.editing((*grainsEdit).remove),
	}, {
		Name: "grains.set", Doc: "Stores a grain at a path such as `a:b`. Replacing a map or a list needs `force`.",
		Params: function.Params(key, function.Optional("val", function.Any, value.Str("")), flag("force"), flag("destructive"), delimiter),
		Run:    m.editing(func(e *grainsEdit) value.Value { return e.set(e.Value("val"), e.Bool("destructive")) }),
	}, {
		Name: "grains.delval", Doc: "Sets a grain to None, or with `destructive` removes it.",
		Params: function.Params(key, flag("destructive"), flag("force")),
		Run:    m.editing(func(e *grainsEdit) value.Value { return e.set(nil, e.Bool("destructive")) }),
	}, {
		Name: "grains.delkey", Doc: "Removes a grain from the grains file.",
		Params: function.Params(key, flag("force")),
		Run:    m.editing(func(e *grainsEdit) value.Value { return e.set(nil, true) }),
	}}
}

// grainsEdit works out one change, on its own copy of the grains.
type grainsEdit struct {
	*function.Call
	grains    *value.Dict
	delimiter string

	// What to write. With destructive, None removes a grain.
	changes     *value.Dict
	destructive bool
}

func (m *Modules) editing(plan func(*grainsEdit) value.Value) func(context.Context, *function.Call) (value.Value, error) {
	return func(ctx context.Context, c *function.Call) (value.Value, error) {
		e := &grainsEdit{Call: c, delimiter: ":"}
		if c.Declares("delimiter") && c.Bool("delimiter") {
			e.delimiter = c.Text("delimiter")
		}
		answer, err := m.applyEdit(ctx, e, plan)
		if err != nil || e.changes == nil || c.Declares("refresh_pillar") && !c.Bool("refresh_pillar") {
			return answer, err
		}
		// The grain is stored whether or not a master can be reached just now.
		if err := m.host.RefreshPillar(ctx); err != nil {
			m.host.Log().Warn("pillar was not refreshed after grains changed", "error", err)
		}
		return answer, nil
	}
}

func (m *Modules) applyEdit(ctx context.Context, e *grainsEdit, plan func(*grainsEdit) value.Value) (value.Value, error) {
	file := grains.FileOf(m.host.Opts())
	unlock, err := file.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// A salt-call may have written the file since this process last read it.
	stored, err := file.Read()
	if err != nil {
		return nil, err
	}
	e.grains = value.Merge(m.host.Grains(), stored, "recurse", false)
	answer := plan(e)
	if e.changes == nil {
		return answer, nil
	}
	if err := file.Update(e.changes, e.destructive); err != nil {
		return nil, err
	}
	return answer, m.host.ReloadGrains(ctx)
}

func (e *grainsEdit) store(changes *value.Dict, destructive bool) value.Value {
	e.changes, e.destructive = changes, destructive
	return changes
}

func (e *grainsEdit) get(path string, fallback value.Value) value.Value {
	if found, ok := value.Traverse(e.grains, path, e.delimiter); ok {
		return found
	}
	return fallback
}

// cutLast parts a path into its parent and its last step.
func (e *grainsEdit) cutLast(path string) (parent, last string, ok bool) {
	at := strings.LastIndex(path, e.delimiter)
	if at < 0 {
		return path, "", false
	}
	return path[:at], path[at+len(e.delimiter):], true
}

func position(list *value.List, wanted value.Value) int {
	return slices.IndexFunc(list.Items, func(item value.Value) bool { return value.Equal(item, wanted) })
}

func (e *grainsEdit) append() value.Value {
	key, val := e.Text("key"), e.Value("val")
	current := e.get(key, value.NewList())
	list, isList := current.(*value.List)
	switch {
	case !isList && !e.Bool("convert"):
		return value.Str("The key " + key + " is not a valid list")
	case current == nil:
		list = value.NewList()
	case !isList:
		list = value.NewList(current)
	}
	if position(list, val) >= 0 {
		return value.Str("The val " + value.Text(val) + " was already in the list " + key)
	}
	if several, ok := val.(*value.List); ok {
		list.Append(several.Items...)
	} else {
		list.Append(val)
	}
	return e.storeNested(key, list)
}

func (e *grainsEdit) remove() value.Value {
	key, val := e.Text("key"), e.Value("val")
	list, isList := e.get(key, value.NewList()).(*value.List)
	if !isList {
		return value.Str("The key " + key + " is not a valid list")
	}
	at := position(list, val)
	if at < 0 {
		return value.Str("The val " + value.Text(val) + " was not in the list " + key)
	}
	list.Items = slices.Delete(list.Items, at, at+1)
	return e.storeNested(key, list)
}

// storeNested stores the whole top-level grain that holds path.
func (e *grainsEdit) storeNested(path string, v value.Value) value.Value {
	parent, last, nested := e.cutLast(path)
	if !nested {
		return e.store(value.NewDict().Set(path, v), false)
	}
	holder := e.get(parent, value.NewDict())
	if d, ok := holder.(*value.Dict); ok {
		d.Set(last, v)
	}
	return e.storeNested(parent, holder)
}

func isContainer(v value.Value) bool {
	switch v.(type) {
	case *value.Dict, *value.List:
		return true
	}
	return false
}

func setOutcome(result bool, changes value.Value, format string, args ...any) value.Value {
	return value.NewDict().SetStr("comment", fmt.Sprintf(format, args...)).Set("changes", changes).Set("result", value.Bool(result))
}

func (e *grainsEdit) set(val value.Value, destructive bool) value.Value {
	const useForce = " Use 'force=True' to overwrite."
	key, force, none := e.Text("key"), e.Bool("force"), value.NewDict()
	switch existing, exists := value.Traverse(e.grains, key, e.delimiter); {
	case exists && value.Equal(existing, val) && (val != nil || !destructive):
		return setOutcome(true, none, "Grain is already set")
	case existing == nil || force:
	case isContainer(existing):
		return setOutcome(false, none, "The key '%s' exists but is a dict or a list."+useForce, key)
	case isContainer(val):
		return setOutcome(false, none, "The key '%s' exists and the given value is a dict or a list."+useForce, key)
	}
	for {
		parent, last, nested := e.cutLast(key)
		if !nested {
			return setOutcome(true, e.store(value.NewDict().Set(key, val), destructive), "")
		}
		holder := e.get(parent, value.NewDict())
		if !isContainer(holder) && !force && !value.Equal(holder, value.Str(last)) {
			return setOutcome(false, none, "The key '%s' value is '%s', which is different from the provided key '%s'."+useForce, parent, value.Text(holder), last)
		}
		key, val = parent, withEntry(holder, last, val, destructive)
	}
}

// withEntry returns holder with val under key. In a list, that is a map of one key.
func withEntry(holder value.Value, key string, val value.Value, destructive bool) value.Value {
	switch holder := holder.(type) {
	case *value.Dict:
		if val == nil && destructive {
			holder.Delete(key)
			return holder
		}
		return holder.Set(key, val)
	case *value.List:
		found := false
		for i, item := range holder.Items {
			if d, _ := item.(*value.Dict); d.Has(key) || value.Equal(item, value.Str(key)) {
				holder.Items[i], found = d.Copy().Set(key, val), true
			}
		}
		if !found {
			holder.Append(value.NewDict().Set(key, val))
		}
		return holder
	}
	return value.NewDict().Set(key, val)
}
