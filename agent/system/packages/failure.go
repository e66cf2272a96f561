package packages

import (
	"strings"

	"brine/internal/value"
)

// Change is a package's version, or its selection, before and after.
type Change struct{ Old, New string }

// Dict is the change as Salt returns it.
func (c Change) Dict() *value.Dict { return value.NewDict().SetStr("old", c.Old).SetStr("new", c.New) }

func changesBetween(before, after Versions) *value.Dict {
	changes := value.NewDict()
	for _, name := range append(after.Names(), before.Names()...) {
		if before.Of(name) != after.Of(name) {
			changes.Set(name, Change{before.Of(name), after.Of(name)}.Dict())
		}
	}
	return changes
}

// Failure is a transaction that went wrong, and may have changed something even so.
type Failure struct {
	Summary    string
	Complaints []string
	Changes    *value.Dict
}

// Comment is the failure without its changes, for a state.
func (f *Failure) Comment() string { return f.describe("") }

func (f *Failure) Error() string { return f.describe("changes:\n" + nested(f.Changes, "    ")) }

func (f *Failure) describe(changes string) string {
	text := f.Summary + ". Additional info follows:\n\n" + changes + "errors:"
	for _, complaint := range f.Complaints {
		text += "\n    - " + strings.ReplaceAll(complaint, "\n", "\n      ")
	}
	return text
}

// nested draws maps of text as Salt's default outputter does.
func nested(v value.Value, indent string) string {
	entries, isMap := v.(*value.Dict)
	if !isMap && !value.Truthy(v) {
		return ""
	} else if !isMap {
		return indent + value.Text(v) + "\n"
	}
	text := indent + "----------\n"
	for key, item := range entries.All() {
		text += indent + value.Text(key) + ":\n" + nested(item, indent+"    ")
	}
	return text
}
