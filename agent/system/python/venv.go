package python

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/program"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

// VenvParams are the parameters that CreateVenv reads, after the path.
func VenvParams() []function.Param {
	off := value.Bool(false)
	return function.Params(
		function.Optional("venv_bin", function.Text, nil), function.Optional("system_site_packages", function.Bool, off), function.Lacking("distribute", off),
		function.Optional("clear", function.Bool, off), function.Optional("python", function.Text, nil), function.Optional("extra_search_dir", function.Any, nil),
		function.Optional("never_download", function.Bool, nil), function.Optional("prompt", function.Text, nil),
		function.Optional("pip", function.Bool, off), function.Optional("symlinks", function.Bool, nil), function.Optional("upgrade", function.Bool, nil),
		function.Optional("user", function.Text, nil), UseVT())
}

// CreateVenv makes a virtual environment, which always has pip: with virtualenv if that is installed, or else with Python's venv.
func CreateVenv(ctx context.Context, machine tool.Machine, path string, c *function.Call) (tool.Output, error) {
	if err := program.Operands("path", path); err != nil {
		return tool.Output{}, err
	}
	configured, err := machine.Setting(ctx, "venv_bin", value.Str(""))
	if err != nil {
		return tool.Output{}, err
	}
	maker := cmp.Or(c.Text("venv_bin"), value.Text(configured))
	if maker == "" && tool.Installed("virtualenv") {
		maker = "virtualenv"
	}
	args, err := makerArgs(cmp.Or(maker, "venv"), c)
	if err != nil {
		return tool.Output{}, err
	}
	for _, name := range []string{"clear", "system_site_packages"} {
		if c.Bool(name) {
			args = append(args, "--"+strings.ReplaceAll(name, "_", "-"))
		}
	}
	return Pip{User: c.Text("user")}.runAs(ctx, slices.Concat(args, Option("prompt", c.Value("prompt")), []string{path}))
}

func makerArgs(maker string, c *function.Call) ([]string, error) {
	python := c.Text("python")
	if python != "" && !tool.Installed(python) {
		return nil, fmt.Errorf("Cannot find requested python (%s).", python)
	}
	args, own, foreign := []string{maker}, []string{"upgrade", "symlinks"}, []string{"extra_search_dir", "never_download"}
	switch {
	case maker == "venv":
		args = []string{cmp.Or(python, "python3"), "-m", "venv"}
	case strings.Contains(filepath.Base(maker), "venv"):
		foreign = append(foreign, "python")
	default:
		own, foreign = []string{"never_download"}, own
		args = append(args, Option("python", c.Value("python"))...)
		for _, folder := range tool.List(c.Value("extra_search_dir")) {
			args = append(args, "--extra-search-dir="+folder)
		}
		if c.Value("never_download") == value.Bool(false) {
			args = append(args, "--download")
		}
	}
	for _, name := range slices.Concat(own, foreign) {
		option := "--" + strings.ReplaceAll(name, "_", "-")
		if c.Bool(name) && slices.Contains(foreign, name) {
			return nil, fmt.Errorf("The `%s`(`%s`) option is not supported by '%s'", name, option, maker)
		} else if c.Bool(name) {
			args = append(args, option)
		}
	}
	return args, nil
}
