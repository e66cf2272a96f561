package reactor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/function/common"
	"brine/internal/sls"
	"brine/internal/value"
)

// One file may hold up the reactions behind it for this long.
const renderLimit = 30 * time.Second

// render returns the actions of an event's files. A file that fails is reported and gives none.
// As in Salt, a later file's action replaces an earlier one of the same id.
func (r *Reactor) render(ctx context.Context, e offered, about *value.Dict) (actions []action) {
	for _, pattern := range e.files {
		paths, err := expand(pattern)
		if err != nil {
			r.fail(about.Copy().SetStr("file", pattern), err)
		}
		for _, path := range paths {
			found, err := r.renderFile(ctx, path, e)
			if err != nil {
				r.fail(about.Copy().SetStr("file", path), err)
			}
			actions = append(slices.DeleteFunc(actions, func(earlier action) bool {
				return slices.ContainsFunc(found, func(later action) bool { return later.id == earlier.id })
			}), found...)
		}
	}
	slices.SortStableFunc(actions, func(a, b action) int { return cmp.Compare(a.order, b.order) })
	return actions
}

func expand(pattern string) ([]string, error) {
	if strings.HasPrefix(pattern, "salt://") {
		return []string{pattern}, nil
	}
	paths, err := filepath.Glob(pattern)
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s: no such file", pattern)
	}
	return paths, err
}

func (r *Reactor) renderFile(ctx context.Context, path string, e offered) ([]action, error) {
	ctx, cancel := context.WithTimeout(ctx, renderLimit)
	defer cancel()
	file := sls.File{Path: path, Context: value.NewDict().SetStr("tag", e.Tag).Set("data", e.Data.Clone())}
	var err error
	if served, ok := strings.CutPrefix(path, "salt://"); ok {
		file.Path, file.Saltenv, _ = strings.Cut(served, "?saltenv=")
		file.Source, err = r.env.Files.ReadFile(ctx, "base", served)
	} else {
		file.Source, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	opts := r.env.Config.Opts
	functions := common.New(common.Env{Opts: common.Fixed(opts), Log: r.env.Log, ReadFile: r.env.Files.ReadFile, ListFiles: r.env.Files.ListFiles})
	rendered, err := sls.New(sls.Options{Files: r.env.Files, Functions: functions, Opts: opts, Cache: r.templates}).Render(ctx, file)
	if err != nil {
		return nil, err
	}
	declared, err := value.RequireDict(rendered, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parseActions(path, declared)
}
