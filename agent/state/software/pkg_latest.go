package software

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/packages"
	"brine/internal/value"
)

// mostListed is how many packages that are up to date a comment names.
const mostListed = 10

func (p *pkgStep) latest(ctx context.Context) (step.Result, error) {
	if len(p.targets) == 0 {
		return step.Unchanged("No packages to install provided"), nil
	}
	p.options.Refresh = p.RefreshDue(p.Value("refresh"))
	names := packages.Names(p.targets)
	newer, err := p.Latest(ctx, names, &p.options)
	if err != nil {
		return transactionFailed("checking the newest available version of", err)
	}
	inventory, err := p.Inventory(ctx)
	if err != nil {
		return step.Result{}, err
	}
	stale := keep(names, func(name string) bool { return newer[name] != "" })
	current := slices.Sorted(slices.Values(without(names, stale)))
	if unknown := keep(without(names, stale), func(name string) bool { return !inventory.Installed.Has(p.Normalize(name)) }); len(unknown) > 0 {
		return failed("No information found for '"+strings.Join(unknown, "'. No information found for '")+"'.", nil), nil
	}
	switch {
	case len(stale) == 0 && len(names) > mostListed:
		return step.Unchanged(fmt.Sprintf("All %d packages are up-to-date.", len(names))), nil
	case len(stale) == 0 && len(names) > 1:
		return step.Unchanged("All packages are up-to-date (" + commas(current) + ")."), nil
	case len(stale) == 0:
		return step.Unchanged("Package " + names[0] + " is already up-to-date"), nil
	case !p.Test:
		return p.installLatest(ctx, stale, current, newer)
	}
	for i, name := range current {
		current[i] += " (" + inventory.Installed.Of(p.Normalize(name)) + ")"
	}
	for name := range newer {
		if !p.IsApt() {
			newer[name] = "installed" // as Salt's dry run has it
		}
	}
	comment := "The following packages would be installed/upgraded: " + sortedCommas(stale) + upToDate("\n", "are", current)
	return step.Planned(comment, p.upgradePlan(stale, newer, inventory)), nil
}

func (p *pkgStep) upgradePlan(names []string, newer map[string]string, inventory *packages.Inventory) *value.Dict {
	changes := value.NewDict()
	for _, name := range names {
		changes.Set(name, packages.Change{Old: inventory.Installed.Of(p.Normalize(name)), New: newer[name]}.Dict())
	}
	return changes
}

func upToDate(separator, verb string, names []string) string {
	switch {
	case len(names) == 0:
		return ""
	case len(names) > mostListed:
		return fmt.Sprintf("%s%d packages %s already up-to-date", separator, len(names), verb)
	}
	return separator + "The following packages " + verb + " already up-to-date: " + commas(names)
}

func (p *pkgStep) installLatest(ctx context.Context, stale, current []string, newer map[string]string) (step.Result, error) {
	targets := make([]packages.Target, len(stale))
	for i, name := range stale {
		targets[i].Name = name
	}
	changes, err := p.Install(ctx, targets, p.options)
	if err != nil {
		return transactionFailed("installing", err)
	}
	done := keep(stale, func(name string) bool {
		return slices.Contains(strings.Split(changes.Dict(p.Normalize(name)).Str("new"), ","), newer[name])
	})
	result := step.Changed("", changes)
	var comments []string
	if left := without(stale, done); len(left) > 0 {
		result.Outcome, comments = step.Failed, []string{"The following packages failed to update: " + sortedCommas(left)}
	}
	if len(done) > 0 {
		comments = append(comments, "The following packages were successfully installed/upgraded: "+sortedCommas(done))
	}
	result.Comment = strings.Join(comments, " ") + upToDate(" ", "were", current)
	return result, nil
}

func (p *pkgStep) uptodate(ctx context.Context) (step.Result, error) {
	newer, err := p.Upgrades(ctx, &p.options)
	if err != nil {
		return step.Result{}, err
	}
	stale, chosen := slices.Sorted(maps.Keys(newer)), p.Value("pkgs") != nil
	if chosen {
		stale = keep(stale, func(name string) bool { return slices.Contains(packages.Names(p.targets), name) })
	}
	if len(stale) == 0 {
		return step.Unchanged("System is already up-to-date"), nil
	}
	if p.Test {
		inventory, err := p.Inventory(ctx)
		if err != nil {
			return step.Result{}, err
		}
		return step.Planned("System update will be performed", p.upgradePlan(stale, newer, inventory)), nil
	}
	if !chosen {
		stale = nil
	}
	changes, err := p.Upgrade(ctx, stale, p.options)
	if err != nil {
		return transactionFailed("updating", err)
	}
	if left := keep(stale, func(name string) bool { return !changes.Has(name) }); len(left) > 0 {
		return failed("The following package(s) failed to update: "+commas(left), changes), nil
	}
	return step.Changed("Upgrade ran successfully", changes), nil
}
