package modules

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"brine/agent/fileclient"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/lack"
	"brine/internal/platform"
	"brine/internal/process"
	"brine/internal/sls"
	"brine/internal/value"
)

func (m *Modules) cmdScriptFunctions() []function.Function {
	// All of cmd.run_all's arguments that follow the command go on to it.
	runAll := m.registry.Lookup("cmd.run_all").Params
	script := slices.Concat(function.Params(arg.Text("source"), arg.Maybe("args")), runAll[1:],
		function.Params(function.Optional("context", function.Dict, nil), function.Optional("defaults", function.Dict, nil)))
	code := slices.Concat(function.Params(arg.Text("lang"), arg.Text("code"), runAll[1], arg.Maybe("args")), runAll[2:])
	field := func(name string, run func(context.Context, *function.Call) (value.Value, error)) func(context.Context, *function.Call) (value.Value, error) {
		return func(ctx context.Context, c *function.Call) (value.Value, error) {
			all, err := value.RequireDict(run(ctx, c))
			return all.Get(name), err
		}
	}
	return []function.Function{
		{Name: "cmd.script", Doc: "Fetches a script, runs it and returns what cmd.run_all does.", Params: script, Run: m.cmdScript},
		{Name: "cmd.script_retcode", Doc: "Fetches a script, runs it and returns its exit status.", Params: script, Run: field("retcode", m.cmdScript)},
		{Name: "cmd.exec_code_all", Doc: "Gives text to an interpreter as a file, and returns what cmd.run_all does.", Params: code, Run: m.cmdCode},
		{Name: "cmd.exec_code", Doc: "Gives text to an interpreter as a file, and returns its output.", Params: code, Run: field("stdout", m.cmdCode)},
	}
}

func (m *Modules) cmdScript(ctx context.Context, c *function.Call) (value.Value, error) {
	saltenv := cmp.Or(c.Text("saltenv"), m.host.Opts().Str("saltenv"), "base")
	name, _, _ := strings.Cut(c.Text("source"), "?")
	content, err := m.files.Read(ctx, fileclient.Source{URL: c.Text("source"), Saltenv: saltenv})
	if errors.Is(err, fs.ErrNotExist) {
		c.Retcode = 1
		return value.NewDict().Set("pid", value.Int(0)).Set("retcode", value.Int(1)).SetStr("stdout", "").SetStr("stderr", "").Set("cache_error", yes), nil
	} else if err != nil {
		return nil, err
	}
	switch engine := c.Text("template"); engine {
	case "":
	case "jinja":
		text, err := sls.New(sls.Options{
			Files: m.files, Functions: m.registry, Grains: m.host.Grains(), Pillar: m.host.Pillar(), Opts: m.host.Opts(), Cache: m.templates, Now: time.Now,
		}).RenderText(ctx, sls.File{Path: strings.TrimPrefix(name, "salt://"), Saltenv: saltenv, Source: content, Context: c.Dict("defaults").Copy().Update(c.Dict("context"))})
		if err != nil {
			return nil, err
		}
		content = []byte(platform.This.Lines(text))
	default:
		return nil, lack.Errorf("brine lacks the template engine %s", engine)
	}
	words, isList := value.Strings(c.Value("args")), c.Items("args") != nil
	if !isList && c.Bool("args") {
		split := common.SplitWords
		if platform.IsWindows {
			split = common.SplitWindowsWords
		}
		if words, err = split(value.Text(c.Value("args"))); err != nil {
			return nil, err
		}
	}
	return m.runAsFile(ctx, c, c.Text("cwd"), path.Ext(name), content, func(file string) []string {
		if platform.IsWindows {
			return windowsScript(c.Text("shell"), file, words)
		}
		if bytes := string(content); !strings.HasPrefix(bytes, "#!") && !strings.HasPrefix(bytes, "\x7fELF") {
			return append([]string{cmp.Or(c.Text("shell"), "/bin/sh"), file}, words...)
		}
		return append([]string{file}, words...)
	})
}

// windowsScript leaves any script but PowerShell's to the system, which goes by its extension.
func windowsScript(shell, file string, args []string) []string {
	if !common.IsPowerShell(shell) && strings.EqualFold(path.Ext(file), ".ps1") {
		shell = "powershell"
	}
	if common.IsPowerShell(shell) {
		return append(common.PowerShell(shell, "-File", file), args...)
	}
	return append([]string{file}, args...)
}

func (m *Modules) cmdCode(ctx context.Context, c *function.Call) (value.Value, error) {
	interpreter, suffix := []string{c.Text("lang")}, ""
	if platform.IsWindows && common.IsPowerShell(c.Text("lang")) {
		interpreter, suffix = common.PowerShell(c.Text("lang"), "-File"), ".ps1"
	}
	return m.runAsFile(ctx, c, "", suffix, []byte(c.Text("code")), func(file string) []string {
		return slices.Concat(interpreter, []string{file}, arg.Texts(c.Value("args")))
	})
}

// runAsFile runs the command that words makes of a temporary file, which only its user can read.
func (m *Modules) runAsFile(ctx context.Context, c *function.Call, dir, suffix string, content []byte, words func(file string) []string) (value.Value, error) {
	owner := -1
	if user := cmp.Or(c.Text("runas"), process.User(ctx)); user != "" {
		account, err := process.LookupAccount(ctx, user, "")
		if err != nil {
			return nil, err
		}
		owner = int(account.UID)
	}
	file, err := writeProgram(dir, suffix, content, owner)
	if err != nil {
		return nil, err
	}
	if !c.Bool("bg") { // a command in the background may not have opened it yet
		defer os.Remove(file)
	}
	runAll := m.registry.Lookup("cmd.run_all")
	options := value.NewDict()
	for _, name := range runAll.Spec().Args[1:] {
		if name != "template" && c.Given(name) {
			options.Set(name, c.Value(name))
		}
	}
	if platform.IsWindows {
		options.Delete("shell") // words has taken it into account
	}
	bound, err := runAll.Bind([]value.Value{value.FromStrings(words(file))}, options.Set("python_shell", no))
	if err != nil {
		return nil, err
	}
	bound.Job = c.Job
	all, err := runAll.Run(ctx, bound)
	c.Retcode = bound.Retcode
	return all, err
}

func writeProgram(dir, suffix string, content []byte, owner int) (string, error) {
	// A child forked while the file is open for writing would make it too busy to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := os.CreateTemp(dir, "__salt.tmp.*"+suffix)
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if !platform.IsWindows {
		err = errors.Join(err, file.Chmod(0o500), file.Chown(owner, -1))
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
