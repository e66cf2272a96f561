package software

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/python"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

// venvPipParams are pip's choices, some of them with a prefix.
const venvPipParams = "index_url extra_index_url pre_releases no_deps proxy no_binary find_links no_index trusted_host cert timeout force_reinstall " +
	"pip_download_cache pip_exists_action pip_ignore_installed pip_upgrade pip_no_cache_dir pip_cache_dir"

func virtualenvStates() []step.Function {
	params := append(python.VenvParams(), text("cwd"), function.Optional("env_vars", function.Dict, nil))
	for name := range strings.FieldsSeq("requirements pip_pkgs " + venvPipParams) {
		params = append(params, anything(name))
	}
	for name := range strings.FieldsSeq("use_wheel no_use_wheel pip_download process_dependency_links") {
		params = append(params, function.Lacking(name, no))
	}
	managed := step.Function{
		Name: "virtualenv.managed", Doc: "Ensures that a Python virtual environment exists, with its packages.", Apply: virtualenvManaged,
		Params: named(append(params, function.Optional("extra_args", function.List, nil), passedOver())...),
	}
	alias := managed
	alias.Name = "virtualenv.manage"
	return []step.Function{managed, alias}
}

func virtualenvManaged(ctx context.Context, s *step.Step) (step.Result, error) {
	name := s.Name()
	pip := python.Pip{Machine: machineOf(s), BinEnv: name, User: s.Text("user"), Dir: s.Text("cwd"), Env: tool.Variables(s.Value("env_vars"))}
	_, err := os.Stat(filepath.Join(name, "bin", "python"))
	exists, changes := err == nil, value.NewDict()
	if exists && s.Bool("clear") {
		cleared, err := pip.Freeze(ctx)
		if err != nil {
			return step.Result{}, err
		}
		changes.Set("cleared_packages", value.FromStrings(cleared)).SetStr("old", "")
	}
	result := step.Changed("virtualenv exists", changes)
	switch create := !exists || s.Bool("clear"); {
	case s.Test && create:
		return step.Planned("Virtualenv "+name+" is set to be "+pick(exists, "cleared", "created"), changes), nil
	case s.Test:
		return step.Unchanged("Virtualenv " + name + " is already created"), nil
	case create:
		if _, err := tool.Checked(python.CreateVenv(ctx, pip.Machine, name, s.Call)); err != nil {
			return step.Result{}, fmt.Errorf("Failed to create virtualenv: %w", err)
		}
		changes.SetStr("new", "") // Salt looks for Python's version where Python 3 no longer prints it
		result.Comment = pick(s.Bool("clear"), "Cleared existing virtualenv", "Created new virtualenv")
	}
	if s.Bool("requirements") || s.Bool("pip_pkgs") {
		if err := fillVenv(ctx, s, pip, changes); err != nil {
			return failed(result.Comment+"\n"+err.Error(), changes), nil
		}
	}
	return result, nil
}

// fillVenv installs an environment's packages, and adds what that changed to changes even if it fails.
func fillVenv(ctx context.Context, s *step.Step, pip python.Pip, changes *value.Dict) error {
	before, err := pip.Freeze(ctx)
	if err != nil {
		return err
	}
	request := python.Request{Packages: python.Packages(s.Value("pip_pkgs")), Requirements: tool.List(s.Value("requirements")), Options: python.ExtraArgs(s.Call)}
	for name := range strings.FieldsSeq(venvPipParams) {
		request.Options = slices.Concat(python.Option(strings.TrimPrefix(name, "pip_"), s.Value(name)), request.Options)
	}
	out, err := pip.Install(ctx, request)
	if err != nil {
		return err
	}
	after, err := pip.Freeze(ctx)
	if err != nil {
		return err
	}
	listed := func(lines []string) value.Value {
		if len(lines) == 0 {
			return value.Str("")
		}
		return value.FromStrings(lines)
	}
	if !slices.Equal(before, after) {
		changes.Set("packages", value.NewDict().Set("new", listed(without(after, before))).Set("old", listed(without(before, after))))
	}
	if !out.OK() {
		return fmt.Errorf("%s\n%s", out.Stdout, out.Stderr)
	}
	return nil
}
