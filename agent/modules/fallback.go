package modules

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/fallback"
	"brine/agent/state"
	"brine/internal/function"
	"brine/internal/value"
)

// ManyMasters is a Host that may hold more masters than one.
type ManyMasters interface {
	// AskingMaster names the master that AskMaster would ask, or is "" if there is no choice.
	AskingMaster(ctx context.Context) string
}

const maxFallbackReasons = 10

func (m *Modules) fallbackProgram() string { return m.host.Opts().Dict("brine").Str("salt_fallback") }

// jobEnd collects what a job keeps hold of while Salt finishes it.
type jobEnd struct{ releases []func() }

type jobEndKey struct{}

// holdUntilJobEnds puts off release to the end of the job. Outside a job, it returns release for the caller to defer.
func holdUntilJobEnds(ctx context.Context, release func()) func() {
	end, inJob := ctx.Value(jobEndKey{}).(*jobEnd)
	if !inJob {
		return release
	}
	end.releases = append(end.releases, release)
	return func() {}
}

// runOrHandOver runs a job, unless it needs what brine lacks. That is known before anything has changed.
func (m *Modules) runOrHandOver(ctx context.Context, job *value.Dict, fun string, arg []value.Value) function.Result {
	if m.fallbackProgram() != "" {
		args, kwargs := function.SplitArgs(value.Clone(value.Tuple(arg)).(value.Tuple))
		if err := m.registry.Lacks(fun, args, kwargs); err != nil {
			return m.handOver(ctx, fun, arg, []string{err.Error()})
		}
	}
	end := &jobEnd{}
	defer func() {
		for _, release := range end.releases {
			release()
		}
	}()
	result := m.registry.Run(context.WithValue(ctx, jobEndKey{}, end), job, fun, arg)
	refusal, refused := errors.AsType[*state.Refusal](result.Err)
	switch {
	case !refused || !strings.HasPrefix(fun, "state."):
		return result
	case m.fallbackProgram() != "":
		return m.handOver(ctx, fun, arg, refusal.Reasons)
	}
	advice := "Nothing was changed."
	if m.host.Opts().Str("__role") != "master" {
		advice += " With the setting brine: {salt_fallback: PATH}, a stock salt-call runs such jobs."
	}
	reasons := slices.Concat(refusal.Reasons, []string{advice})
	return function.Result{Return: value.FromStrings(reasons), Retcode: stateRefused, Out: m.registry.Lookup(fun).Out}
}

func (m *Modules) saltCall(ctx context.Context) fallback.SaltCall {
	host := m.host
	if inRun, ok := host.(runHost); ok {
		host = inRun.Host
	}
	salt := fallback.SaltCall{Program: m.fallbackProgram(), Opts: host.Opts()}
	if many, ok := host.(ManyMasters); ok {
		salt.Master = many.AskingMaster(ctx)
	}
	return salt
}

func (m *Modules) handOver(ctx context.Context, fun string, arg []value.Value, reasons []string) function.Result {
	if more := len(reasons) - maxFallbackReasons; more > 0 {
		reasons = append(reasons[:maxFallbackReasons], fmt.Sprintf("and %d more", more))
	}
	salt := m.saltCall(ctx)
	notice := fmt.Sprintf("This job was run by the salt_fallback %s, because: %s", salt.Program, strings.Join(reasons, "; "))
	m.host.Log().Warn("a job goes to the salt_fallback", "fun", fun, "program", salt.Program, "reason", reasons[0])
	args, kwargs := function.SplitArgs(value.Clone(value.Tuple(arg)).(value.Tuple))
	var answer fallback.Answer
	err := m.syncFor(ctx, salt, cmp.Or(kwargs.Str("saltenv"), m.host.Opts().Str("saltenv"), "base"))
	if err == nil {
		answer, err = salt.Run(ctx, fun, args, kwargs)
	}
	if err != nil {
		return function.Result{Return: value.Str(function.Describe(fun, err)), Retcode: 1, Out: "nested", Err: err, Fallback: notice}
	}
	warnInFirstState(answer.Return, notice)
	return function.Result{Return: answer.Return, Retcode: answer.Retcode, Success: answer.Retcode == 0, Out: answer.Out, Fallback: notice}
}

// warnInFirstState puts a notice where the highstate outputter shows it, if returned is a state run.
func warnInFirstState(returned value.Value, notice string) {
	states, _ := returned.(*value.Dict)
	var first *value.Dict
	for _, held := range states.All() {
		if result, _ := held.(*value.Dict); result.Has("__run_num__") && (first == nil || result.Int("__run_num__") < first.Int("__run_num__")) {
			first = result
		}
	}
	if first != nil {
		first.Set("warnings", value.NewList(append(first.Items("warnings"), value.Str(notice))...))
	}
}

// syncFor gives Salt the tree's Python, if its copies are out of date. No stock minion is there to do that.
func (m *Modules) syncFor(ctx context.Context, salt fallback.SaltCall, saltenv string) error {
	found, err := state.CustomCode(ctx, m.files, salt.Opts, []string{saltenv})
	if err != nil {
		return err
	}
	copies := cmp.Or(salt.Opts.Str("extension_modules"), filepath.Join(m.files.CacheDir(), "extmods"))
	if slices.ContainsFunc(found, func(code state.Custom) bool {
		wanted, unread := m.files.ReadFile(ctx, code.Env, code.Path)
		held, missing := os.ReadFile(filepath.Join(copies, code.Path[1:]))
		return unread != nil || missing != nil || !bytes.Equal(wanted, held)
	}) {
		_, err = salt.Run(ctx, "saltutil.sync_all", nil, value.NewDict().SetStr("saltenv", saltenv).Set("refresh", no))
	}
	return err
}
