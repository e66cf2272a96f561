package pillar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/config"
	"brine/internal/sls"
	"brine/internal/target"
	"brine/internal/value"
)

// fileTreePillar makes pillar of the files under nodegroups/NAME and hosts/ID, with folders as keys.
func (j *job) fileTreePillar(ctx context.Context, settings config.FileTree, sofar *value.Dict) (*value.Dict, error) {
	if !filepath.IsLocal(j.ID) || strings.ContainsAny(j.ID, `/\`) || j.ID == "." {
		return nil, fmt.Errorf("the id %q is not the name of a folder", j.ID)
	}
	roots := []string{settings.RootDir}
	if !filepath.IsAbs(settings.RootDir) {
		dirs, found := j.sources.PillarRoots.Dirs(j.Pillarenv)
		if !found {
			j.logError("file_tree has a relative root_dir, which needs a pillarenv that is in pillar_roots")
		}
		roots = nil
		for _, dir := range dirs {
			roots = append(roots, filepath.Join(dir, settings.RootDir))
		}
	}
	t := j.newTree(j.Saltenv)
	t.see(sofar.Clone())
	merged, folders := value.NewDict(), append(t.nodegroupFolders(), filepath.Join("hosts", j.ID))
	for _, root := range roots {
		for _, name := range folders {
			data, err := t.readFolder(ctx, filepath.Join(root, name), settings)
			if err != nil {
				return nil, err
			}
			value.DeepUpdate(merged, data, false)
		}
	}
	return merged, nil
}

func (t *tree) nodegroupFolders() []string {
	var folders []string
	for name := range t.sources.Nodegroups.All() {
		matcher, err := target.Compile(name, "nodegroup", target.Options{Nodegroups: t.sources.Nodegroups})
		if err == nil && matcher.Match(target.Minion{ID: t.ID, Grains: t.Grains, Pillar: t.visible}) {
			folders = append(folders, filepath.Join("nodegroups", value.Text(name)))
		}
	}
	slices.Sort(folders)
	return folders
}

func (t *tree) readFolder(ctx context.Context, dir string, settings config.FileTree) (*value.Dict, error) {
	nodes := map[string]*value.Dict{".": value.NewDict()}
	var errs []error
	unlisted := walk(dir, func(name string, info fs.FileInfo, isLink bool) bool {
		parent, key := nodes[path.Dir(name)], path.Base(name)
		switch {
		case info.IsDir():
			nodes[name] = value.NewDict()
			parent.Set(key, nodes[name])
		case info.Mode().IsRegular():
			content, err := t.readLeaf(ctx, dir, name, settings)
			parent.Set(key, content)
			errs = append(errs, err)
		}
		return !isLink || settings.FollowDirLinks
	})
	t.noteShortage(unlisted)
	return nodes["."], errors.Join(errs...)
}

func (t *tree) readLeaf(ctx context.Context, dir, name string, settings config.FileTree) (value.Value, error) {
	location := filepath.Join(dir, name)
	data, err := t.readFile(location)
	if err != nil {
		return nil, err
	}
	// Salt matches a file at the top as ./name; both spellings work here.
	if !slices.ContainsFunc(settings.KeepNewline, func(glob string) bool { return target.Glob(glob, name) || target.Glob(glob, "./"+name) }) {
		data = bytes.TrimSuffix(data, []byte("\n"))
	}
	if !settings.Template {
		return value.FromRaw(string(data)), nil
	}
	return t.render(ctx, sls.File{Path: name, FullPath: location, Source: data, Pipeline: settings.Renderer}, "", nil)
}
