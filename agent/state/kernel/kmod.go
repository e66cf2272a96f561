package kernel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/kernel"
	"brine/internal/value"
)

// report gathers a state's comment, a line at a time.
type report struct{ step.Result }

func newReport() *report { return &report{step.Changed("", value.NewDict())} }

// say adds a line about modules, if there are any. format is worded for one.
func (r *report) say(format string, modules []string) {
	if len(modules) > 1 {
		format = strings.NewReplacer("module %s is", "modules %s are", "module %s", "modules %s").Replace(format)
	}
	if len(modules) > 0 {
		r.add(fmt.Sprintf(format, strings.Join(modules, ", ")))
	}
}

func (r *report) add(line string) { r.Comment = strings.TrimPrefix(r.Comment+"\n"+line, "\n") }

// each loads or removes modules, and returns those for which it worked.
func (r *report) each(modules []string, verb, done string, change func(string) ([]string, error)) (worked []string) {
	for _, module := range modules {
		changed, err := change(module)
		for _, name := range changed {
			r.Changes.SetStr(name, done)
		}
		if err == nil {
			worked = append(worked, module)
			continue
		}
		r.Outcome = step.Failed
		r.add(fmt.Sprintf("Failed to %s kernel module %s: Error %sing module %[2]s: %[4]v", verb, module, strings.TrimSuffix(verb, "e"), err))
	}
	return worked
}

// split parts modules into those that are among names and those that are not.
func split(modules, names []string) (among, others []string) {
	for _, module := range modules {
		if slices.Contains(names, kernel.Canonical(module)) {
			among = append(among, module)
		} else {
			others = append(others, module)
		}
	}
	return among, others
}

func survey(ctx context.Context, s *step.Step) (wanted, loaded, persistent []string, err error) {
	wanted = []string{s.Name()}
	if _, several := value.AsItems(s.Value("mods")); several {
		wanted = value.Strings(s.Value("mods"))
	}
	modules := kernel.ModulesOf(s.Grains)
	loaded, errLoaded := modules.Loaded(ctx)
	if s.Bool("persist") {
		persistent, err = modules.Persistent()
	}
	return wanted, loaded, persistent, cmp.Or(errLoaded, err)
}

func kmodPresent(ctx context.Context, s *step.Step) (step.Result, error) {
	wanted, loaded, persistent, err := survey(ctx, s)
	if err != nil {
		return step.Result{}, err
	}
	modules, r := kernel.ModulesOf(s.Grains), newReport()
	if loaded = append(loaded, modules.BuiltIn()...); s.Bool("persist") {
		loaded, _ = split(loaded, persistent)
	}
	present, missing := split(wanted, loaded)
	if r.say("Kernel module %s is already present", present); len(missing) == 0 {
		return r.Result, nil
	}
	if s.Test {
		r.say("Kernel module %s is set to be loaded", missing)
		return step.Planned(r.Comment, nil), nil
	}
	available, unavailable := split(missing, modules.Available())
	if r.say("Kernel module %s is unavailable", unavailable); len(unavailable) > 0 {
		r.Outcome = step.Failed
	}
	r.say("Loaded kernel module %s", r.each(available, "load", "loaded", func(module string) ([]string, error) { return modules.Load(ctx, module, s.Bool("persist")) }))
	return r.Result, nil
}

func kmodAbsent(ctx context.Context, s *step.Step) (step.Result, error) {
	wanted, loaded, persistent, err := survey(ctx, s)
	if err != nil {
		return step.Result{}, err
	}
	r := newReport()
	switch present, _ := split(wanted, append(loaded, persistent...)); {
	case len(present) == 0:
		r.say("Kernel module %s is already removed", wanted)
	case s.Test:
		r.Outcome = step.WouldChange
		r.say("Kernel module %s is set to be removed", present)
	default:
		r.say("Removed kernel module %s", r.each(present, "remove", "removed", func(module string) ([]string, error) {
			return kernel.ModulesOf(s.Grains).Remove(ctx, module, s.Bool("persist"), s.Bool("comment"))
		}))
	}
	return r.Result, nil
}
