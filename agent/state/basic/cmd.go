package basic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/value"
)

// passedOn are the arguments that go as they are to the execution function.
func passedOn() []function.Param {
	text := func(name string) function.Param { return function.Optional(name, function.Text, nil) }
	anything := func(name string) function.Param { return function.Optional(name, function.Any, nil) }
	flag := func(name string, fallback value.Bool) function.Param {
		return function.Optional(name, function.Bool, fallback)
	}
	return function.Params(text("cwd"), text("runas"), text("group"), text("shell"), anything("env"), text("prepend_path"), text("template"), text("stdin"),
		function.Optional("timeout", function.Number, nil), function.Optional("output_loglevel", function.Text, value.Str("debug")),
		flag("hide_output", no), flag("bg", no), flag("clean_env", no), flag("rstrip", yes), flag("reset_system_locale", yes), flag("stdin_raw_newlines", no),
		flag("ignore_retcode", no), anything("success_retcodes"), anything("success_stdout"), anything("success_stderr"))
}

func cmdFunctions() []step.Function {
	common := slices.Concat(passedOn(), function.Params(function.Optional("stateful", function.Any, no),
		function.Lacking("password", nil), function.Lacking("use_vt", no), function.Lacking("output_encoding", value.Str("utf-8")), function.Keywords("ignored")))
	command := params(slices.Concat(function.Params(function.Optional("ignore_timeout", function.Bool, no), function.Optional("redirect_stderr", function.Bool, no),
		function.Lacking("root", nil)), common)...)
	script := params(slices.Concat(function.Params(function.Optional("source", function.Text, nil), function.Optional("args", function.Any, nil),
		function.Optional("defaults", function.Dict, nil), function.Optional("context", function.Dict, nil)), common)...)
	functions := []step.Function{
		{Name: "cmd.run", Doc: "Runs a command in a shell.", Params: command, Apply: runCommand, Watch: runCommand},
		{Name: "cmd.wait", Doc: "Runs a command only when a watched state has changed.", Params: command, Apply: idle, Watch: runCommand},
		{Name: "cmd.watch", Doc: "Another name for cmd.wait.", Params: command, Apply: idle, Watch: runCommand},
		{Name: "cmd.script", Doc: "Fetches a script and runs it.", Params: script, Apply: runScript, Watch: runScript},
		{Name: "cmd.wait_script", Doc: "Fetches and runs a script only when a watched state has changed.", Params: script, Apply: idle, Watch: runScript},
	}
	for i := range functions {
		functions[i].Lacks = func(_ context.Context, s *step.Step) []string {
			if engine := s.Text("template"); engine != "" && engine != "jinja" {
				return []string{"the template engine " + engine}
			}
			if s.Declares("source") {
				return fileclient.Lacks(s.Value("source"))
			}
			return nil
		}
	}
	return functions
}

// launch is what cmd.run and cmd.script have in common.
type launch struct {
	*step.Step
	line string
	// stateful lets the command's output say whether it changed anything. rehearsal is a dry run that it provides.
	stateful, rehearsal bool
	options             *value.Dict
}

func prepare(s *step.Step) (launch, error) {
	l := launch{Step: s, line: s.Name(), stateful: s.Value("stateful") == yes, options: value.NewDict()}
	if settings := s.Items("stateful"); len(settings) > 0 {
		first, _ := settings[0].(*value.Dict)
		if l.stateful, l.rehearsal = true, s.Test && first.Bool("test_name"); l.rehearsal {
			l.line = first.Str("test_name")
		}
	}
	if _, isList := value.AsItems(s.Value("env")); s.Value("env") != nil && !isList && s.Dict("env") == nil {
		return l, errors.New("Invalidly-formatted 'env' parameter. See documentation.")
	}
	for _, p := range passedOn() {
		if s.Value(p.Name()) != nil {
			l.options.Set(p.Name(), s.Value(p.Name()))
		}
	}
	l.options.SetStr("shell", cmp.Or(s.Text("shell"), s.Grains.Str("shell"))).Set("python_shell", yes).SetStr("saltenv", s.Saltenv())
	return l, nil
}

func (l launch) call(ctx context.Context, name, first string) (*value.Dict, error) {
	if dir := l.Text("cwd"); dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf(`Desired working directory "%s" is not available`, dir)
		}
	}
	return value.RequireDict(l.Functions.Call(ctx, name, []value.Value{value.Str(first)}, l.options))
}

func (l launch) planned(comment string, changes *value.Dict) step.Result {
	if l.stateful {
		return step.Planned("", nil)
	}
	return step.Planned(comment, changes)
}

func (l launch) conclude(comment string, ran *value.Dict) (result step.Result, err error) {
	result = step.Result{Outcome: outcomeOf(!ran.Bool("retcode")), Comment: comment, Changes: ran}
	if l.stateful {
		result, err = reinterpret(result)
	}
	if l.Test && !ran.Bool("retcode") && result.Changes.Len() > 0 {
		result.Outcome = step.WouldChange
	}
	if l.rehearsal {
		result.Extra = value.NewDict().SetStr("name", l.line)
	}
	return result, err
}

func runCommand(ctx context.Context, s *step.Step) (step.Result, error) {
	l, err := prepare(s)
	if err != nil {
		return step.Result{}, err
	}
	if s.Test && !l.rehearsal {
		return l.planned(`Command "`+l.line+`" would have been executed`, value.NewDict().SetStr("cmd", l.line)), nil
	}
	l.options.Set("redirect_stderr", s.Value("redirect_stderr"))
	ran, err := l.call(ctx, "cmd.run_all", l.line)
	if err != nil {
		return step.Result{}, err
	}
	if s.Bool("ignore_timeout") && ran.Int("retcode") == 1 && strings.Contains(ran.Str("stdout"), "Timed out after") {
		ran.Set("retcode", value.Int(0))
	}
	return l.conclude(`Command "`+l.line+`" run`, ran)
}

func runScript(ctx context.Context, s *step.Step) (step.Result, error) {
	l, err := prepare(s)
	if err != nil {
		return step.Result{}, err
	}
	if s.Test && !l.rehearsal {
		return l.planned("Command '"+l.line+"' would have been executed", nil), nil
	}
	l.options.Set("args", s.Value("args")).Set("context", s.Keywords.Copy().Update(s.Dict("defaults")).Update(s.Dict("context")))
	first, rest, spaced := strings.Cut(l.line, " ")
	if spaced && !s.Bool("args") {
		l.options.SetStr("args", rest)
	}
	source := cmp.Or(s.Text("source"), first)
	ran, err := l.call(ctx, "cmd.script", source)
	if err != nil {
		return step.Result{}, err
	}
	if ran.Bool("cache_error") {
		return step.Result{Comment: fmt.Sprintf("Unable to cache script %s from saltenv '%s'", source, s.Saltenv()), Changes: ran}, nil
	}
	return l.conclude("Command '"+l.line+"' run", ran)
}
