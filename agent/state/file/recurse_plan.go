package file

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/textedit"
	"brine/internal/value"
)

// treePlan is what a file.recurse puts in place, by path.
type treePlan struct {
	// files holds sources, and links holds targets.
	files, links map[string]string
	dirs         map[string]bool

	top    string
	low    *value.Dict
	filter textedit.Filter
	// above holds every folder that leads to something planned.
	above map[string]bool
}

// planTree reads the state from its low data, since clean also has to plan the states that it requires.
func planTree(ctx context.Context, files *fileclient.Client, low *value.Dict, top string) (p *treePlan, err error) {
	p = &treePlan{files: map[string]string{}, links: map[string]string{}, dirs: map[string]bool{}, above: map[string]bool{}, top: top, low: low}
	if p.filter, err = textedit.NewFilter(low.Get("include_pat"), low.Get("exclude_pat")); err != nil {
		return nil, err
	}
	found := false
	for _, url := range texts(low.Get("source")) {
		saltenv, root, inTree := fileclient.SplitURL(strings.TrimRight(url, "/"), low.Str("__env__"))
		if !inTree {
			return nil, fmt.Errorf("Invalid source '%s' (must be a salt:// URI)", strings.TrimRight(url, "/"))
		}
		dirs, err := files.ListDirs(ctx, saltenv)
		if err != nil {
			return nil, err
		}
		if root = strings.TrimRight(root, "/"); !slices.Contains(dirs, root) || found && !low.Bool("merge") {
			continue
		}
		found = true
		if err := p.addSource(ctx, files, saltenv, root+"/", dirs); err != nil {
			return nil, err
		}
	}
	if !found {
		return nil, fileclient.ErrNoSource
	}
	return p, nil
}

func (p *treePlan) addSource(ctx context.Context, files *fileclient.Client, saltenv, root string, dirs []string) error {
	if p.low.Bool("keep_symlinks") {
		links, err := files.Symlinks(ctx, saltenv)
		if err != nil {
			return err
		}
		err = p.each(value.Strings(value.Tuple(links.Keys())), root, func(name, path string) { p.links[path] = links.Str(name) })
		if err != nil {
			return err
		}
	}
	names, err := files.ListFiles(ctx, saltenv)
	if err != nil {
		return err
	}
	err = p.each(names, root, func(name, path string) {
		p.files[path], p.dirs[filepath.Dir(path)] = "salt://"+name+"?saltenv="+saltenv, true
	})
	if err != nil || !p.low.Bool("include_empty") {
		return err
	}
	return p.each(dirs, root, func(_, path string) { p.dirs[path] = true })
}

// each calls add for the names below root that are wanted, and whose place is still free.
func (p *treePlan) each(names []string, root string, add func(name, path string)) error {
	for _, name := range names {
		relative, below := strings.CutPrefix(name, root)
		if !below || !filepath.IsLocal(relative) || p.low.Get("maxdepth") != nil && int64(strings.Count(relative, "/")) > p.low.Int("maxdepth") {
			continue
		}
		passes, err := p.filter.Passes(relative)
		if err != nil {
			return err
		}
		if path := filepath.Join(p.top, relative); passes && !p.isTaken(path) {
			add(name, path)
			for dir := filepath.Dir(path); !p.above[dir] && dir != p.top; dir = filepath.Dir(dir) {
				p.above[dir] = true
			}
		}
	}
	return nil
}

func (p *treePlan) isTaken(path string) bool {
	if p.above[path] {
		return true
	}
	for ; len(path) > len(p.top); path = filepath.Dir(path) {
		if p.files[path] != "" || p.links[path] != "" {
			return true
		}
	}
	return false
}

func (k keepList) addPlan(p *treePlan) {
	for _, paths := range []map[string]string{p.files, p.links} {
		for path := range paths {
			k[path] = true
		}
	}
	for path := range p.dirs {
		if !k[path] {
			k[path] = false
		}
	}
}

// addTree keeps all of a required file.recurse's folder if its source cannot be listed.
func (k keepList) addTree(ctx context.Context, s *step.Step, low *value.Dict, top string) {
	plan, err := planTree(ctx, s.Files, low, top)
	if k[top] = k[top] || err != nil; err == nil {
		k.addPlan(plan)
	}
}
