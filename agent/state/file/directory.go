package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

func directoryState() step.Function {
	return onPath("directory", "Ensures a folder, and if asked the owner and mode of all that it holds, or that it holds nothing else.", directory,
		append(ownerParams(), arg.Maybe("recurse"), arg.MaybeInt("max_depth"), arg.Maybe("dir_mode"), arg.Maybe("file_mode"), arg.Maybe("mode"),
			arg.Off("makedirs"), arg.Off("clean"), arg.Maybe("exclude_pat"), arg.Off("follow_symlinks"), arg.Off("force"), arg.MaybeText("backupname"),
			arg.On("allow_symlink"), arg.Off("children_only"), function.Lacking("beacon", value.Bool(false)), others())...)
}

type folder struct {
	step        *step.Step
	path        string
	dirs, files access
	recurse     []string
	// found has a map of changes for each path; changes is all that is reported.
	found, changes *value.Dict
}

func firstSet(s *step.Step, names ...string) value.Value {
	for _, name := range names {
		if s.Bool(name) {
			return s.Value(name)
		}
	}
	return nil
}

func newFolder(ctx context.Context, s *step.Step, path string) (f *folder, err error) {
	if len(path) > 1 {
		path = strings.TrimSuffix(path, "/")
	}
	if s.Value("max_depth") != nil && s.Bool("clean") {
		return nil, errors.New("Cannot specify both max_depth and clean")
	}
	f = &folder{step: s, path: path, found: value.NewDict(), changes: value.NewDict()}
	if f.dirs, err = askedAccess(ctx, s, firstSet(s, "dir_mode", "mode")); err != nil {
		return nil, err
	}
	if f.files, err = f.dirs.withMode(firstSet(s, "file_mode", "dir_mode", "mode")); err != nil {
		return nil, err
	}
	f.recurse, err = recurseKinds(s.Value("recurse"))
	return f, err
}

func recurseKinds(given value.Value) ([]string, error) {
	if _, isList := value.AsItems(given); !isList && value.Truthy(given) {
		return nil, errors.New(`"recurse" must be formed as a list of strings`)
	}
	kinds, known := value.Strings(given), []string{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}
	if slices.ContainsFunc(kinds, func(kind string) bool { return !slices.Contains(known, kind) }) {
		return nil, fmt.Errorf(`Types for "recurse" limited to "%s".`, strings.Join(known, `", "`))
	}
	if slices.Contains(kinds, "ignore_files") && slices.Contains(kinds, "ignore_dirs") {
		return nil, errors.New(`Must not specify "recurse" options "ignore_files" and "ignore_dirs" at the same time.`)
	}
	return kinds, nil
}

func directory(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	f, err := newFolder(ctx, s, path)
	if err != nil {
		return step.Result{}, err
	}
	if err := f.clearWay(ctx); err != nil {
		return step.Result{}, err
	}
	if f.changes.Has("backup") {
		return planned(f.changes.Set(f.path, one("directory", "new")), "%s would be backed up and replaced with a new directory", f.path)
	}
	if !isDir(f.path) || s.Test && f.changes.Has("forced") {
		return f.create()
	}
	return f.adjust(ctx)
}

// clearWay moves or removes a file or link that is where the folder should be.
func (f *folder) clearWay(ctx context.Context) error {
	s, kind := f.step, "File"
	if !isFile(f.path) {
		if kind = "Symlink"; !isLink(f.path) || s.Bool("allow_symlink") && !s.Bool("force") {
			return nil
		}
	}
	backup := s.Text("backupname")
	if backup != "" && !filepath.IsAbs(backup) {
		backup = filepath.Join(filepath.Dir(f.path), backup)
	}
	taken := backup != "" && look(backup, false) != nil
	switch {
	case taken && !s.Bool("force"):
		return fmt.Errorf("File exists where the backup target %s should go", backup)
	case backup != "" && s.Test:
		if taken {
			f.changes.SetStr("forced", "Existing file at backup path "+backup+" would be removed")
		}
		f.changes.SetStr("backup", f.path+" would be renamed to "+backup)
		return nil
	case backup != "":
		return moveOver(ctx, f.path, backup)
	case !s.Bool("force"):
		return fmt.Errorf("Specified location %s exists and is a %s", f.path, strings.ToLower(kind))
	case s.Test:
		f.changes.SetStr("forced", kind+" would be forcibly replaced")
		return nil
	}
	f.changes.SetStr("forced", kind+" was forcibly replaced")
	return safefile.Remove(f.path)
}

// moveOver moves source to path, in place of whatever is there.
func moveOver(ctx context.Context, source, path string) error {
	if safefile.Contains(path, source) {
		return fmt.Errorf("%s cannot replace %s, which holds it", source, path)
	}
	if isKind(look(path, false), fs.ModeDir) || isKind(look(source, false), fs.ModeDir) {
		if err := safefile.Remove(path); err != nil {
			return err
		}
	}
	return safefile.Move(ctx, source, path)
}

func (f *folder) create() (step.Result, error) {
	f.found.Set(f.path, one("directory", "new"))
	if f.step.Test {
		return f.plan()
	}
	if !isDir(filepath.Dir(f.path)) && !f.step.Bool("makedirs") {
		return step.Result{Comment: "No directory to create " + f.path + " in", Changes: f.found}, nil
	}
	return step.Changed("", f.changes.Update(f.found)), safefile.MakeDirs(f.path, f.dirs.Perms)
}

func (f *folder) plan() (step.Result, error) {
	var comment strings.Builder
	for path, changes := range f.found.All() {
		for key, wanted := range changes.(*value.Dict).All() {
			fmt.Fprintf(&comment, "%s: %s - %s\n", path, key, value.Text(wanted))
		}
	}
	return planned(f.changes.Update(f.found), "The following files will be changed:\n%s", &comment)
}

func (f *folder) adjust(ctx context.Context) (step.Result, error) {
	s := f.step
	top, err := f.adjustTop()
	if err == nil && len(f.recurse) > 0 {
		err = safefile.Walk(ctx, f.path, f.adjustEntry)
	}
	f.noteTop(top)
	var stale litter
	if err == nil && s.Bool("clean") {
		stale, err = findLitter(ctx, f.path, requiredPaths(ctx, s, f.path), s.Value("exclude_pat"))
		for _, path := range stale.all {
			f.found.Set(path, one("removed", "Removed due to clean"))
		}
	}
	if err == nil && !s.Test {
		err = stale.remove()
	}
	switch {
	case err != nil:
		return step.Result{Comment: err.Error(), Changes: f.changes.Update(f.found)}, nil
	case f.found.Len() == 0:
		return unchanged("The directory %s is in the correct state", f.path)
	case s.Test:
		return f.plan()
	}
	return f.report(stale)
}

func (f *folder) report(stale litter) (step.Result, error) {
	if slices.Contains(f.recurse, "silent") {
		f.changes.SetStr("recursion", "Changes silenced")
	} else {
		f.changes = f.found.Update(f.changes)
	}
	switch {
	case len(stale.topmost) > 0:
		return changed(f.changes.Set("removed", value.FromStrings(stale.topmost)), "Files cleaned from directory %s", f.path)
	case f.step.Bool("children_only"):
		return changed(f.changes, "Directory %s/* updated", f.path)
	}
	return changed(f.changes, "Directory %s updated", f.path)
}

// adjustTop returns what the folder itself lacked.
func (f *folder) adjustTop() (*value.Dict, error) {
	follow := f.step.Bool("follow_symlinks")
	info := look(f.path, follow)
	if f.step.Bool("children_only") || info == nil {
		return nil, nil
	}
	unmet := f.dirs.unmet(info)
	if unmet.Len() == 0 || f.step.Test {
		return unmet, nil
	}
	f.changes.Update(unmet)
	return unmet, safefile.SetPerms(f.path, f.dirs.Perms, follow)
}

// noteTop lists under the folder's own path what recurse names, as Salt does, or else all that it lacked.
func (f *folder) noteTop(unmet *value.Dict) {
	listed := unmet.Copy()
	for _, kind := range []string{"user", "group", "mode"} {
		if len(f.recurse) > 0 && f.found.Len() > 0 && !slices.Contains(f.recurse, kind) {
			listed.Delete(kind)
		}
	}
	if listed.Len() > 0 {
		f.found.Set(f.path, listed)
	}
}

func (f *folder) adjustEntry(entry safefile.Entry) error {
	if f.step.Value("max_depth") != nil && entry.Depth > f.step.Int("max_depth") {
		return fs.SkipDir
	}
	linked := entry.Info.Mode().Type() == fs.ModeSymlink
	wanted, ignored := f.files, "ignore_files"
	if entry.Info.IsDir() || linked && isDir(entry.Path) {
		wanted, ignored = f.dirs, "ignore_dirs"
	}
	if slices.Contains(f.recurse, ignored) {
		return nil
	}
	info, follow := entry.Info, linked && f.step.Bool("follow_symlinks") && exists(entry.Path)
	if follow {
		info = look(entry.Path, true)
	}
	wanted = wanted.only(f.recurse)
	unmet := wanted.unmet(info)
	if unmet.Len() == 0 {
		return nil
	}
	if f.found.Set(entry.Path, unmet); f.step.Test {
		return nil
	}
	if f.changes.Update(unmet); follow {
		return safefile.SetPerms(entry.Path, wanted.Perms, true)
	}
	return entry.SetPerms(wanted.Perms)
}

func (a access) only(kinds []string) access {
	if !slices.Contains(kinds, "user") {
		a.UID, a.noUser = nil, false
	}
	if !slices.Contains(kinds, "group") {
		a.GID, a.noGroup = nil, false
	}
	if !slices.Contains(kinds, "mode") {
		a.Mode = nil
	}
	return a
}
