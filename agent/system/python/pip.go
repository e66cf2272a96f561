// Package python manages Python's packages and virtual environments, through pip and venv.
package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/program"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/process"
	"brine/internal/value"
)

// Pip is one installation of pip, and who runs it.
type Pip struct {
	Machine tool.Machine
	// BinEnv is a virtual environment, a Python or a pip. Empty stands for python3 on the PATH.
	BinEnv, User, Dir string
	Env               []string
}

// PipParams are the parameters that PipOf reads.
func PipParams() []function.Param {
	return function.Params(function.Optional("bin_env", function.Text, nil), function.Optional("user", function.Text, nil),
		function.Optional("cwd", function.Text, nil), function.Optional("env_vars", function.Dict, nil), UseVT())
}

// UseVT only has Salt log a command's output as it comes.
func UseVT() function.Param { return function.Optional("use_vt", function.Bool, value.Bool(false)) }

// PipOf reads PipParams.
func PipOf(machine tool.Machine, c *function.Call) Pip {
	return Pip{Machine: machine, BinEnv: c.Text("bin_env"), User: c.Text("user"), Dir: c.Text("cwd"), Env: tool.Variables(c.Value("env_vars"))}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (p Pip) command() ([]string, error) {
	switch {
	case p.BinEnv == "":
		return []string{"python3", "-m", "pip"}, nil
	case isFolder(p.BinEnv):
		for _, name := range []string{"python", "bin/python", "bin/python3"} {
			if python := filepath.Join(p.BinEnv, name); process.Which(python, "") != "" {
				return []string{python, "-m", "pip"}, nil
			}
		}
		return nil, fmt.Errorf("Could not find a pip binary in virtualenv %s", p.BinEnv)
	case !tool.Installed(p.BinEnv):
		return nil, fmt.Errorf("Access denied to %s, could not find a pip binary", p.BinEnv)
	case strings.Contains(filepath.Base(p.BinEnv), "python"):
		return []string{p.BinEnv, "-m", "pip"}, nil
	}
	return []string{p.BinEnv}, nil
}

// runAs runs any program as the user, by default in that user's home.
func (p Pip) runAs(ctx context.Context, args []string) (tool.Output, error) {
	account, err := program.As(ctx, p.User)
	if err != nil {
		return tool.Output{}, err
	}
	command := process.Command{Args: args, As: account, Dir: p.Dir}
	home := os.Getenv("HOME")
	if account != nil {
		home, command.Env = account.Home, []string{"HOME=" + account.Home, "USER=" + account.Name, "LOGNAME=" + account.Name}
	}
	if p.Dir == "" && isFolder(home) {
		command.Dir = home
	}
	if isFolder(p.BinEnv) {
		command.Env = append(command.Env, "VIRTUAL_ENV="+p.BinEnv)
	}
	command.Env = append(command.Env, p.Env...)
	return tool.RunCommand(ctx, command)
}

func (p Pip) run(ctx context.Context, args ...string) (tool.Output, error) {
	command, err := p.command()
	if err != nil {
		return tool.Output{}, err
	}
	return p.runAs(ctx, slices.Concat(command, []string{"--disable-pip-version-check", "--no-input"}, args))
}

// Version is pip's own version.
func (p Pip) Version(ctx context.Context) (string, error) {
	out, err := p.run(ctx, "--version")
	if err != nil {
		return "", err
	}
	if words := strings.Fields(out.Stdout); out.OK() && len(words) > 1 {
		return words[1], nil
	}
	return "", errors.New("Could not find a `pip` binary")
}

// Project is one row of pip's list.
type Project struct {
	Name, Version string
	Latest        string `json:"latest_version"`
	LatestType    string `json:"latest_filetype"`
}

func (p Pip) list(ctx context.Context, options ...string) ([]Project, error) {
	out, err := tool.Checked(p.run(ctx, append([]string{"list", "--format=json"}, options...)...))
	if err != nil {
		return nil, err
	}
	var projects []Project
	if err := json.NewDecoder(strings.NewReader(out.Stdout)).Decode(&projects); err != nil {
		return nil, fmt.Errorf("pip's list is not JSON: %w", err)
	}
	return projects, nil
}

// Installed maps normalized names to versions: in the environment, or in a folder that was a --target.
func (p Pip) Installed(ctx context.Context, folder string) (map[string]string, error) {
	var options []string
	if folder != "" {
		options = []string{"--path=" + folder}
	}
	projects, err := p.list(ctx, options...)
	versions := map[string]string{}
	for _, project := range projects {
		versions[Normalize(project.Name)] = project.Version
	}
	return versions, err
}

// Outdated lists the projects of which the index has a newer version.
func (p Pip) Outdated(ctx context.Context) ([]Project, error) { return p.list(ctx, "--outdated") }

// Freeze lists what is installed, as requirements.
func (p Pip) Freeze(ctx context.Context) ([]string, error) {
	out, err := tool.Checked(p.run(ctx, "freeze", "--all"))
	return out.Lines(), err
}

// Versions lists what the index has of a project, oldest first and with pre-releases.
func (p Pip) Versions(ctx context.Context, project string, index []string) ([]string, error) {
	if err := program.Operands("package name", project); err != nil {
		return nil, err
	}
	out, err := p.run(ctx, slices.Concat([]string{"index", "versions", "--pre"}, index, []string{project})...)
	_, line, _ := strings.Cut(out.Stdout, "Available versions:")
	line, _, _ = strings.Cut(line, "\n")
	versions := strings.Fields(strings.ReplaceAll(line, ",", " "))
	slices.SortStableFunc(versions, Compare)
	return versions, err
}

// UpgradeAll upgrades each outdated project, and returns what changed and what pip complained of.
func (p Pip) UpgradeAll(ctx context.Context, outdated []Project) (changes *value.Dict, complaints string, err error) {
	before, err := p.Installed(ctx, "")
	if err != nil {
		return nil, "", err
	}
	for _, project := range outdated {
		out, err := p.Install(ctx, Request{Packages: []string{project.Name}, Options: []string{"--upgrade"}})
		if err != nil {
			return nil, "", err
		} else if !out.OK() {
			complaints += out.Complaint() + "\n"
		}
	}
	after, err := p.list(ctx)
	changes = value.NewDict()
	for _, project := range after {
		if name := Normalize(project.Name); before[name] != project.Version {
			changes.Set(name, value.NewDict().SetStr("old", before[name]).SetStr("new", project.Version))
		}
	}
	return changes, complaints, err
}
