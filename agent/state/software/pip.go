package software

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/python"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

func pythonStates() []step.Function {
	return append([]step.Function{{
		Name: "pip.installed", Doc: "Ensures that Python packages are installed.", Apply: pipInstalled,
		Params: named(slices.Concat(function.Params(function.Optional("pkgs", function.List, nil), text("pip_bin"), anything("requirements")),
			python.PipParams(), python.InstallParams())...),
	}, {
		Name: "pip.removed", Doc: "Ensures that a Python package is not installed.", Apply: pipRemoved,
		Params: named(append(python.PipParams(), anything("requirements"), text("log"), text("proxy"), text("timeout"))...),
	}, {
		Name: "pip.uptodate", Doc: "Ensures that all Python packages are upgraded.", Apply: pipUptodate, Params: named(python.PipParams()...),
	}}, virtualenvStates()...)
}

// pipStep is one pip.installed.
type pipStep struct {
	*step.Step
	pip    python.Pip
	target string
}

func pipInstalled(ctx context.Context, s *step.Step) (step.Result, error) {
	p := pipStep{Step: s, pip: python.PipOf(machineOf(s), s.Call)}
	p.pip.BinEnv = cmp.Or(p.pip.BinEnv, s.Text("pip_bin"))
	p.target, _ = value.AsString(s.Value("target"))
	var wanted []string
	for _, item := range s.Items("pkgs") {
		if pair, ok := item.(*value.Dict); ok && pair.Len() == 1 {
			name, versions := pair.At(0)
			item = value.Str(value.Text(name) + " " + value.Text(versions))
		}
		wanted = append(wanted, value.Text(item))
	}
	if len(wanted) == 0 {
		wanted = []string{s.Name()}
	}
	result, err := p.install(ctx, wanted)
	if err != nil {
		result = failed(fmt.Sprintf("Error installing '%s': %v", s.Name(), err), nil)
	}
	result.Extra = value.NewDict().SetStr("name", strings.Join(wanted, ";"))
	return result, nil
}

func (p pipStep) install(ctx context.Context, wanted []string) (step.Result, error) {
	before, err := p.pip.Installed(ctx, p.target)
	if err != nil {
		return step.Result{}, err
	}
	if p.Bool("requirements") || p.Bool("editable") {
		return p.installFiles(ctx, before)
	}
	var missing []python.Requirement
	comment := ""
	for _, text := range wanted {
		requirement, err := python.ParseRequirement(text)
		if err != nil {
			return failed(err.Error(), nil), nil
		}
		if met, err := p.met(ctx, requirement, before); err != nil {
			return step.Result{}, err
		} else if met {
			comment += "Python package " + text + " was already installed\n"
		} else {
			missing = append(missing, requirement)
		}
	}
	switch {
	case len(missing) == 0:
		return step.Unchanged(comment + "All specified packages are already installed" + pick(p.Bool("upgrade"), " and up-to-date", "")), nil
	case p.Test && len(wanted) > 1:
		return step.Planned("Python package(s) set to be installed:\n"+strings.Join(wanted, "\n"), nil), nil
	case p.Test:
		return step.Planned("Python package "+wanted[0]+" is set to be installed", nil), nil
	}
	result, err := p.installMissing(ctx, missing, before)
	result.Comment = comment + result.Comment
	return result, err
}

func (p pipStep) met(ctx context.Context, r python.Requirement, installed map[string]string) (bool, error) {
	have, present := installed[r.Project]
	if !present || !r.Allows(have) || p.Bool("force_reinstall") || p.Bool("ignore_installed") {
		return false, nil
	}
	if !p.Bool("upgrade") {
		return true, nil
	}
	versions, err := p.pip.Versions(ctx, r.Project, python.IndexOptions(p.Call))
	return !slices.ContainsFunc(versions, func(version string) bool {
		return python.Compare(version, have) > 0 && r.Allows(version) && (!python.Prerelease(version) || r.NamesPrerelease() || p.Bool("pre_releases"))
	}), err
}

func installedAny(out tool.Output) bool {
	return strings.Contains(out.Stdout, "Successfully installed ")
}

func (p pipStep) installMissing(ctx context.Context, missing []python.Requirement, before map[string]string) (step.Result, error) {
	request := python.Request{Options: python.OptionsOf(p.Call)}
	for _, r := range missing {
		request.Packages = append(request.Packages, r.Text)
	}
	out, err := p.pip.Install(ctx, request)
	if err != nil {
		return step.Result{}, err
	} else if !out.OK() {
		return failed(fmt.Sprintf("Failed to install packages: %s. Error: %s %s", commas(request.Packages), out.Stdout, out.Stderr), nil), nil
	}
	after, err := p.pip.Installed(ctx, p.target)
	if err != nil {
		return step.Result{}, err
	}
	result := step.Changed("All packages were successfully installed", value.NewDict())
	for _, r := range missing {
		switch version := after[r.Project]; {
		case !installedAny(out) && maps.Equal(before, after):
		case r.Project == "":
			result.Changes.SetStr(r.Text+"==???", "Installed")
		case version != "":
			result.Changes.SetStr(r.Project+"=="+version, "Installed")
		case !r.Conditional:
			result.Comment = "There was no error installing package '" + r.Text + "' although it does not show when calling 'pip.freeze'."
		}
	}
	return result, nil
}

// installFiles leaves it to pip to tell what requirements files and editable projects need.
func (p pipStep) installFiles(ctx context.Context, before map[string]string) (step.Result, error) {
	sentences := func(onRequirements, onEditable string) string {
		return strings.TrimSpace(strings.ReplaceAll(pick(p.Bool("requirements"), onRequirements, ""), "%s", value.Text(p.Value("requirements"))) + " " +
			strings.ReplaceAll(pick(p.Bool("editable"), onEditable, ""), "%s", value.Text(p.Value("editable"))))
	}
	if p.Test {
		return step.Planned(sentences("Requirements file '%s' will be processed.",
			`Package will be installed in editable mode (i.e. setuptools "develop mode") from %s.`), nil), nil
	}
	out, err := p.pip.Install(ctx, python.Request{Requirements: tool.List(p.Value("requirements")), Options: python.OptionsOf(p.Call)})
	if err != nil {
		return step.Result{}, err
	} else if !out.OK() {
		return failed(sentences(`Unable to process requirements file "%s"`, "Unable to install from VCS checkout %s.")+" Error: "+out.Stdout+" "+out.Stderr, nil), nil
	}
	after, err := p.pip.Installed(ctx, p.target)
	changed := installedAny(out) || !maps.Equal(before, after)
	changes := value.NewDict()
	for _, kind := range []string{"requirements", "editable"} {
		if changed && p.Bool(kind) {
			changes.Set(kind, yes)
		}
	}
	return step.Changed(sentences(pick(changed, "Successfully processed requirements file %s.", "Requirements were already installed."),
		"Package successfully installed from VCS checkout %s."), changes), err
}

func pipRemoved(ctx context.Context, s *step.Step) (step.Result, error) {
	pip, name := python.PipOf(machineOf(s), s.Call), s.Name()
	switch installed, err := pip.Installed(ctx, ""); {
	case err != nil:
		return step.Result{}, fmt.Errorf("Error uninstalling '%s': %w", name, err)
	case installed[python.Normalize(name)] == "":
		return step.Unchanged("Package is not installed."), nil
	case s.Test:
		return step.Planned("Package "+name+" is set to be removed", nil), nil
	}
	request := python.Request{Packages: []string{name}, Requirements: tool.List(s.Value("requirements")), Options: python.OptionsOf(s.Call)}
	if _, err := tool.Checked(pip.Uninstall(ctx, request)); err != nil {
		return step.Result{}, fmt.Errorf("Could not remove package. %w", err)
	}
	return step.Changed("Package was successfully removed.", value.NewDict().SetStr(name, "Removed")), nil
}

func pipUptodate(ctx context.Context, s *step.Step) (step.Result, error) {
	pip := python.PipOf(machineOf(s), s.Call)
	outdated, err := pip.Outdated(ctx)
	switch {
	case err != nil:
		return step.Result{}, err
	case len(outdated) == 0:
		return step.Unchanged("System is already up-to-date."), nil
	case s.Test:
		return step.Planned("System update will be performed", nil), nil
	}
	changes, complaints, err := pip.UpgradeAll(ctx, outdated)
	if err != nil || complaints != "" {
		return failed(complaints, changes), err
	}
	return step.Changed("Upgrade successful.", value.NewDict().Set("changes", changes).Set("result", yes).SetStr("comment", "")), nil
}
