// Package mine holds the shapes that masters and minions agree on for the mine.
package mine

import (
	"slices"
	"strings"

	"brine/internal/value"
)

const (
	guardKey = "__saltmine_acl__"
	dataKey  = "__data__"
)

// Entry is a function's result, and who may read it.
type Entry struct {
	Data value.Value
	// AllowTarget names the minions that may, or is nil for all.
	AllowTarget value.Value
	AllowType   string
}

// Value returns the entry as it is sent and stored.
func (e Entry) Value() value.Value {
	if !value.Truthy(e.AllowTarget) {
		return e.Data
	}
	guarded := value.NewDict().Set(dataKey, e.Data).Set(guardKey, value.Int(1)).Set("allow_tgt", e.AllowTarget)
	if e.AllowType != "" {
		guarded.SetStr("allow_tgt_type", e.AllowType)
	}
	return guarded
}

// Read undoes Entry.Value.
func Read(stored value.Value) Entry {
	guarded, _ := stored.(*value.Dict)
	if !guarded.Has(guardKey) {
		return Entry{Data: stored}
	}
	return Entry{Data: guarded.Get(dataKey), AllowTarget: guarded.Get("allow_tgt"), AllowType: guarded.Str("allow_tgt_type")}
}

// Answer builds the result of mine.get: by minion, or by function and then minion if several were asked for.
type Answer struct {
	Names   []string
	Data    *value.Dict
	several bool
}

// NewAnswer reads mine.get's fun: a name, names with commas between them, or a list.
func NewAnswer(fun value.Value) *Answer {
	a := &Answer{Data: value.NewDict()}
	if _, a.several = value.AsItems(fun); a.several {
		a.Names = value.Strings(fun)
	} else if text, ok := value.AsString(fun); ok {
		a.Names = strings.Split(text, ",")
	}
	slices.Sort(a.Names)
	a.Names = slices.Compact(a.Names)
	a.several = a.several || len(a.Names) > 1
	return a
}

// Add puts one minion's data in the answer.
func (a *Answer) Add(minion, name string, data value.Value) {
	into := a.Data
	if a.several {
		if !into.Has(name) {
			into.Set(name, value.NewDict())
		}
		into = into.Dict(name)
	}
	into.Set(minion, data)
}

// Changed returns a minion's entries as a _mine, _mine_delete or _mine_flush leaves them.
func Changed(entries, load *value.Dict) *value.Dict {
	if Replaces(load) {
		entries = nil
	}
	entries = entries.Copy().Update(load.Dict("data"))
	if load.Str("cmd") == "_mine_delete" {
		entries.Delete(load.Str("fun"))
	}
	return entries
}

// Replaces reports whether a request leaves nothing of what was in the mine.
func Replaces(load *value.Dict) bool { return load.Str("cmd") == "_mine_flush" || load.Bool("clear") }
