package python

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"brine/agent/system/program"
	"brine/agent/system/safefile"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

// Request is what one run of pip installs or removes.
type Request struct {
	Packages []string
	// Requirements are files, here or under salt://.
	Requirements []string
	Options      []string
}

// The parameters that become pip's options: those that choose the index, switches, those with one value and those with several.
const (
	indexParams  = "index_url extra_index_url find_links no_index trusted_host cert proxy timeout"
	switchParams = "no_index upgrade force_reinstall ignore_installed no_deps pre_releases no_cache_dir"
	textParams   = "index_url cert proxy timeout log target source exists_action cache_dir download_cache"
	listParams   = "extra_index_url find_links trusted_host editable no_binary global_options install_options"
)

// InstallParams are the choices of pip.install and pip.installed. Those that pip itself has dropped are refused.
func InstallParams() []function.Param {
	params := function.Params(function.Optional("extra_args", function.List, nil))
	for name := range strings.FieldsSeq(switchParams) {
		params = append(params, function.Optional(name, function.Bool, value.Bool(false)))
	}
	for name := range strings.FieldsSeq(textParams + " " + listParams) {
		params = append(params, function.Optional(name, function.Any, nil))
	}
	for name := range strings.FieldsSeq("use_wheel no_use_wheel mirrors build download no_install no_download allow_all_external allow_external " +
		"allow_unverified process_dependency_links") {
		params = append(params, function.Lacking(name, value.Bool(false)))
	}
	return append(params, function.Keywords("kwargs"))
}

// Option writes a parameter as pip's option, once for each value. It is empty for one that is off.
func Option(param string, v value.Value) []string {
	renamed := map[string]string{
		"pre_releases": "pre", "source": "src", "download_cache": "cache-dir", "global_options": "global-option", "install_options": "install-option",
	}
	option, ok := renamed[param]
	if !ok {
		option = strings.ReplaceAll(param, "_", "-")
	}
	values := []string{value.Text(v)}
	switch {
	case !value.Truthy(v):
		return nil
	case slices.Contains(strings.Fields(switchParams), param):
		return []string{"--" + option}
	case slices.Contains(strings.Fields(listParams), param):
		values = tool.List(v)
	}
	for i := range values {
		values[i] = "--" + option + "=" + values[i]
	}
	return values
}

func optionsAmong(c *function.Call, params string) []string {
	var options []string
	for name := range strings.FieldsSeq(params) {
		if c.Declares(name) {
			options = append(options, Option(name, c.Value(name))...)
		}
	}
	return options
}

// IndexOptions are those of a call's options that choose where pip looks.
func IndexOptions(c *function.Call) []string { return optionsAmong(c, indexParams) }

// OptionsOf turns those of InstallParams that a call declares into pip's options.
func OptionsOf(c *function.Call) []string {
	return append(optionsAmong(c, switchParams+" "+textParams+" "+listParams), ExtraArgs(c)...)
}

// ExtraArgs are the words that a call's extra_args passes to pip as they are.
func ExtraArgs(c *function.Call) []string {
	if !c.Declares("extra_args") {
		return nil
	}
	var options []string
	for _, item := range c.Items("extra_args") {
		pairs, isMap := item.(*value.Dict)
		if !isMap {
			options = append(options, value.Text(item))
		}
		for option, v := range pairs.All() {
			options = append(options, value.Text(option), value.Text(v))
		}
	}
	return options
}

// Packages reads a list of requirements. In text commas part them, and so semicolons part the versions of one.
func Packages(v value.Value) []string {
	packages := tool.List(v)
	for i := range packages {
		packages[i] = regexp.MustCompile(`;(\s*[<>=!~])`).ReplaceAllString(packages[i], ",$1")
	}
	return packages
}

// Install runs pip install. A status other than 0 is not an error.
func (p Pip) Install(ctx context.Context, r Request) (tool.Output, error) {
	return p.change(ctx, []string{"install"}, r)
}

// Uninstall runs pip uninstall. A status other than 0 is not an error.
func (p Pip) Uninstall(ctx context.Context, r Request) (tool.Output, error) {
	return p.change(ctx, []string{"uninstall", "--yes"}, r)
}

func (p Pip) change(ctx context.Context, args []string, r Request) (tool.Output, error) {
	if err := program.Operands("package name", r.Packages...); err != nil {
		return tool.Output{}, err
	}
	for _, file := range r.Requirements {
		if strings.HasPrefix(file, "salt://") {
			cached, err := p.Machine.Fetch(ctx, file)
			if err != nil {
				return tool.Output{}, fmt.Errorf("pip requirements file '%s' not found: %w", file, err)
			}
			file = cached
		}
		if p.User != "" && filepath.IsAbs(file) && !p.canRead(ctx, file) {
			folder, err := p.lend(ctx, file)
			defer os.RemoveAll(folder)
			if err != nil {
				return tool.Output{}, err
			}
			file = filepath.Join(folder, filepath.Base(file))
		}
		args = append(args, "--requirement="+file)
	}
	return p.run(ctx, slices.Concat(args, r.Options, r.Packages)...)
}

func (p Pip) canRead(ctx context.Context, path string) bool {
	out, err := p.runAs(ctx, []string{"test", "-r", path})
	return err == nil && out.OK()
}

// lend copies a file, such as one in the minion's cache, to a new folder where the user alone can read it.
func (p Pip) lend(ctx context.Context, path string) (folder string, err error) {
	uid, ok := new(safefile.Owners).UID(ctx, p.User)
	if !ok {
		return "", fmt.Errorf("User %s does not exist", p.User)
	}
	if folder, err = os.MkdirTemp("", "brine-pip-"); err != nil {
		return "", err
	}
	mode := os.FileMode(0o400)
	if err := safefile.CopyFile(path, filepath.Join(folder, filepath.Base(path)), safefile.Perms{UID: &uid, Mode: &mode}, false); err != nil {
		return folder, err
	}
	return folder, os.Chmod(folder, 0o711)
}
