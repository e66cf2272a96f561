package tables

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/ini"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// iniEdit is a state's work on the file in memory. A dry run returns its plan, a real one its changes.
type iniEdit struct {
	*step.Step
	file    *ini.File
	plan    strings.Builder
	changes *value.Dict
}

func iniStates() []step.Function {
	state := func(name, doc string, edit func(*iniEdit) error, params ...function.Param) step.Function {
		return step.Function{
			Name: "ini." + name, Doc: doc, Params: append(append(function.Params(arg.Text("name")), params...), ini.Params()...),
			Apply: func(_ context.Context, s *step.Step) (step.Result, error) { return applyINI(s, edit) },
		}
	}
	options, sections := function.Optional("sections", function.Dict, nil), arg.Maybe("sections")
	return []step.Function{
		state("options_present", "Ensures that options have these values, and with `strict` that there are no others.", optionsPresent, options, arg.Off("strict"), arg.Off("no_spaces")),
		state("options_absent", "Ensures that options are not set.", optionsAbsent, options),
		state("sections_present", "Ensures that sections exist.", sectionsPresent, sections),
		state("sections_absent", "Ensures that sections do not exist.", sectionsAbsent, sections),
	}
}

func applyINI(s *step.Step, edit func(*iniEdit) error) (step.Result, error) {
	file, err := ini.Load(s.Name(), s.Call)
	e := &iniEdit{Step: s, file: file, changes: value.NewDict()}
	if err == nil {
		err = edit(e)
	}
	switch {
	case err != nil:
		return step.Result{}, err
	case s.Test && file.Changed():
		return step.Planned(e.plan.String(), nil), nil
	case s.Test:
		return step.Unchanged(cmp.Or(e.plan.String(), "No changes detected.")), nil
	case !file.Changed():
		return step.Unchanged("No anomaly detected"), nil
	}
	return step.Changed("Changes take effect", e.changes).Unless(file.Save())
}

// say adds a line to the plan: the first if something happens, else the second.
func (e *iniEdit) say(happens bool, doing, idle, subject string) {
	if !happens {
		doing = idle
	}
	fmt.Fprintf(&e.plan, doing+".\n", subject)
}

func keyIn(section, key string) string {
	if section == "" {
		return key
	}
	return key + " in section " + section
}

func (e *iniEdit) record(section, key string, change value.Value) {
	if e.changes.Dict(section) == nil {
		e.changes.Set(section, value.NewDict())
	}
	e.changes.Dict(section).Set(key, change)
}

// texts returns a map with its keys as text, as a file has them.
func texts(d *value.Dict) *value.Dict {
	keyed := value.NewDict()
	for key, v := range d.All() {
		keyed.Set(value.Text(key), v)
	}
	return keyed
}

func (e *iniEdit) planOption(section, key string, setting value.Value) {
	held := e.file.Get(section, key)
	e.say(held == nil || value.Text(held) != value.Text(setting), "Changed key %s", "Unchanged key %s", keyIn(section, key))
}

func optionsPresent(e *iniEdit) error {
	wanted, held := texts(e.Dict("sections")), e.file.All()
	for key, setting := range wanted.All() {
		if name := value.Text(key); wanted.Dict(name) == nil {
			e.planOption("", name, setting)
		}
	}
	strict := e.Bool("strict") && wanted.Len() > 0
	for key, old := range held.All() {
		if name := value.Text(key); strict && !wanted.Has(name) {
			e.say(e.file.RemoveSection(name) != nil, "Removed section %s", "Removed key %s", name)
			e.file.RemoveOption("", name)
			e.changes.Set(name, ini.Change(old, nil))
		}
	}
	for _, key := range wanted.Keys() {
		section := value.Text(key)
		options := texts(wanted.Dict(section))
		for key, old := range held.Dict(section).All() {
			if name := value.Text(key); strict && !options.Has(name) {
				e.file.RemoveOption(section, name)
				e.say(true, "Deleted key %s", "", keyIn(section, name))
				e.record(section, name, ini.Change(old, nil))
			}
		}
		for key, setting := range options.All() {
			e.planOption(section, value.Text(key), setting)
		}
	}
	changes, err := e.file.Update(wanted)
	value.DeepUpdate(e.changes, changes, false)
	return err
}

func optionsAbsent(e *iniEdit) error {
	for key, options := range e.Dict("sections").All() {
		section := value.Text(key)
		if _, listed := value.AsItems(options); !listed && e.file.All().Dict(section) == nil {
			old := e.file.RemoveOption("", section)
			if e.say(old != nil, "Deleted key %s", "Key %s does not exist", section); old != nil {
				e.changes.Set(section, old)
			}
			continue
		}
		for _, option := range namesIn(options) {
			old := e.file.RemoveOption(section, option)
			if e.say(old != nil, "Deleted key %s", "Key %s does not exist", keyIn(section, option)); old != nil {
				e.record(section, option, old)
			}
		}
	}
	return nil
}

// namesIn returns a list's items, or a map's keys.
func namesIn(v value.Value) []string {
	if d, isMap := v.(*value.Dict); isMap {
		v = value.Tuple(d.Keys())
	}
	return arg.Texts(v)
}

func sectionsPresent(e *iniEdit) error {
	for _, section := range namesIn(e.Value("sections")) {
		changes, err := e.file.Update(value.NewDict().Set(section, value.NewDict()))
		if err != nil {
			return err
		}
		e.say(changes.Len() > 0, "Created new section %s", "Section unchanged %s", section)
		e.changes.Update(changes)
	}
	return nil
}

func sectionsAbsent(e *iniEdit) error {
	for _, section := range namesIn(e.Value("sections")) {
		old := e.file.RemoveSection(section)
		if e.say(old != nil, "Deleted section %s", "Section %s does not exist", section); old != nil {
			e.changes.Set(section, old)
		}
	}
	return nil
}
