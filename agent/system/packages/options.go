package packages

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"brine/agent/system/program"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
	"brine/internal/yaml"
)

// Options are the choices that the package functions and states share. Each provider reads those that it has in Salt.
type Options struct {
	// Refresh asks for fresh lists first. What takes a *Options clears it once they are.
	Refresh  bool
	FromRepo string

	SkipVerify, Reinstall, DownloadOnly, IgnoreEpoch bool

	// For apt. Recommends is nil to leave it to apt's configuration.
	Recommends                                                        value.Value
	OnlyUpgrade, ForceYes, ForceConfNew, DistUpgrade, AllowDowngrades bool
	FailHard                                                          bool
	CacheValid                                                        time.Duration
	Debconf                                                           string
	Env                                                               []string

	// For dnf.
	EnableRepos, DisableRepos, SetOpts                  []string
	DisableExcludes                                     string
	Exclude                                             []string
	UpdateHolds, Minimal, NoObsoletes, Security, Bugfix bool
	SkipBroken                                          bool
}

// RepoParams choose the repositories. They follow a function's own parameters, and end with the
// keywords that Salt passes over.
func RepoParams() []function.Param {
	return function.Params(
		function.Optional("repo", function.Text, nil), function.Optional("cache_valid_time", function.Number, nil),
		function.Optional("enablerepo", function.Any, nil), function.Optional("disablerepo", function.Any, nil),
		function.Optional("disableexcludes", function.Text, nil), function.Optional("setopt", function.Any, nil),
		function.Lacking("branch", nil), function.Keywords("kwargs"),
	)
}

func switches(names ...string) []function.Param {
	params := make([]function.Param, len(names))
	for i, name := range names {
		params[i] = function.Optional(name, function.Bool, value.Bool(false))
	}
	return params
}

// InstallParams are the keywords of whatever installs packages, with RepoParams.
func InstallParams() []function.Param {
	return slices.Concat(
		switches("only_upgrade", "force_yes", "force_conf_new"),
		function.Params(
			function.Optional("install_recommends", function.Bool, nil), function.Optional("env", function.Any, nil),
			function.Lacking("advisory_ids", nil), function.Lacking("diff_attr", nil), function.Lacking("timeout", nil),
		), RepoParams())
}

// UpgradeParams are the keywords of whatever upgrades all packages, with RepoParams.
func UpgradeParams() []function.Param {
	return slices.Concat(
		switches("skip_verify", "force_yes", "force_conf_new", "allow_downgrades", "downloadonly", "download_only", "minimal", "security", "bugfix", "skip-broken"),
		function.Params(
			function.Optional("obsoletes", function.Bool, value.Bool(true)), function.Optional("exclude", function.Any, nil),
			function.Optional("fromrepo", function.Text, nil), function.Lacking("diff_attr", nil),
		), RepoParams())
}

// OptionsOf reads those of the options that a call declares.
func OptionsOf(c *function.Call) Options {
	arg := func(name string) value.Value {
		if !c.Declares(name) {
			return nil
		}
		return c.Value(name)
	}
	on := func(name string) bool { return tool.IsTrue(arg(name)) }
	text := func(name string) string {
		if !value.Truthy(arg(name)) {
			return ""
		}
		return value.Text(arg(name))
	}
	seconds, _ := value.AsFloat(arg("cache_valid_time"))
	return Options{
		Refresh: on("refresh"), FromRepo: cmp.Or(text("fromrepo"), text("repo")),
		SkipVerify: on("skip_verify"), Reinstall: on("reinstall"), DownloadOnly: on("downloadonly") || on("download_only"), IgnoreEpoch: on("ignore_epoch"),
		Recommends: arg("install_recommends"), OnlyUpgrade: on("only_upgrade"), ForceYes: on("force_yes"), ForceConfNew: on("force_conf_new"),
		DistUpgrade: on("dist_upgrade"), AllowDowngrades: on("allow_downgrades"), FailHard: on("failhard"),
		CacheValid: time.Duration(seconds * float64(time.Second)), Debconf: text("debconf"), Env: tool.Variables(arg("env")),
		EnableRepos: tool.List(arg("enablerepo")), DisableRepos: tool.List(arg("disablerepo")), SetOpts: tool.List(arg("setopt")),
		DisableExcludes: text("disableexcludes"), Exclude: tool.List(arg("exclude")), UpdateHolds: on("update_holds"),
		Minimal: on("minimal"), NoObsoletes: arg("obsoletes") == value.Bool(false), Security: on("security"), Bugfix: on("bugfix"), SkipBroken: on("skip-broken"),
	}
}

// Target is one package that is asked for.
type Target struct {
	Name string
	// Version may be empty, or hold comparisons or wildcards.
	Version string
	// Source is where the package's file comes from, if not from a repository.
	Source string
}

// String is the target as Salt's comments show it.
func (t Target) String() string {
	if t.Version == "" || t.Source != "" {
		return t.Name
	}
	if slices.Contains([]byte("<>="), t.Version[0]) {
		return t.Name + t.Version
	}
	return t.Name + "=" + t.Version
}

// Names lists the targets' names.
func Names(targets []Target) []string {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.Name
	}
	return names
}

// TargetsOf reads a call's pkgs, or else its sources, or else its name and version.
func TargetsOf(c *function.Call) ([]Target, error) {
	hasSources := c.Declares("sources") && c.Bool("sources")
	switch {
	case c.Bool("pkgs") && hasSources:
		return nil, function.Errorf(function.Invalid, `Only one of "pkgs" and "sources" is permitted.`)
	case c.Bool("pkgs"):
		return parseTargets("pkgs", c.Value("pkgs"))
	case hasSources:
		return parseTargets("sources", c.Value("sources"))
	}
	var targets []Target
	for _, name := range tool.List(c.Value("name")) {
		t := targetNamed(name)
		if c.Declares("version") && c.Bool("version") {
			t.Version = value.Text(c.Value("version"))
		}
		targets = append(targets, t)
	}
	return targets, checkNames(Names(targets))
}

// targetNamed also reads apt's own "name=version".
func targetNamed(text string) Target {
	name, version, _ := strings.Cut(text, "=")
	if strings.ContainsAny(name, "<> ") {
		return Target{Name: text}
	}
	return Target{Name: name, Version: version}
}

func parseTargets(argument string, list value.Value) ([]Target, error) {
	malformed := function.Errorf(function.Invalid, "Invalidly formatted '%s' parameter: it must be a list, and each map in it must have one key", argument)
	if text, ok := value.AsString(list); ok {
		list, _ = yaml.Load([]byte(text)) // what is not YAML is not a list either
	}
	items, ok := value.AsItems(list)
	if !ok {
		return nil, malformed
	}
	var targets []Target
	for _, item := range items {
		name, detail := item, value.Value(nil)
		if pair, ok := item.(*value.Dict); ok && pair.Len() == 1 {
			name, detail = pair.At(0)
		}
		if !isScalar(name) || detail != nil && !isScalar(detail) || argument == "sources" && detail == nil {
			return nil, malformed
		}
		t := targetNamed(value.Text(name))
		if argument == "sources" {
			t.Source = value.Text(detail)
		} else if detail != nil {
			t.Version = value.Text(detail)
		}
		if slices.Contains(Names(targets), t.Name) {
			return nil, function.Errorf(function.Invalid, "The package %s is in '%s' more than once", t.Name, argument)
		}
		targets = append(targets, t)
	}
	return targets, checkNames(Names(targets))
}

func isScalar(v value.Value) bool {
	_, isText := value.AsString(v)
	_, isNumber := value.AsFloat(v)
	return isText || isNumber
}

func checkNames(names []string) error {
	for _, name := range names {
		// To apt-get, a last hyphen turns installing into removing.
		if len(name) > 0 && name[len(name)-1] == '-' {
			return function.Errorf(function.Invalid, "'%s' is not a valid package name", name)
		}
	}
	return program.Operands("package name", names...)
}
