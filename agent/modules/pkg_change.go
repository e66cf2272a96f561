package modules

import (
	"context"

	"brine/agent/system/packages"
	"brine/agent/system/repos"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

func (m *Modules) pkgChanges() []function.Function {
	optional := func(name string, kind function.Type) function.Param { return function.Optional(name, kind, nil) }
	name, pkgs, sources, version := optional("name", function.Text), optional("pkgs", function.Any), optional("sources", function.Any), optional("version", function.Text)
	removing := function.Params(name, pkgs, version, optional("env", function.Any), function.Keywords("kwargs"))
	holding := function.Params(name, pkgs, sources, function.Keywords("kwargs"))
	// targeted runs a function of the call's packages in one of its two directions.
	targeted := func(run func(pkgCall, context.Context, []packages.Target, bool) (value.Value, error), on bool) func(pkgCall, context.Context) (value.Value, error) {
		return func(c pkgCall, ctx context.Context) (value.Value, error) {
			targets, err := packages.TargetsOf(c.Call)
			if err != nil {
				return nil, err
			}
			return run(c, ctx, targets, on)
		}
	}
	return []function.Function{
		m.pkgFunction("refresh_db", "Fetches the repositories' lists.", func(c pkgCall, ctx context.Context) (value.Value, error) {
			return c.Refresh(ctx, c.options)
		}, function.Params(optional("cache_valid_time", function.Number), pkgSwitch("failhard", no), optional("fromrepo", function.Text),
			optional("enablerepo", function.Any), optional("disablerepo", function.Any), optional("setopt", function.Any), function.Keywords("kwargs"))),
		m.pkgFunction("install", "Installs packages, and returns the versions that changed.", pkgCall.install, function.Params(
			name, pkgSwitch("refresh", no), optional("fromrepo", function.Text), pkgSwitch("skip_verify", no), optional("debconf", function.Text), pkgs, sources,
			pkgSwitch("reinstall", no), pkgSwitch("downloadonly", no), pkgSwitch("ignore_epoch", no), version, pkgSwitch("update_holds", no), softwareSaltenv(),
		), packages.InstallParams()),
		m.pkgFunction("remove", "Removes packages. Names may hold wildcards.", targeted(pkgCall.remove, false), removing),
		m.pkgFunction("purge", "Removes packages with their configuration.", targeted(pkgCall.remove, true), removing),
		m.pkgFunction("upgrade", "Upgrades all packages, or the named ones.", pkgCall.upgrade,
			function.Params(pkgSwitch("refresh", yes), pkgSwitch("dist_upgrade", no), name, pkgs), packages.UpgradeParams()),
		m.pkgFunction("autoremove", "Removes the packages that were installed for others that have gone.", func(c pkgCall, ctx context.Context) (value.Value, error) {
			if c.Bool("list_only") {
				return softwareList(c.Unneeded(ctx))
			}
			return c.Autoremove(ctx, c.Bool("purge"))
		}, function.Params(pkgSwitch("list_only", no), pkgSwitch("purge", no))),
		m.pkgFunction("hold", "Keeps packages at their version.", targeted(pkgCall.hold, true), holding),
		m.pkgFunction("unhold", "Lets packages change their version again.", targeted(pkgCall.hold, false), holding),
	}
}

func (c pkgCall) install(ctx context.Context) (value.Value, error) {
	targets, err := packages.TargetsOf(c.Call)
	if err != nil {
		return nil, err
	}
	return c.Install(ctx, targets, c.options)
}

func (c pkgCall) remove(ctx context.Context, targets []packages.Target, purge bool) (value.Value, error) {
	return c.Remove(ctx, targets, purge, c.options)
}

func (c pkgCall) upgrade(ctx context.Context) (value.Value, error) {
	// With dnf, Salt's first parameter is the name. Taking one for refresh would upgrade everything.
	if word, isText := c.Value("refresh").(value.Str); isText && !tool.IsTrue(word) {
		return nil, function.Errorf(function.Invalid, "refresh must be True or False; to upgrade one package, write name=%s", word)
	}
	targets, err := packages.TargetsOf(c.Call)
	if err != nil {
		return nil, err
	}
	return c.Upgrade(ctx, packages.Names(targets), c.options)
}

func (c pkgCall) hold(ctx context.Context, targets []packages.Target, hold bool) (value.Value, error) {
	if len(targets) == 0 {
		return nil, function.Errorf(function.Invalid, "One of name, pkgs, or sources must be specified.")
	}
	outcomes, err := c.SetHolds(ctx, packages.Names(targets), hold, false)
	all := value.NewDict()
	for _, outcome := range outcomes {
		all.Set(outcome.Name, outcome.Dict())
	}
	return all, err
}

func (m *Modules) pkgRepoFunctions() []function.Function {
	declare := func(name, doc string, params []function.Param, run func(context.Context, *function.Call, repos.Store) (value.Value, error)) function.Function {
		return function.Function{Name: name, Doc: doc, Params: params, Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			store, err := repos.Open(m.toolMachine(c), new(packages.Memory), tool.List(c.Value("basedir")))
			if err != nil {
				return nil, err
			}
			return run(ctx, c, store)
		}}
	}
	text := func(name string) function.Param { return function.Optional(name, function.Text, nil) }
	anywhere := function.Params(function.Optional("basedir", function.Any, nil), function.Keywords("kwargs"))
	one := append(softwareTexts("repo"), anywhere...)
	aptKey := function.Optional("aptkey", function.Bool, yes)
	return []function.Function{
		declare("pkg.list_repos", "Lists the configured repositories.", anywhere, func(_ context.Context, _ *function.Call, s repos.Store) (value.Value, error) {
			return s.List()
		}),
		declare("pkg.get_repo", "Describes one repository.", one, func(_ context.Context, c *function.Call, s repos.Store) (value.Value, error) {
			return s.Get(c.Text("repo"))
		}),
		declare("pkg.del_repo", "Removes a repository.", one, func(ctx context.Context, c *function.Call, s repos.Store) (value.Value, error) {
			return softwareText(s.Delete(ctx, c.Text("repo")))
		}),
		declare("pkg.mod_repo", "Adds or changes a repository. For dnf, other keywords go into its file.",
			append(append(softwareTexts("repo"), softwareSaltenv(), function.ByName()), repos.Params()...),
			func(ctx context.Context, c *function.Call, s repos.Store) (value.Value, error) {
				return s.Set(ctx, c.Text("repo"), repos.SettingsOf(c))
			}),
		{
			Name: "pkg.add_repo_key", Doc: "Makes apt trust a key from a file, from text or from a key server.",
			Params: function.Params(text("path"), text("text"), text("keyserver"), text("keyid"), softwareSaltenv(), aptKey, text("keydir"), text("keyfile")),
			Run:    m.pkgAddKey,
		}, {
			Name: "pkg.del_repo_key", Doc: "Removes a key from those that apt trusts.",
			Params: function.Params(text("name"), aptKey, text("keydir"), function.Required("keyid", function.Text), function.Lacking("keyid_ppa", no)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return c.Value("keyid"), repos.Keys{AptKey: c.Bool("aptkey"), Keyring: c.Text("keydir")}.Delete(ctx, c.Text("keyid"))
			},
		},
	}
}

func (m *Modules) pkgAddKey(ctx context.Context, c *function.Call) (value.Value, error) {
	key := repos.Key{Source: c.Text("path"), Text: c.Text("text"), Server: c.Text("keyserver")}
	if key.Source == "" && key.Text == "" {
		if key.IDs = tool.List(c.Value("keyid")); len(key.IDs) == 0 {
			return nil, function.Errorf(function.Invalid, "One of path, text or keyid must be given")
		}
	}
	folder := repos.KeyFolder
	if c.Bool("keydir") {
		folder = c.Text("keydir")
	}
	return yes, repos.Keys{Machine: m.toolMachine(c), AptKey: c.Bool("aptkey"), Keyring: folder + "/" + c.Text("keyfile")}.Add(ctx, key)
}
