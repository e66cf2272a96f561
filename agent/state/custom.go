package state

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/state/compile"
	"brine/internal/value"
)

// Custom is a file of Python that a stock minion would take from the tree.
type Custom struct {
	// Kind is its folder without the underscore, such as "modules".
	Kind, Env, Path string
}

// Name is the module's name by its file.
func (c Custom) Name() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(c.Path, "_"+c.Kind+"/"), "/")
	return strings.TrimSuffix(name, path.Ext(name))
}

// CustomKinds lists the folders that a minion syncs.
func CustomKinds() []string {
	return strings.Fields("beacons clouds engines executors grains log_handlers matchers modules output proxymodules renderers returners sdb serializers states thorium utils")
}

// CustomCode lists the Python in environments, less what extmod_whitelist and extmod_blacklist leave out.
func CustomCode(ctx context.Context, files *fileclient.Client, opts *value.Dict, envs []string) (found []Custom, err error) {
	for _, env := range envs {
		paths, err := files.ListFiles(ctx, env)
		if err != nil {
			return nil, err
		}
		first, _ := slices.BinarySearch(paths, "_")
		for i := first; i < len(paths) && paths[i][0] == '_'; i++ {
			kind, _, _ := strings.Cut(paths[i][1:], "/")
			code := Custom{strings.Replace(kind, "proxy", "proxymodules", 1), env, paths[i]}
			allowed, limited := opts.Dict("extmod_whitelist").Lookup(kind)
			if slices.Contains(CustomKinds(), code.Kind) && slices.Contains([]string{".py", ".pyx", ".so", ".zip"}, path.Ext(code.Path)) &&
				(!limited || slices.Contains(value.Strings(allowed), code.Name())) &&
				!slices.Contains(value.Strings(opts.Dict("extmod_blacklist").Get(kind)), code.Name()) {
				found = append(found, code)
			}
		}
	}
	return found, nil
}

// shadows lists the custom code that would change what brine does with a tree. Code that only adds
// functions is left out: it matters if they are used, and then they are missed by name.
func (s *Session) shadows(ctx context.Context, envs []string) (lacks compile.Problems, err error) {
	found, err := CustomCode(ctx, s.run.Files, s.run.Opts, envs)
	for _, code := range found {
		if why := s.shadowing(ctx, code); why != "" {
			lacks = append(lacks, compile.Problem{At: compile.Place{Env: code.Env, File: code.Path}, Text: fmt.Sprintf(
				"salt://%s %s, and brine cannot run Python. To do without it, list %s under extmod_blacklist: %s", code.Path, why, code.Name(), code.Kind)})
		}
	}
	return lacks, err
}

func (s *Session) shadowing(ctx context.Context, code Custom) string {
	switch code.Kind {
	case "grains":
		return "adds grains, on which any template or target may depend"
	case "modules":
		return s.replaces(ctx, code, s.run.Functions.Names())
	case "states":
		return s.replaces(ctx, code, slices.Collect(maps.Keys(s.functions)))
	case "renderers":
		return s.replaces(ctx, code, []string{"jinja.", "yaml.", "json.", "gpg."})
	}
	return ""
}

// replaces says whether code takes the place of one of brine's modules, by its file's name or its virtual one.
func (s *Session) replaces(ctx context.Context, code Custom, functions []string) string {
	name := code.Name()
	source, _ := s.run.Files.ReadFile(ctx, code.Env, code.Path) // without it, the file's name still tells
	if virtual := regexp.MustCompile(`(?m)^__virtualname__\s*=\s*['"](\w+)['"]`).FindSubmatch(source); virtual != nil {
		name = string(virtual[1])
	}
	if saltsFile, ok := map[string]string{"cmdmod": "cmd", "aptpkg": "pkg", "yumpkg": "pkg", "systemd_service": "service", "useradd": "user", "groupadd": "group"}[name]; ok {
		name = saltsFile
	}
	if slices.ContainsFunc(functions, func(function string) bool { return strings.HasPrefix(function, name+".") }) {
		return "replaces or extends the built-in " + name
	}
	return ""
}
