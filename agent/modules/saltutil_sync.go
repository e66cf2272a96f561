package modules

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"brine/agent/state"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/lack"
	"brine/internal/value"
)

func (m *Modules) syncFunctions() []function.Function {
	functions := []function.Function{
		m.syncFunction("all", "Has the salt_fallback copy the tree's Python. Without one, it fails if there is any, since brine cannot run it."),
		constant("saltutil.refresh_modules", "Returns True: brine's functions are built in, and look at the machine each time.", yes),
		{Name: "saltutil.clear_cache", Doc: "Removes the cached files of the tree and of downloads. The outbox stays.", Run: m.clearCache},
	}
	functions[1].Params = function.Params(function.Keywords("kwargs"))
	for _, kind := range state.CustomKinds() {
		functions = append(functions, m.syncFunction(kind, "As saltutil.sync_all, for "+kind+"."))
	}
	return functions
}

func (m *Modules) syncFunction(kind, doc string) function.Function {
	name := "saltutil.sync_" + kind
	declared := function.Params(arg.Maybe("saltenv"), arg.On("refresh"), arg.Maybe("extmod_whitelist"), arg.Maybe("extmod_blacklist"), arg.Off("clean_pillar_cache"))
	return function.Function{Name: name, Doc: doc, Params: declared, Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
		synced, err := m.sync(ctx, c, name, kind)
		if err != nil || !c.Bool("refresh") || kind != "all" && kind != "grains" {
			return synced, err
		}
		// Operators use these two to renew grains and pillar as well.
		if err := m.host.ReloadGrains(ctx); err != nil {
			return nil, err
		}
		return synced, m.host.RefreshPillar(ctx)
	}}
}

func (m *Modules) sync(ctx context.Context, c *function.Call, name, kind string) (value.Value, error) {
	envs := splitNames(c.Value("saltenv"))
	if len(envs) == 0 {
		envs = []string{cmp.Or(m.host.Opts().Str("saltenv"), "base")}
	}
	given := value.NewDict().Set("saltenv", value.FromStrings(envs)).Set("refresh", no)
	for _, filter := range []string{"extmod_whitelist", "extmod_blacklist"} {
		if c.Bool(filter) {
			given.Set(filter, c.Value(filter))
		}
	}
	found, err := state.CustomCode(ctx, m.files, m.host.Opts().Copy().Update(given), envs)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, code := range found {
		if kind == "all" || kind == code.Kind {
			paths = append(paths, code.Path)
		}
	}
	switch {
	case len(paths) > 0 && m.fallbackProgram() != "":
		answer, err := m.saltCall(ctx).Run(ctx, name, nil, given)
		c.Retcode = answer.Retcode
		return answer.Return, err
	case len(paths) > 0:
		return nil, lack.Errorf("brine cannot run Python, and there is no salt_fallback to take %s", strings.Join(paths, ", "))
	case kind != "all":
		return value.NewList(), nil
	}
	nothing := value.NewDict()
	for _, kind := range state.CustomKinds() {
		nothing.Set(kind, value.NewList())
	}
	return nothing, nil
}

func (m *Modules) clearCache(context.Context, *function.Call) (value.Value, error) {
	var failures []error
	for _, section := range []string{"files", "extrn_files", "localfiles", "extmods"} {
		failures = append(failures, os.RemoveAll(filepath.Join(m.files.CacheDir(), section)))
	}
	return yes, errors.Join(failures...)
}
