package modules

import (
	"context"
	"maps"
	"slices"
	"strings"

	"brine/agent/system/packages"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

// pkgCall is a call with the machine's package manager.
type pkgCall struct {
	*function.Call
	*packages.Manager
	options packages.Options
}

func (m *Modules) pkgFunction(name, doc string, run func(pkgCall, context.Context) (value.Value, error), params ...[]function.Param) function.Function {
	return function.Function{Name: "pkg." + name, Doc: doc, Params: slices.Concat(params...), Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
		manager, err := packages.New(m.toolMachine(c), new(packages.Memory))
		if err != nil {
			return nil, err
		}
		return run(pkgCall{c, manager, packages.OptionsOf(c)}, ctx)
	}}
}

func pkgSwitch(name string, fallback value.Bool) function.Param {
	return function.Optional(name, function.Any, fallback)
}

func (m *Modules) pkgQueries() []function.Function {
	names, kwargs := function.Params(function.Rest("names")), function.Params(function.Keywords("kwargs"))
	fromRepo := append(function.Params(function.Optional("fromrepo", function.Text, nil)), packages.RepoParams()...)
	latest := m.pkgFunction("latest_version", "Gives the version that installing each package would bring, or nothing if that is installed.", pkgCall.latestVersion,
		names, function.Params(pkgSwitch("refresh", yes), pkgSwitch("show_installed", no)), fromRepo)
	upgrades := m.pkgFunction("list_upgrades", "Maps the packages that can be upgraded to their new versions.", func(c pkgCall, ctx context.Context) (value.Value, error) {
		found, err := c.Upgrades(ctx, &c.options)
		return pkgTexts(found), err
	}, function.Params(pkgSwitch("refresh", yes), pkgSwitch("dist_upgrade", yes)), fromRepo)
	return []function.Function{
		latest, latest.Alias("pkg.available_version"), upgrades, upgrades.Alias("pkg.list_updates"),
		m.pkgFunction("list_pkgs", "Maps the installed packages to their versions.", pkgCall.listPackages,
			function.Params(pkgSwitch("versions_as_list", no), pkgSwitch("removed", no), pkgSwitch("purge_desired", no), function.Lacking("attr", nil)), kwargs),
		m.pkgFunction("version", "Gives the installed version of each package. Names may hold wildcards.", pkgCall.version,
			names, function.Params(pkgSwitch("versions_as_list", no)), kwargs),
		m.pkgFunction("upgrade_available", "Reports whether there is a newer version of a package.", func(c pkgCall, ctx context.Context) (value.Value, error) {
			found, err := c.Latest(ctx, []string{c.Text("name")}, &c.options)
			return value.Bool(found[c.Text("name")] != ""), err
		}, softwareTexts("name"), function.Params(pkgSwitch("refresh", yes)), fromRepo),
		m.pkgFunction("list_repo_pkgs", "Maps packages to the versions in the repositories, newest first.", func(c pkgCall, ctx context.Context) (value.Value, error) {
			found, err := c.Available(ctx, c.names(), c.options)
			return pkgVersions(found, found.Names(), true), err
		}, names, function.Params(function.Lacking("byrepo", no), function.Lacking("cacheonly", no)), fromRepo),
		m.pkgFunction("version_cmp", "Orders two versions: -1, 0 or 1.", func(c pkgCall, _ context.Context) (value.Value, error) {
			return value.Int(c.Compare(c.Text("pkg1"), c.Text("pkg2"), c.options.IgnoreEpoch)), nil
		}, softwareTexts("pkg1", "pkg2"), function.Params(pkgSwitch("ignore_epoch", no)), kwargs),
		m.pkgFunction("normalize_name", "Drops from a name the architecture that goes without saying.", func(c pkgCall, _ context.Context) (value.Value, error) {
			return value.Str(c.Normalize(c.Text("name"))), nil
		}, softwareTexts("name")),
		m.pkgFunction("owner", "Names the package that each file belongs to.", pkgCall.owner, function.Params(function.Rest("paths")), kwargs),
		m.pkgFunction("file_list", "Lists the files of packages, or of all.", pkgCall.fileList, function.Params(function.Rest("packages")), kwargs),
		m.pkgFunction("file_dict", "Maps packages, or all, to their files.", func(c pkgCall, ctx context.Context) (value.Value, error) {
			files, err := c.files(ctx)
			return value.NewDict().Set("errors", value.NewList()).Set("packages", pkgVersions(files, files.Names(), true)), err
		}, function.Params(function.Rest("packages")), kwargs),
		m.pkgFunction("info_installed", "Describes installed packages, or all.", func(c pkgCall, ctx context.Context) (value.Value, error) {
			infos, err := c.Info(ctx, c.names())
			if err != nil && !c.options.FailHard && ctx.Err() == nil {
				return value.NewDict(), nil
			}
			return infos, err
		}, names, function.Params(pkgSwitch("failhard", yes), function.Lacking("attr", nil), function.Lacking("all_versions", no))),
		m.pkgFunction("list_holds", "Names the packages that are kept at their version.", func(c pkgCall, ctx context.Context) (value.Value, error) {
			return softwareList(c.Holds(ctx))
		}, function.Params(function.Lacking("pattern", nil), function.Lacking("full", no))),
	}
}

func (c pkgCall) names() []string { return value.Strings(value.NewList(c.Rest...)) }

func pkgTexts(texts map[string]string) *value.Dict {
	all := value.NewDict()
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		all.SetStr(name, texts[name])
	}
	return all
}

func pkgVersions(versions packages.Versions, names []string, asList bool) *value.Dict {
	all := value.NewDict()
	for _, name := range names {
		if asList {
			all.Set(name, value.FromStrings(versions[name]))
		} else {
			all.SetStr(name, versions.Of(name))
		}
	}
	return all
}

// pkgSingle gives the answer for one name without the map around it.
func pkgSingle(answers *value.Dict) value.Value {
	switch answers.Len() {
	case 0:
		return value.Str("")
	case 1:
		_, only := answers.At(0)
		return only
	}
	return answers
}

func (c pkgCall) listPackages(ctx context.Context) (value.Value, error) {
	inventory, err := c.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	listed := inventory.Installed
	if tool.IsTrue(c.Value("removed")) {
		listed = inventory.Removed
	} else if tool.IsTrue(c.Value("purge_desired")) {
		listed = inventory.PurgeDesired
	}
	return pkgVersions(listed, listed.Names(), tool.IsTrue(c.Value("versions_as_list"))), nil
}

func (c pkgCall) version(ctx context.Context) (value.Value, error) {
	inventory, err := c.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	single := len(c.Rest) > 0
	for _, name := range c.names() {
		if strings.Contains(name, "*") {
			names, single = append(names, inventory.Installed.Matching(name)...), false
		} else {
			names = append(names, name)
		}
	}
	versions := pkgVersions(inventory.Installed, names, tool.IsTrue(c.Value("versions_as_list")))
	if single {
		return pkgSingle(versions), nil
	}
	return versions, nil
}

func (c pkgCall) latestVersion(ctx context.Context) (value.Value, error) {
	find := c.Latest
	if tool.IsTrue(c.Value("show_installed")) {
		find = c.Candidates
	}
	found, err := find(ctx, c.names(), &c.options)
	return pkgSingle(pkgTexts(found)), err
}

func (c pkgCall) owner(ctx context.Context) (value.Value, error) {
	owners := value.NewDict()
	for _, path := range c.names() {
		name, err := c.Owner(ctx, path)
		if err != nil {
			return nil, err
		}
		owners.SetStr(path, name)
	}
	return pkgSingle(owners), nil
}

// files maps each package to its files.
func (c pkgCall) files(ctx context.Context) (packages.Versions, error) {
	inventory, err := c.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	names, files := c.names(), packages.Versions{}
	if len(names) == 0 {
		names = inventory.Installed.Names()
	}
	for _, name := range names {
		if files[name], err = c.Files(ctx, name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (c pkgCall) fileList(ctx context.Context) (value.Value, error) {
	files, err := c.files(ctx)
	all := slices.Concat(slices.Collect(maps.Values(files))...)
	slices.Sort(all)
	return value.NewDict().Set("errors", value.NewList()).Set("files", value.FromStrings(slices.Compact(all))), err
}
