package execute

import (
	"slices"
	"strings"

	"brine/agent/state/compile"
	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/value"
)

// isGlobal picks the arguments that the engine reads, or refuses, for every state.
func isGlobal(key string) bool {
	switch key {
	case "onchanges_in", "onfail_in", "prereq_in", "watch_in", "require_in", "listen_in", "use", "use_in",
		"fun", "sfun", "state", "check_cmd", "cmd_opts_exclude", "failhard", "onlyif", "unless", "creates", "retry", "order", "parallel",
		"reload_modules", "force_reload_modules", "reload_grains", "reload_pillar", "runas", "runas_password", "no_log", "fire_event",
		"saltenv", "umask", "aggregate", "provider", "beacon":
		return true
	}
	return compile.IsRequisite(key) || strings.HasPrefix(key, "__")
}

func declares(f *step.Function, name string) bool {
	return slices.ContainsFunc(f.Params, func(p function.Param) bool { return p.Name() == name })
}

// Arguments returns the part of a state that goes to its function.
func Arguments(chunk *compile.Chunk, f *step.Function) *value.Dict {
	arguments := value.NewDict()
	for key, held := range chunk.Low.All() {
		if name := value.Text(key); !isGlobal(name) || name != "state" && name != "fun" && declares(f, name) {
			arguments.SetKey(key, held)
		}
	}
	return arguments
}

// Refused names the global arguments of a state that brine lacks.
func Refused(chunk *compile.Chunk, f *step.Function) (names []string) {
	for _, name := range []string{"provider", "beacon", "runas_password"} {
		if chunk.Low.Bool(name) && !declares(f, name) {
			names = append(names, name)
		}
	}
	return names
}

// Invocation is a call of an execution function from a slot, an unless or an onlyif.
type Invocation struct {
	Name   string
	Args   []value.Value
	Kwargs *value.Dict
}

// Invocations lists the execution functions that the engine will call for a state.
func Invocations(chunk *compile.Chunk) (all []Invocation, hasSlots bool) {
	for _, key := range []string{"onlyif", "unless"} {
		for _, entry := range listOf(chunk.Low, key) {
			if entry, ok := entry.(*value.Dict); ok && entry.Has("fun") {
				all = append(all, invocationOf(entry))
			}
		}
	}
	if hasSlots = holdsSlot(chunk.Low, slotDepth+1); hasSlots {
		_, _ = mapText(chunk.Low, slotDepth+1, func(text string) (value.Value, error) {
			if parsed, ok := parseSlot(text); ok {
				all = append(all, parsed.Invocation)
			}
			return nil, nil
		})
	}
	return all, hasSlots
}

// listOf returns a list, or a single item as one.
func listOf(low *value.Dict, key string) []value.Value {
	held, given := low.Lookup(key)
	if items, isList := value.AsItems(held); isList || !given {
		return items
	}
	return []value.Value{held}
}

func invocationOf(entry *value.Dict) Invocation {
	kwargs := entry.Copy()
	for _, own := range []string{"fun", "args", "get_return"} {
		kwargs.Delete(own)
	}
	return Invocation{value.Text(entry.Get("fun")), entry.Items("args"), kwargs}
}
