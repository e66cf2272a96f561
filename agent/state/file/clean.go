package file

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/agent/system/textedit"
	"brine/internal/function/common"
	"brine/internal/platform"
	"brine/internal/value"
)

// keepList maps a path that clean must leave to whether all below it stays too.
type keepList map[string]bool

// folded spells the paths as the system compares them.
func (k keepList) folded() keepList {
	all := make(keepList, len(k))
	for path, whole := range k {
		path = platform.This.Fold(path)
		all[path] = all[path] || whole
	}
	return all
}

// requiredPaths gathers what the file states that this one requires have put below top.
func requiredPaths(ctx context.Context, s *step.Step, top string) keepList {
	keep, wanted := keepList{}, fileRequisites(s.Low, "require")
	for _, low := range s.Lowstate {
		isRequired := slices.ContainsFunc(wanted, func(name string) bool { return isCalled(low, name) }) ||
			slices.ContainsFunc(fileRequisites(low, "require_in"), func(name string) bool { return isCalled(s.Low, name) })
		path := filepath.Clean(common.ExpandUser(low.Str("name")))
		switch {
		case !isRequired || !safefile.Contains(top, path):
		case low.Str("state") == "file" && low.Str("fun") == "recurse":
			keep.addTree(ctx, s, low, path)
		default:
			keep[path] = true
		}
	}
	return keep
}

func isCalled(low *value.Dict, name string) bool {
	return value.Text(low.Get("name")) == name || value.Text(low.Get("__id__")) == name
}

// fileRequisites returns what one kind of requisite names among file states.
func fileRequisites(low *value.Dict, kind string) (names []string) {
	for _, item := range low.Items(kind) {
		if requisite, ok := item.(*value.Dict); ok && requisite.Has("file") {
			names = append(names, value.Text(requisite.Get("file")))
		}
	}
	return names
}

// litter is what clean removes. topmost leaves out what goes with a folder.
type litter struct{ all, topmost []string }

func findLitter(ctx context.Context, top string, keep keepList, exclude value.Value) (found litter, err error) {
	filter, err := textedit.NewFilter(nil, exclude)
	if err != nil {
		return found, err
	}
	top, keep = filepath.Clean(top), keep.folded()
	fold := platform.This.Fold
	needed := map[string]bool{fold(top): true}
	need := func(path string) {
		for path = fold(path); !needed[path] && safefile.Contains(top, path); path = filepath.Dir(path) {
			needed[path] = true
		}
	}
	for path := range keep {
		need(path)
	}
	if keep[fold(top)] {
		return found, nil
	}
	err = safefile.Walk(ctx, top, func(entry safefile.Entry) error {
		if keep[fold(entry.Path)] {
			return fs.SkipDir
		}
		relative, _ := filepath.Rel(top, entry.Path)
		passes, err := filter.Passes(filepath.ToSlash(relative))
		if found.all = append(found.all, entry.Path); !passes {
			need(entry.Path)
		}
		return err
	})
	if err != nil {
		return litter{}, err
	}
	found.all = slices.DeleteFunc(found.all, func(path string) bool { return needed[fold(path)] })
	found.topmost = slices.DeleteFunc(slices.Clone(found.all), func(path string) bool { return !needed[fold(filepath.Dir(path))] })
	return found, nil
}

func (l litter) remove() error {
	for _, path := range l.topmost {
		if err := safefile.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
