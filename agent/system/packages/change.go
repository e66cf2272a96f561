package packages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/agent/system/debconf"
	"brine/agent/system/tool"
	"brine/internal/value"
)

// method is the way in which a package gets to its wanted version.
type method int

const (
	installing method = iota
	downgrading
	reinstalling
	methods
)

// Inspect fetches a target's file, and returns the name and version in it, with its local path.
func (m *Manager) Inspect(ctx context.Context, t Target) (Target, error) {
	path, err := m.machine.Fetch(ctx, t.Source)
	if err != nil {
		return Target{}, err
	}
	return m.provider.inspect(ctx, path)
}

// Install brings packages to the wanted versions, and returns what changed. If the package manager
// fails, the error is a *Failure.
func (m *Manager) Install(ctx context.Context, targets []Target, o Options) (*value.Dict, error) {
	if len(targets) == 0 {
		return value.NewDict(), nil
	}
	if err := m.prepare(ctx, targets, o); err != nil {
		return nil, err
	}
	before, err := m.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	plan, complaints, err := m.plan(ctx, targets, before.Installed, o)
	if err != nil {
		return nil, err
	}
	for how, batch := range plan {
		more, err := m.installAroundHolds(ctx, method(how), batch, o)
		if err != nil {
			return nil, err
		}
		complaints = append(complaints, more...)
	}
	after, err := m.inventoryAfterChange(ctx)
	if err != nil {
		return nil, err
	}
	changes := changesBetween(before.Installed, after.Installed)
	if len(complaints) > 0 {
		return nil, m.failure("installing", complaints, changes)
	}
	for _, t := range plan[reinstalling] {
		changes.Set(t.Name, Change{before.Installed.Of(t.Name), after.Installed.Of(t.Name)}.Dict())
	}
	return changes, nil
}

func (m *Manager) failure(doing string, complaints []string, changes *value.Dict) error {
	summary := "Error occurred " + doing + " package(s)"
	if m.IsApt() {
		summary = "Problem encountered " + doing + " package(s)"
	}
	return &Failure{summary, complaints, changes}
}

// prepare refreshes the lists, unless they already offer each exact version, and answers debconf's questions.
func (m *Manager) prepare(ctx context.Context, targets []Target, o Options) error {
	if o.Refresh && m.IsApt() && !slices.ContainsFunc(targets, func(t Target) bool { return t.Version == "" }) {
		candidates, err := m.provider.candidates(ctx, Names(targets), o)
		if err != nil {
			return err
		}
		o.Refresh = slices.ContainsFunc(targets, func(t Target) bool { return candidates[t.Name] != t.Version })
	}
	if err := m.refreshOnce(ctx, &o); err != nil || o.Debconf == "" || !m.IsApt() {
		return err
	}
	return debconf.SetFile(ctx, m.machine, o.Debconf)
}

func (m *Manager) plan(ctx context.Context, targets []Target, installed Versions, o Options) (plan [methods][]Target, complaints []string, err error) {
	for _, t := range targets {
		complaint := ""
		if t.Source != "" {
			t, err = m.Inspect(ctx, t)
		} else {
			t.Version, complaint, err = m.resolve(ctx, t, o)
		}
		if err != nil {
			return plan, nil, err
		} else if complaint != "" {
			complaints = append(complaints, complaint)
			continue
		}
		how := m.methodFor(t, installed[m.Normalize(t.Name)], o)
		plan[how] = append(plan[how], t)
	}
	return plan, complaints, nil
}

func (m *Manager) methodFor(t Target, installed []string, o Options) method {
	if len(installed) == 0 {
		return installing
	}
	order := 0
	if t.Version != "" {
		order = m.Compare(t.Version, installed[0], o.IgnoreEpoch || !m.IsApt() && !strings.Contains(t.Version, ":"))
	}
	switch {
	case order == 0 && o.Reinstall:
		return reinstalling
	// rpm keeps kernels side by side.
	case order < 0 && t.Name != "kernel" && t.Name != "kernel-devel":
		return downgrading
	}
	return installing
}

// resolve turns comparisons and wildcards into the newest version that meets them.
func (m *Manager) resolve(ctx context.Context, t Target, o Options) (version, complaint string, err error) {
	if version = strings.TrimLeft(t.Version, "="); !strings.ContainsAny(version, "<>!*") {
		if version != "" {
			err = checkNames([]string{t.Name + "=" + version})
		}
		return version, "", err
	}
	available, err := m.provider.available(ctx, []string{t.Name}, o)
	if err != nil {
		return "", "", err
	}
	offered := available[m.Normalize(t.Name)]
	for _, candidate := range offered {
		if m.Satisfies([]string{candidate}, version, Rules{IgnoreEpoch: &o.IgnoreEpoch}) {
			return candidate, "", nil
		}
	}
	if len(offered) == 0 {
		offered = []string{"None"}
	}
	return "", fmt.Sprintf("No version matching '%s' could be found (available: %s)", t, strings.Join(offered, ", ")), nil
}

// installAroundHolds lifts the holds on targets while they change. As in Salt, dnf does so only if asked.
func (m *Manager) installAroundHolds(ctx context.Context, how method, targets []Target, o Options) (complaints []string, err error) {
	if len(targets) == 0 {
		return nil, nil
	}
	holds, err := m.Holds(ctx)
	if err != nil && !errors.Is(err, errNoVersionlock) {
		return nil, err
	}
	held := slices.DeleteFunc(Names(targets), func(name string) bool { return !slices.Contains(holds, name) })
	if len(held) > 0 && !m.IsApt() && !o.UpdateHolds {
		complaints = append(complaints, "The following package(s) could not be updated because they are being held: "+strings.Join(held, ", ")+
			". Set 'update_holds' to True to temporarily unhold these packages so that they can be updated.")
		targets = slices.DeleteFunc(targets, func(t Target) bool { return slices.Contains(held, t.Name) })
		if held = nil; len(targets) == 0 {
			return complaints, nil
		}
	}
	for _, name := range held {
		if _, err := m.provider.setHold(ctx, name, false); err != nil {
			return nil, err
		}
		defer func() {
			_, holdErr := m.provider.setHold(context.WithoutCancel(ctx), name, true)
			err = errors.Join(err, holdErr)
		}()
	}
	complaint, err := m.provider.install(ctx, how, targets, o)
	if complaint != "" {
		complaints = append(complaints, complaint)
	}
	return complaints, err
}

// Remove removes those of the packages that are there. Names may hold wildcards.
func (m *Manager) Remove(ctx context.Context, targets []Target, purge bool, o Options) (*value.Dict, error) {
	before, err := m.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	var present []Target
	for _, t := range targets {
		names := before.Installed.Matching(m.Normalize(t.Name))
		if purge {
			names = append(names, before.Removed.Matching(m.Normalize(t.Name))...)
		}
		for _, name := range names {
			if t.Version == "" || before.Removed.Has(name) {
				present = append(present, Target{Name: name})
				continue
			}
			for _, version := range before.Installed[name] {
				if m.Satisfies([]string{version}, t.Version, Rules{}) {
					present = append(present, Target{Name: name, Version: version})
				}
			}
		}
	}
	if len(present) == 0 {
		return value.NewDict(), nil
	}
	return m.transact(ctx, "removing", purge, func() (tool.Output, error) { return m.provider.remove(ctx, present, purge, o) })
}

// Upgrade upgrades the named packages, or with no names all of them.
func (m *Manager) Upgrade(ctx context.Context, names []string, o Options) (*value.Dict, error) {
	if err := m.refreshOnce(ctx, &o); err != nil {
		return nil, err
	}
	return m.transact(ctx, "upgrading", false, func() (tool.Output, error) { return m.provider.upgrade(ctx, names, o) })
}

// Autoremove removes the packages that were installed for others that have gone.
func (m *Manager) Autoremove(ctx context.Context, purge bool) (*value.Dict, error) {
	return m.transact(ctx, "removing", false, func() (tool.Output, error) { return m.provider.autoremove(ctx, purge) })
}

// transact reports what a command changed. With leftovers, apt's answer also tells of configuration that was purged.
func (m *Manager) transact(ctx context.Context, doing string, leftovers bool, run func() (tool.Output, error)) (*value.Dict, error) {
	before, err := m.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	out, err := run()
	if err != nil {
		return nil, err
	}
	after, err := m.inventoryAfterChange(ctx)
	if err != nil {
		return nil, err
	}
	changes := changesBetween(before.Installed, after.Installed)
	if leftovers && m.IsApt() {
		changes = value.NewDict().Set("removed", changesBetween(before.Removed, after.Removed)).Set("installed", changes)
	}
	if !out.OK() {
		return nil, m.failure(doing, []string{out.Complaint()}, changes)
	}
	return changes, nil
}

// Unpurge takes back the wish to purge packages, which only dpkg keeps.
func (m *Manager) Unpurge(ctx context.Context, names []string) (*value.Dict, error) {
	before, err := m.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	if err := (apt{m.machine}).setSelection(ctx, "install", names...); err != nil {
		return nil, err
	}
	after, err := m.inventoryAfterChange(ctx)
	if err != nil {
		return nil, err
	}
	return changesBetween(before.PurgeDesired, after.PurgeDesired), nil
}
