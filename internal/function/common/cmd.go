package common

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"brine/internal/function"
	"brine/internal/process"
	"brine/internal/value"
)

// commandParams are Salt's first arguments of cmd.run in order. The order of the rest
// differs from function to function, so they go by name only.
func commandParams(hasPythonShell bool, more ...function.Param) []function.Param {
	positional := function.Params(function.Required("cmd", function.Any), function.Optional("cwd", function.Text, nil), function.Optional("stdin", function.Text, nil),
		function.Optional("runas", function.Text, nil), function.Optional("group", function.Text, nil), function.Optional("shell", function.Text, nil))
	named := function.Params(function.Optional("env", function.Any, nil), function.Optional("clean_env", function.Bool, no), function.Optional("template", function.Text, nil),
		function.Optional("rstrip", function.Bool, yes), function.Optional("umask", function.Text, nil), function.Optional("output_loglevel", function.Text, value.Str("debug")),
		function.Optional("hide_output", function.Bool, no), function.Optional("timeout", function.Number, nil), function.Optional("reset_system_locale", function.Bool, yes),
		function.Optional("ignore_retcode", function.Bool, no), function.Optional("saltenv", function.Text, nil), function.Optional("prepend_path", function.Text, nil),
		function.Optional("success_retcodes", function.Any, nil), function.Optional("success_stdout", function.Any, nil), function.Optional("success_stderr", function.Any, nil),
		function.Optional("stdin_raw_newlines", function.Bool, no), function.Optional("bg", function.Bool, no),
		function.Lacking("output_encoding", value.Str("utf-8")), function.Lacking("log_callback", nil), function.Lacking("use_vt", no), function.Lacking("password", nil), function.Lacking("encoded_cmd", no))
	byName := function.Params(function.ByName())
	if hasPythonShell {
		return slices.Concat(positional, function.Params(function.Optional("python_shell", function.Bool, nil)), named[:3], byName, named[3:], more)
	}
	return slices.Concat(positional, named[:3], byName, named[3:], function.Params(function.Optional("python_shell", function.Bool, yes)), more)
}

func (e *Env) cmdFunctions() []function.Function {
	plain := commandParams(true)
	const stdinAt = 2
	stdinByName := slices.Concat(plain[:stdinAt], plain[stdinAt+1:], plain[stdinAt:stdinAt+1])
	command := func(name, doc string, declared []function.Param, mergeStderr bool, present func(all *value.Dict) value.Value) function.Function {
		return function.Function{Name: "cmd." + name, Doc: doc, Params: declared, Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			merged := mergeStderr
			if c.Declares("redirect_stderr") {
				merged = c.Bool("redirect_stderr")
			}
			background := name == "run_bg" || c.Bool("bg")
			result, err := e.runCommand(ctx, c, merged, background)
			all := value.NewDict().Set("pid", value.Int(result.PID)).Set("retcode", value.Int(result.Status)).SetStr("stdout", result.Stdout).SetStr("stderr", result.Stderr)
			if background {
				all.Set("retcode", nil)
			}
			return present(all), err
		}}
	}
	field := func(name string) func(*value.Dict) value.Value {
		return func(all *value.Dict) value.Value { return all.Get(name) }
	}
	merging := function.Params(function.Optional("redirect_stderr", function.Bool, yes), function.Optional("raise_err", function.Bool, no))
	return append(whichFunctions(),
		command("run", "Runs a command and returns its output and errors together. A job runs it in a shell; a template does only with `python_shell=True`.",
			commandParams(true, merging...), true, field("stdout")),
		command("shell", "As cmd.run, always in a shell.", commandParams(false, merging...), true, field("stdout")),
		command("run_stdout", "Runs a command and returns its output.", plain, false, field("stdout")),
		command("run_stderr", "Runs a command and returns its errors.", plain, false, field("stderr")),
		command("retcode", "Runs a command and returns its exit status.", plain, true, field("retcode")),
		command("run_all", "Runs a command and returns `pid`, `retcode`, `stdout` and `stderr`.",
			commandParams(true, function.Optional("redirect_stderr", function.Bool, no)), false, func(all *value.Dict) value.Value { return all }),
		command("run_bg", "Starts a command that outlives the job and the minion, and returns its `pid`.",
			stdinByName, false, func(all *value.Dict) value.Value { return value.NewDict().Set("pid", all.Get("pid")) }),
	)
}

func whichFunctions() []function.Function {
	which := func(names ...string) value.Value {
		for _, name := range names {
			if found := process.Find(name); found != "" {
				return value.Str(found)
			}
		}
		return nil
	}
	return []function.Function{{
		Name: "cmd.which", Doc: "Returns the path of a program, or None.", Params: function.Params(function.Required("cmd", function.Text)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) { return which(c.Text("cmd")), nil },
	}, {
		Name: "cmd.which_bin", Doc: "Returns the path of the first of several programs to exist.", Params: function.Params(function.Required("cmds", function.List)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return which(value.Strings(c.Value("cmds"))...), nil
		},
	}, {
		Name: "cmd.has_exec", Doc: "Reports whether a program exists.", Params: function.Params(function.Required("cmd", function.Text)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return value.Bool(which(c.Text("cmd")) != nil), nil
		},
	}}
}

func (e *Env) runCommand(ctx context.Context, c *function.Call, mergeStderr, background bool) (process.Result, error) {
	successes, err := successCodes(c)
	if err != nil {
		return process.Result{}, err
	}
	command, shown, err := e.buildCommand(ctx, c)
	if err != nil {
		return process.Result{}, err
	}
	command.MergeStderr, command.Background = mergeStderr, background
	result, err := process.Run(ctx, command)
	switch {
	case errors.Is(err, process.ErrTimeout):
		result = process.Result{PID: result.PID, Status: 1, Stdout: fmt.Sprintf("%s : Timed out after %s seconds", shown, value.Text(c.Value("timeout")))}
		// As in Salt, the result shows a timeout but the job's return code does not.
		if !c.Declares("raise_err") || !c.Bool("raise_err") {
			return result, nil
		}
	case err != nil && ctx.Err() == nil && c.Text("output_loglevel") == "quiet":
		return result, fmt.Errorf("Unable to run command 'REDACTED', reason: %w", cmp.Or(errors.Unwrap(err), err))
	case err != nil && ctx.Err() == nil:
		return result, fmt.Errorf("Unable to run command '%s', reason: %w", shown, err)
	case err != nil:
		return result, err
	default:
		result.Stdout, result.Stderr = cleanOutput(c, result.Stdout), cleanOutput(c, result.Stderr)
		if slices.Contains(successes, result.Status) || holdsAny(result.Stdout, c.Value("success_stdout")) || holdsAny(result.Stderr, c.Value("success_stderr")) {
			result.Status = 0
		}
	}
	return e.conclude(c, result)
}

// conclude sets the job's return code. It logs neither the command nor its output, which may hold secrets.
func (e *Env) conclude(c *function.Call, result process.Result) (process.Result, error) {
	if c.Bool("hide_output") {
		result.Stdout, result.Stderr = "", ""
	}
	if result.Status == 0 || c.Bool("ignore_retcode") {
		return result, nil
	}
	c.Retcode = result.Status
	if c.Text("output_loglevel") != "quiet" {
		e.Log.Info("a command failed", "jid", c.Job.Str("jid"), "pid", result.PID, "retcode", result.Status)
	}
	if c.Declares("raise_err") && c.Bool("raise_err") {
		return result, errors.New(result.Stdout)
	}
	return result, nil
}

func cleanOutput(c *function.Call, output string) string {
	output = strings.Map(func(r rune) rune { return r }, output) // replaces each byte that is not UTF-8
	if c.Bool("rstrip") {
		return strings.TrimRightFunc(output, unicode.IsSpace)
	}
	return output
}

// splitInput reads a list, or text with commas.
func splitInput(v value.Value) []string {
	if _, isList := v.(*value.List); isList || v == nil {
		return value.Strings(v)
	}
	parts := strings.Split(value.Text(v), ",")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return parts
}

func holdsAny(output string, wanted value.Value) bool {
	return slices.ContainsFunc(splitInput(wanted), func(text string) bool { return strings.Contains(output, text) })
}

func successCodes(c *function.Call) ([]int, error) {
	var codes []int
	for _, text := range splitInput(c.Value("success_retcodes")) {
		code, err := strconv.Atoi(text)
		if err != nil {
			return nil, function.Errorf(function.Invalid, "success_retcodes must be a list of integers")
		}
		codes = append(codes, code)
	}
	return codes, nil
}
