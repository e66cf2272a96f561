package software

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/packages"
	"brine/internal/value"
)

// installation is what pkg.installed has to do.
type installation struct {
	missing, reinstall []packages.Target
	unpurge            []string
	// versioned is set if the version of an installed package was looked at.
	versioned bool
}

func (p *pkgStep) installed(ctx context.Context) (step.Result, error) {
	if len(p.targets) == 0 {
		return step.Unchanged("No packages to install provided"), nil
	}
	p.options.Refresh = p.RefreshDue(p.Value("refresh"))
	if err := p.resolveLatest(ctx); err != nil {
		return step.Result{}, err
	}
	work, err := p.findWork(ctx)
	switch {
	case err != nil:
		return step.Result{}, err
	case len(work.missing)+len(work.reinstall)+len(work.unpurge) == 0:
		return p.alreadyInstalled(ctx, work)
	case p.Test:
		return p.wouldInstall(ctx, work)
	}
	changes, err := p.Install(ctx, slices.Concat(work.missing, work.reinstall), p.options)
	if err != nil {
		return transactionFailed("installing", err)
	}
	if len(work.unpurge) > 0 {
		unpurged, err := p.Unpurge(ctx, work.unpurge)
		if err != nil {
			return failed(err.Error(), changes), nil
		}
		changes.Set("purge_desired", unpurged)
	}
	result, err := p.verifyInstalled(ctx, work, changes)
	if err != nil {
		return failed(err.Error(), changes), nil
	}
	return result, nil
}

// resolveLatest gives a number to each version that is "latest".
func (p *pkgStep) resolveLatest(ctx context.Context) error {
	names := packages.Names(keep(p.targets, func(t packages.Target) bool { return t.Version == "latest" }))
	if len(names) == 0 {
		return nil
	}
	latest, err := p.Latest(ctx, names, &p.options)
	if err != nil {
		return err
	}
	inventory, err := p.Inventory(ctx)
	if err != nil {
		return err
	}
	for i, t := range p.targets {
		if installed := append([]string{""}, inventory.Installed[p.Normalize(t.Name)]...); t.Version == "latest" {
			p.targets[i].Version = cmp.Or(latest[t.Name], installed[len(installed)-1])
		}
	}
	return nil
}

// present reports whether a target is installed as it is wanted.
func (p *pkgStep) present(ctx context.Context, t packages.Target, inventory *packages.Inventory) (bool, error) {
	installed, rules := inventory.Installed[p.Normalize(t.Name)], p.rules()
	switch {
	case len(installed) == 0 && p.Bool("resolve_capabilities") && t == packages.Target{Name: t.Name}:
		return p.Provided(ctx, t.Name, &p.options)
	case len(installed) > 0 && t.Source != "":
		inFile, err := p.Inspect(ctx, t)
		return p.Satisfies(installed, inFile.Version, rules), err
	}
	rules.AllowUpdates = p.Bool("allow_updates")
	return p.Satisfies(installed, t.Version, rules), nil
}

func (p *pkgStep) findWork(ctx context.Context) (work installation, err error) {
	inventory, err := p.Inventory(ctx)
	if err != nil {
		return work, err
	}
	for _, t := range p.targets {
		name := p.Normalize(t.Name)
		if inventory.PurgeDesired.Has(name) {
			work.unpurge = append(work.unpurge, name)
		}
		if p.options.Reinstall && inventory.Installed.Has(name) {
			work.reinstall = append(work.reinstall, t)
			continue
		}
		work.versioned = work.versioned || t.Version != ""
		if present, err := p.present(ctx, t, inventory); err != nil {
			return work, err
		} else if !present {
			work.missing = append(work.missing, t)
		}
	}
	return work, nil
}

// applyHold sees to the hold argument, and returns those that changed first.
func (p *pkgStep) applyHold(ctx context.Context) (changed, others []packages.Hold, err error) {
	if !p.Given("hold") {
		return nil, nil, nil
	}
	outcomes, err := p.SetHolds(ctx, packages.Names(p.targets), p.Bool("hold"), p.Test)
	for _, outcome := range outcomes {
		if outcome.Change != nil {
			changed = append(changed, outcome)
		} else {
			others = append(others, outcome)
		}
	}
	return changed, others, err
}

func (p *pkgStep) alreadyInstalled(ctx context.Context, work installation) (step.Result, error) {
	result := step.Changed("All specified packages are already installed", value.NewDict())
	if work.versioned {
		result.Comment += " and are at the desired version"
	}
	changed, others, err := p.applyHold(ctx)
	for _, hold := range append(changed, others...) {
		result.Comment += ".\n" + hold.Comment
		switch {
		case hold.Change != nil:
			result.Changes.Set(hold.Name, hold.Change.Dict())
		case hold.Failed:
			result.Outcome = step.Failed
		case hold.Planned:
			result.Outcome = step.WouldChange
		}
	}
	return result, err
}

func shown(targets []packages.Target) []string {
	texts := make([]string, len(targets))
	for i, t := range targets {
		texts[i] = t.String()
	}
	return texts
}

func (p *pkgStep) wouldInstall(ctx context.Context, work installation) (step.Result, error) {
	changes := value.NewDict()
	var comments []string
	plan := func(sentence string, names []string, versions map[string]string) {
		for _, name := range names {
			changes.Set(name, packages.Change{New: cmp.Or(versions[name], "installed")}.Dict())
		}
		if len(names) > 0 {
			comments = append(comments, "The following packages would "+sentence+": "+commas(names))
		}
	}
	versions, err := p.plannedVersions(ctx, work.missing)
	if err != nil {
		return step.Result{}, err
	}
	plan("be installed/updated", packages.Names(work.missing), versions)
	plan("have their selection status changed from 'purge' to 'install'", work.unpurge, nil)
	plan("be reinstalled", shown(work.reinstall), nil)
	return step.Planned(strings.Join(comments, "\n"), changes), nil
}

// plannedVersions gives the versions that Salt's dry run names: the newest, or with apt also one that is asked for with "=".
func (p *pkgStep) plannedVersions(ctx context.Context, targets []packages.Target) (map[string]string, error) {
	versions := map[string]string{}
	newest, err := p.Latest(ctx, packages.Names(keep(targets, func(t packages.Target) bool { return t == packages.Target{Name: t.Name} })), &p.options)
	if err != nil {
		return nil, err
	}
	exact := shown(keep(targets, func(t packages.Target) bool {
		return p.IsApt() && t.Version != "" && !strings.ContainsAny(t.Version, "<>!")
	}))
	var available packages.Versions
	if len(exact) > 0 {
		available, err = p.Available(ctx, exact, p.options)
	}
	for _, t := range targets {
		versions[t.Name] = cmp.Or(append(available[p.Normalize(t.Name)], newest[t.Name])...)
	}
	return versions, err
}

// counted is Salt's sentence on some packages: their names, or if brief is set only their number.
func counted(targets []packages.Target, verb string, brief bool) string {
	switch {
	case !brief:
		return "The following packages were " + strings.TrimSuffix(verb, ".") + ": " + commas(shown(targets))
	case len(targets) == 1:
		return "1 targeted package was " + verb
	}
	return fmt.Sprintf("%d targeted packages were %s", len(targets), verb)
}

func (p *pkgStep) verifyInstalled(ctx context.Context, work installation, changes *value.Dict) (step.Result, error) {
	newHolds, otherHolds, err := p.applyHold(ctx)
	if err != nil {
		return step.Result{}, err
	}
	p.options.Reinstall = false
	still, err := p.findWork(ctx)
	if err != nil {
		return step.Result{}, err
	}
	result := step.Changed("", changes)
	var comments []string
	if len(still.missing) > 0 {
		result.Outcome, comments = step.Failed, []string{"The following packages failed to install/update: " + commas(shown(still.missing))}
	}
	const longestSummary = 20
	if done := keep(work.missing, func(t packages.Target) bool { return !slices.Contains(still.missing, t) }); len(done) > 0 {
		comments = append(comments, counted(done, "installed/updated.", len(commas(shown(done))) >= longestSummary))
	}
	for _, hold := range newHolds {
		comments = append(comments, hold.Comment)
		changes.Set(hold.Name, withHold(changes.Dict(hold.Name), *hold.Change))
	}
	touched := slices.Concat(work.missing, work.reinstall, still.missing)
	if before := keep(p.targets, func(t packages.Target) bool { return !slices.Contains(touched, t) }); len(before) > 0 {
		comments = append(comments, counted(before, "already installed", len(before) > longestSummary))
	}
	for _, hold := range otherHolds {
		if comments = append(comments, hold.Comment); hold.Failed {
			result.Outcome = step.Failed
		}
	}
	for _, t := range work.reinstall {
		comments = append(comments, "Package "+t.String()+" was reinstalled.")
	}
	result.Comment = strings.Join(comments, "\n")
	return result, nil
}

// withHold adds a change of hold to a package's change of version, which may be nil.
func withHold(version *value.Dict, hold packages.Change) *value.Dict {
	if version == nil {
		return value.NewDict().SetStr("new", hold.New)
	}
	join := func(a, b string) string { return strings.TrimPrefix(a+"\n"+b, "\n") }
	return packages.Change{Old: join(version.Str("old"), hold.Old), New: join(version.Str("new"), hold.New)}.Dict()
}
