package pillar

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"brine/internal/sls"
	"brine/internal/target"
	"brine/internal/value"
)

// tree is a top file and the SLS files that it assigns: pillar_roots, or one git remote.
type tree struct {
	*job
	isRoots bool // pillar_roots, and not an ext_pillar
	saltenv string
	envs    []string // base, then the others in order
	roots   map[string][]source
	// visible is the pillar that templates and targets see, which is Held unless ext_pillar came first.
	visible *value.Dict

	optional  map[[2]string]bool  // by environment and SLS: ignore_missing
	available map[string][]string // SLS names by environment, listed only for a glob
	settings  *value.Dict
	renderer  *sls.Renderer
	tooDeep   bool // includes ran away, so no more files are read
}

func (j *job) newTree(saltenv string) *tree {
	return &tree{
		job: j, saltenv: saltenv, envs: []string{"base"}, visible: j.Held.Copy(),
		roots: map[string][]source{}, optional: map[[2]string]bool{}, available: map[string][]string{},
	}
}

func (t *tree) addEnv(env string, sources []source) {
	if t.roots[env] = sources; env != "base" {
		t.envs = append(t.envs, env)
	}
}

func (t *tree) see(pillar *value.Dict) { t.visible, t.renderer = pillar, nil }

// opts is the configuration as this minion's templates see it.
func (t *tree) opts() *value.Dict {
	if t.settings == nil {
		t.settings = t.sources.Opts.Copy().SetStr("id", t.ID).SetStr("minion_id", t.ID).SetStr("file_client", "local").
			Set("grains", t.Grains).Set("saltenv", textOrNone(t.saltenv)).Set("pillarenv", textOrNone(t.Pillarenv))
	}
	return t.settings
}

// functionOpts is the configuration as config.get and match.* see it. As in Salt its id
// stays the master's, and only within an ext_pillar does it say who is asking.
func (t *tree) functionOpts() *value.Dict {
	if !t.isRoots {
		return t.opts().Copy().Set("id", t.sources.Opts.Get("id"))
	}
	opts := t.sources.Opts.Copy().SetStr("file_client", "local").Set("grains", t.Grains)
	if t.sources.PillarenvFromSaltenv {
		opts.Set("pillarenv", textOrNone(t.Pillarenv))
	}
	return opts
}

func textOrNone(text string) value.Value {
	if text == "" {
		return nil
	}
	return value.Str(text)
}

// find reads the first of names that any root of env has.
func (t *tree) find(env string, names ...string) (sls.File, error) {
	for _, name := range names {
		if name = path.Clean(name); !fs.ValidPath(name) {
			continue
		}
		for _, root := range t.roots[env] {
			if data, err := root.read(name); !errors.Is(err, fs.ErrNotExist) {
				return sls.File{Saltenv: env, Path: name, FullPath: root.location(name), Source: data}, err
			}
		}
	}
	return sls.File{}, fs.ErrNotExist
}

func (t *tree) findSLS(env, dotted string) (sls.File, error) {
	name := strings.ReplaceAll(dotted, ".", "/")
	return t.find(env, name+".sls", name+"/init.sls")
}

// ReadFile serves the imports of templates.
func (t *tree) ReadFile(_ context.Context, env, name string) ([]byte, error) {
	found, err := t.find(env, name)
	return found.Source, err
}

// matching returns the SLS names of env that fit a glob, sorted.
func (t *tree) matching(env, glob string) []string {
	if !target.HasWildcard(glob) {
		if _, err := t.findSLS(env, glob); errors.Is(err, fs.ErrNotExist) || strings.Contains(glob, "/") || strings.HasSuffix(glob, ".init") {
			return nil
		}
		return []string{glob}
	}
	if _, listed := t.available[env]; !listed {
		t.available[env] = t.listSLS(env)
	}
	return slices.DeleteFunc(slices.Clone(t.available[env]), func(name string) bool { return !target.Glob(glob, name) })
}

func (t *tree) listSLS(env string) []string {
	var names []string
	for _, root := range t.roots[env] {
		for _, name := range root.names() {
			if name, ok := strings.CutSuffix(name, ".sls"); ok {
				names = append(names, strings.ReplaceAll(strings.TrimSuffix(name, "/init"), "/", "."))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
