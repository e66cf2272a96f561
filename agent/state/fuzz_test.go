package state_test

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"testing"

	"brine/agent/state/compile"
	"brine/internal/sls"
	"brine/internal/target"
	"brine/internal/value"
	"brine/internal/yaml"
)

type treeInMemory map[string]string

func (t treeInMemory) ReadFile(_ context.Context, _, path string) ([]byte, error) {
	if text, ok := t[path]; ok {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

func (t treeInMemory) ListFiles(context.Context, string) ([]string, error) {
	return slices.Sorted(maps.Keys(t)), nil
}

func (treeInMemory) Envs(context.Context) ([]string, error) { return []string{"base"}, nil }

// A tree is refused in words, or else its plan has every state, each after those that it needs.
// The files are plain YAML, and no state is run.
func FuzzCompile(f *testing.F) {
	const top = "base: {'*': [a], 'web*': [match: glob, 'b*', subfilter: {'*': b}]}"
	f.Add(top, "include: [.b]\nx: {pkg.installed: [names: [p, q: [order: last]], require: [sls: b], watch_in: [file: y2]]}\ny2: {file.managed: [use: [y], listen: [pkg: x]]}",
		"y: {file.managed: [name: /y, prereq: [z]]}\nz: test.nop")
	f.Add(top, "extend: {y: {cmd: [wait, name: n, onfail_any: [cmd: 'z*']]}}\nexclude: [id: w, sls: c]", "y: {cmd: [run, order: -1, use_in: {cmd: z}]}\nz: cmd.run\nw: {cmd.run: [require_in: [y]]}")
	f.Fuzz(func(t *testing.T, top, a, b string) {
		compiler := compile.New(compile.Options{
			Tree:   treeInMemory{"top.sls": top, "a.sls": a, "b.sls": b},
			Render: func(_ context.Context, file sls.File) (value.Value, error) { return yaml.Load(file.Source) },
			Opts:   value.NewDict().Set("state_auto_order", value.Bool(true)).SetStr("state_top", "top.sls"), Minion: target.Minion{ID: "web1"},
		})
		refused := func(problems compile.Problems) bool {
			for _, problem := range problems {
				if file, line := compiler.Locate(problem); problem.Text == "" || (file == "") != (line == 0) {
					t.Errorf("%s:%d: %q", file, line, problem.Text)
				}
			}
			return len(problems) > 0
		}
		rules := compile.Rules{Watches: func(module string) bool { return module == "cmd" }}
		matches, unmatched := compiler.Top(t.Context(), nil)
		high, unrendered := compiler.High(t.Context(), matches)
		high, unresolved := compile.Resolve(high, rules)
		if refused(slices.Concat(unmatched, unrendered, unresolved)) {
			return
		}
		plan, unordered := compile.Order(high, rules)
		if refused(unordered) {
			return
		}
		placed := map[string]bool{}
		for _, chunk := range plan {
			needs := chunk.Needs
			if chunk.Probed && !placed[chunk.Tag] {
				needs = chunk.ProbeNeeds
			}
			for _, need := range needs {
				if !placed[need.On.Tag] {
					t.Errorf("%s comes before %s", chunk.Tag, need.On.Tag)
				}
			}
			placed[chunk.Tag] = true
		}
		for _, chunk := range compile.Flatten(high) {
			if !placed[chunk.Tag] {
				t.Errorf("%s is left out", chunk.Tag)
			}
		}
	})
}
