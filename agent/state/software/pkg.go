package software

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/packages"
	"brine/internal/function"
	"brine/internal/value"
)

// pkgStep is a step with what every pkg state starts from.
type pkgStep struct {
	*step.Step
	*packages.Manager
	targets []packages.Target
	options packages.Options
}

func lacksPackages(s *step.Step) string { return packages.Lacks(s.Grains) }

// pkgState declares a state whose answer to a watched change is to run again.
func pkgState(name, doc string, apply func(*pkgStep, context.Context) (step.Result, error), params ...[]function.Param) step.Function {
	run := func(ctx context.Context, s *step.Step) (step.Result, error) {
		manager, err := packages.New(machineOf(s), step.Shared[packages.Memory](s.Run))
		if err != nil {
			return step.Result{}, err
		}
		p := &pkgStep{Step: s, Manager: manager, options: packages.OptionsOf(s.Call)}
		// With no packages listed, the name is one, except where Salt takes it for a mere label.
		_, listed := value.AsItems(s.Value("pkgs"))
		label := name == "pkg.uptodate" || listed && name != "pkg.removed" && name != "pkg.purged"
		if s.Bool("pkgs") || !label {
			if p.targets, err = packages.TargetsOf(s.Call); err != nil {
				return step.Result{}, err
			}
		}
		return apply(p, ctx)
	}
	return step.Function{
		Name: name, Doc: doc, Apply: run, Watch: run, Lacks: lacking(lacksPackages, lacksSource("sources")),
		Params: named(slices.Concat(function.Params(anything("pkgs")), slices.Concat(params...))...),
	}
}

func pkgStates() []step.Function {
	versioned := function.Params(anything("version"), function.Optional("normalize", function.Bool, yes), function.Optional("ignore_epoch", function.Bool, nil))
	fetching := function.Params(anything("refresh"), anything("fromrepo"), off("skip_verify"), off("update_holds"), text("debconf"))
	removing := function.Params(anything("env"), passedOver())
	return []step.Function{
		pkgState("pkg.installed", "Ensures that packages are installed, in a version if one is given.", (*pkgStep).installed, versioned, fetching,
			function.Params(anything("sources"), off("allow_updates"), off("reinstall"), function.Optional("hold", function.Bool, nil),
				off("resolve_capabilities"), off("skip_suggestions"), function.Lacking("pkg_verify", no), function.Lacking("verify_ssl", yes),
				function.Lacking("downloadonly", no)), packages.InstallParams()),
		pkgState("pkg.latest", "Ensures that packages are installed in their newest version.", (*pkgStep).latest, fetching,
			function.Params(function.Lacking("sources", nil)), packages.InstallParams()),
		pkgState("pkg.removed", "Ensures that packages are not installed.",
			func(p *pkgStep, ctx context.Context) (step.Result, error) { return p.uninstalled(ctx, "remove") }, versioned, removing),
		pkgState("pkg.purged", "Ensures that neither packages nor their configuration are installed.",
			func(p *pkgStep, ctx context.Context) (step.Result, error) { return p.uninstalled(ctx, "purge") }, versioned, removing),
		pkgState("pkg.uptodate", "Ensures that all packages, or those in pkgs, are upgraded.", (*pkgStep).uptodate,
			function.Params(off("refresh"), off("dist_upgrade")), packages.UpgradeParams()),
		pkgState("pkg.held", "Ensures that packages keep their version, and with replace that no others do.", (*pkgStep).held,
			function.Params(anything("version"), off("replace"), passedOver())),
		pkgState("pkg.unheld", "Ensures that packages, or with all any, are free to change their version.", (*pkgStep).unheld,
			function.Params(anything("version"), off("all"), passedOver())),
	}
}

func (p *pkgStep) rules() packages.Rules {
	if p.Value("ignore_epoch") == nil {
		return packages.Rules{}
	}
	return packages.Rules{IgnoreEpoch: &p.options.IgnoreEpoch}
}

// transactionFailed keeps what a failed transaction did change.
func transactionFailed(doing string, err error) (step.Result, error) {
	if failure, ok := errors.AsType[*packages.Failure](err); ok {
		return failed(failure.Comment(), failure.Changes), nil
	}
	return step.Result{}, fmt.Errorf("An error was encountered while %s package(s): %w", doing, err)
}

func commas(names []string) string { return strings.Join(names, ", ") }

func sortedCommas(names []string) string { return commas(slices.Sorted(slices.Values(names))) }

// keep returns the items that pass a test.
func keep[T any](items []T, passes func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !passes(item) })
}

func without(names, others []string) []string {
	return keep(names, func(name string) bool { return !slices.Contains(others, name) })
}

func (p *pkgStep) removable(inventory *packages.Inventory, purge bool) (names []string, versioned bool) {
	for _, t := range p.targets {
		for _, name := range inventory.Installed.Matching(p.Normalize(t.Name)) {
			versioned = versioned || t.Version != ""
			if p.Satisfies(inventory.Installed[name], t.Version, p.rules()) {
				names = append(names, name)
			}
		}
		if purge {
			names = append(names, inventory.Removed.Matching(p.Normalize(t.Name))...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), versioned
}

func (p *pkgStep) uninstalled(ctx context.Context, action string) (step.Result, error) {
	purge, done := action == "purge", action+"d"
	inventory, err := p.Inventory(ctx)
	if err != nil {
		return step.Result{}, err
	}
	present, versioned := p.removable(inventory, purge)
	switch {
	case len(present) == 0 && purge:
		return step.Unchanged("None of the targeted packages are installed or partially installed"), nil
	case len(present) == 0 && versioned:
		return step.Unchanged("All specified packages (matching specified versions) are already absent"), nil
	case len(present) == 0:
		return step.Unchanged("All specified packages are already absent"), nil
	case p.Test:
		changes := value.NewDict()
		for _, name := range present {
			changes.Set(name, packages.Change{New: done}.Dict())
		}
		return step.Planned(fmt.Sprintf("The following packages will be %s: %s.", done, commas(present)), changes), nil
	}
	changes, err := p.Remove(ctx, p.targets, purge, p.options)
	if err != nil {
		return transactionFailed(strings.TrimSuffix(action, "e")+"ing", err)
	}
	if inventory, err = p.Inventory(ctx); err != nil {
		return step.Result{}, err
	}
	if left, _ := p.removable(inventory, purge); len(left) > 0 {
		return failed(fmt.Sprintf("The following packages failed to %s: %s.", action, commas(left)), changes), nil
	}
	absent := keep(packages.Names(p.targets), func(name string) bool {
		return !strings.Contains(name, "*") && !slices.Contains(present, p.Normalize(name))
	})
	if len(absent) > 0 {
		return step.Changed(fmt.Sprintf("The following packages were not installed: %s The following packages were %s: %s.",
			sortedCommas(absent), done, commas(present)), changes), nil
	}
	return step.Changed("All targeted packages were "+done+".", changes), nil
}

func (p *pkgStep) held(ctx context.Context) (step.Result, error) {
	if len(p.targets) == 0 && !p.Bool("replace") {
		return step.Unchanged("No packages to be held provided"), nil
	}
	holds, err := p.Holds(ctx)
	if err != nil {
		return step.Result{}, err
	}
	var release []string
	if p.Bool("replace") {
		release = without(holds, packages.Names(p.targets))
	}
	return p.changeHolds(ctx, without(packages.Names(p.targets), holds), release)
}

func (p *pkgStep) unheld(ctx context.Context) (step.Result, error) {
	if len(p.targets) == 0 && !p.Bool("all") {
		return step.Unchanged("No packages to be unheld provided"), nil
	}
	holds, err := p.Holds(ctx)
	if err != nil {
		return step.Result{}, err
	}
	return p.changeHolds(ctx, nil, keep(holds, func(name string) bool { return p.Bool("all") || slices.Contains(packages.Names(p.targets), name) }))
}

// changeHolds, like Salt, gives a dry run's plan in the comment alone.
func (p *pkgStep) changeHolds(ctx context.Context, hold, release []string) (step.Result, error) {
	outcomes, err := p.SetHolds(ctx, hold, true, p.Test)
	if err != nil {
		return step.Result{}, err
	}
	released, err := p.SetHolds(ctx, release, false, p.Test)
	if err != nil {
		return step.Result{}, err
	}
	result := step.Changed("No changes made", value.NewDict())
	var comments []string
	for i, outcome := range append(outcomes, released...) {
		switch {
		case outcome.Planned && i < len(hold):
			outcome.Comment = "The following package would be held: " + outcome.Name
		case outcome.Planned:
			outcome.Comment = "The following package would be unheld: " + outcome.Name
		case outcome.Failed:
			result.Outcome = step.Failed
		case outcome.Change != nil:
			result.Changes.Set(outcome.Name, outcome.Dict())
			if i < len(hold) {
				outcome.Comment = strings.TrimSuffix(outcome.Comment, ".")
			}
		}
		comments = append(comments, outcome.Comment)
		result.Comment = strings.Join(comments, "\n")
	}
	return result, nil
}
