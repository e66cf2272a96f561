package modules

import (
	"context"
	"maps"
	"slices"
	"strings"

	"brine/agent/system/python"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

// pipCall is a call with the pip that it names.
type pipCall struct {
	*function.Call
	pip python.Pip
}

func (m *Modules) pipFunctions() []function.Function {
	declare := func(name, doc string, run func(pipCall, context.Context) (value.Value, error), first []function.Param, more ...function.Param) function.Function {
		return function.Function{Name: "pip." + name, Doc: doc, Params: slices.Concat(first, python.PipParams(), more),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return run(pipCall{c, python.PipOf(m.toolMachine(c), c)}, ctx)
			}}
	}
	optional := func(name string) function.Param { return function.Optional(name, function.Any, nil) }
	what := function.Params(optional("pkgs"), optional("requirements"))
	return []function.Function{
		declare("install", "Installs Python packages.", func(c pipCall, ctx context.Context) (value.Value, error) { return c.change(ctx, c.pip.Install) },
			what, append(function.Params(function.ByName(), softwareSaltenv()), python.InstallParams()...)...),
		declare("uninstall", "Removes Python packages.", func(c pipCall, ctx context.Context) (value.Value, error) { return c.change(ctx, c.pip.Uninstall) },
			what, function.ByName(), softwareSaltenv(), optional("log"), optional("proxy"), optional("timeout"), function.Optional("extra_args", function.List, nil)),
		declare("version", "Gives pip's own version.", func(c pipCall, ctx context.Context) (value.Value, error) { return softwareText(c.pip.Version(ctx)) }, nil),
		declare("freeze", "Lists what is installed, as requirements.", func(c pipCall, ctx context.Context) (value.Value, error) { return softwareList(c.pip.Freeze(ctx)) }, nil),
		declare("list", "Maps the installed packages, or those whose names start with prefix, to their versions.", pipCall.list,
			function.Params(function.Optional("prefix", function.Text, nil))),
		declare("is_installed", "Reports whether a package is installed.", func(c pipCall, ctx context.Context) (value.Value, error) {
			installed, err := c.pip.Installed(ctx, "")
			return value.Bool(installed[python.Normalize(c.Text("pkgname"))] != ""), err
		}, softwareTexts("pkgname")),
		declare("list_upgrades", "Maps the outdated packages to their newest versions.", func(c pipCall, ctx context.Context) (value.Value, error) {
			outdated, err := c.pip.Outdated(ctx)
			newest := value.NewDict()
			for _, project := range outdated {
				newest.SetStr(project.Name, project.Latest+" ["+project.LatestType+"]")
			}
			return newest, err
		}, nil),
		declare("upgrade_available", "Reports whether a package is outdated.", func(c pipCall, ctx context.Context) (value.Value, error) {
			outdated, err := c.pip.Outdated(ctx)
			return value.Bool(slices.ContainsFunc(outdated, func(p python.Project) bool { return python.Normalize(p.Name) == python.Normalize(c.Text("pkg")) })), err
		}, softwareTexts("pkg")),
		declare("upgrade", "Upgrades all outdated packages.", pipCall.upgrade, nil),
		{
			Name: "virtualenv.create", Doc: "Makes a Python virtual environment.",
			Params: slices.Concat(softwareTexts("path"), python.VenvParams(), function.Params(function.Keywords("kwargs"))),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				out, err := python.CreateVenv(ctx, m.toolMachine(c), c.Text("path"), c)
				c.Retcode = out.Status
				return out.Dict(), err
			},
		},
	}
}

func (c pipCall) change(ctx context.Context, run func(context.Context, python.Request) (tool.Output, error)) (value.Value, error) {
	if !c.Bool("pkgs") && !c.Bool("requirements") && c.Declares("editable") && !c.Bool("editable") {
		return value.NewDict().Set("retcode", value.Int(0)).SetStr("stdout", "No packages to install."), nil
	}
	out, err := run(ctx, python.Request{Packages: python.Packages(c.Value("pkgs")), Requirements: tool.List(c.Value("requirements")), Options: python.OptionsOf(c.Call)})
	c.Retcode = out.Status
	return out.Dict(), err
}

func (c pipCall) list(ctx context.Context) (value.Value, error) {
	installed, err := c.pip.Installed(ctx, "")
	maps.DeleteFunc(installed, func(name, _ string) bool { return !strings.HasPrefix(name, python.Normalize(c.Text("prefix"))) })
	return pkgTexts(installed), err
}

func (c pipCall) upgrade(ctx context.Context) (value.Value, error) {
	outdated, err := c.pip.Outdated(ctx)
	if err != nil {
		return nil, err
	}
	changes, complaints, err := c.pip.UpgradeAll(ctx, outdated)
	return value.NewDict().Set("changes", changes).Set("result", value.Bool(complaints == "")).SetStr("comment", complaints), err
}
