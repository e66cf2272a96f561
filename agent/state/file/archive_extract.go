package file

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/agent/system/unpack"
	"brine/internal/value"
)

// survey reports whether any of the archive's paths is missing, and lists those of another kind.
func (e *extraction) survey() (missing bool, misfits []string) {
	check := func(names []string, kind fs.FileMode) {
		for _, name := range names {
			path := filepath.Join(e.dir, name)
			info, err := os.Lstat(path)
			missing = missing || isMissing(err)
			if err == nil && info.Mode()&(fs.ModeDir|fs.ModeSymlink) != kind && path != filepath.Clean(e.dir) {
				misfits = append(misfits, name)
			}
		}
	}
	check(e.contents.Dirs, fs.ModeDir)
	check(e.contents.Files, 0)
	check(e.contents.Links, fs.ModeSymlink)
	return missing || !isDir(e.dir), misfits
}

func (e *extraction) extract(ctx context.Context, misfits []string, reason string) (step.Result, error) {
	s := e.step
	if s.Test && s.Bool("clean") {
		reason = ", after cleaning destination path(s)" + reason
	}
	if s.Test {
		return planned(nil, "Archive %s would be extracted to %s%s", e.shown, e.dir, reason)
	}
	if len(e.contents.Dirs)+len(e.contents.Files)+len(e.contents.Links) == 0 {
		return failed("No files were extracted from %s", e.shown)
	}
	if err := e.makeRoom(misfits); err != nil {
		return step.Result{}, err
	}
	creating, folders := !isDir(e.dir), e.owner.only([]string{"user"}).Perms
	if err := safefile.MakeDirs(e.dir, folders); err != nil {
		return step.Result{}, err
	}
	names, err := unpack.Extract(ctx, e.archive, e.dir, e.options)
	if err != nil {
		return failed("Failed to extract %s: %w", e.shown, err)
	}
	if err := e.own(ctx); err != nil {
		return step.Result{}, err
	}
	if creating {
		e.changes.Set("directories_created", value.FromStrings([]string{e.dir}))
	}
	names, limit := e.trimmed(names)
	return changed(e.changes.Set("extracted_files", value.FromStrings(names)), "%s extracted to %s%s. Output was trimmed to %s number of lines", e.shown, e.dir, reason, limit)
}

// makeRoom removes through the target folder, so that a link in it cannot lead the removal elsewhere.
func (e *extraction) makeRoom(doomed []string) error {
	if e.step.Bool("clean_parent") {
		if safefile.Contains(e.dir, e.archive) {
			return &fs.PathError{Op: "clean_parent would remove the archive", Path: e.archive, Err: fs.ErrInvalid}
		}
		e.changes.SetStr("removed", "Directory "+e.dir+" was removed prior to the extraction")
		return safefile.Remove(e.dir)
	}
	if e.step.Bool("clean") {
		doomed = slices.Concat(e.contents.TopDirs, e.contents.TopFiles)
	}
	if len(doomed) == 0 || !isDir(e.dir) {
		return nil
	}
	root, err := safefile.OpenDir(e.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	removed := value.NewList()
	for _, name := range doomed {
		if _, err := root.Lstat(filepath.Clean(name)); err != nil || filepath.Clean(name) == "." {
			continue
		}
		if err := root.RemoveAll(filepath.Clean(name)); err != nil {
			return err
		}
		removed.Append(value.Str(e.dir + name))
		e.changes.Set("removed", removed)
	}
	return nil
}

func (e *extraction) leave(ctx context.Context) (step.Result, error) {
	const present = "All files in archive are already present"
	err := e.own(ctx)
	if e.step.Test && e.changes.Len() > 0 {
		return step.Planned(present+". Ownership would be updated on one or more files/directories.", e.changes), err
	}
	return step.Changed(present, e.changes), err
}

// own gives what the archive holds to user and group.
func (e *extraction) own(ctx context.Context) error {
	if e.owner.describe(e.owner.Perms).Len() == 0 {
		return nil
	}
	var tops []string
	for _, name := range e.contents.Roots() {
		tops = append(tops, filepath.Join(e.dir, name))
	}
	if chosen := e.step.Text("enforce_ownership_on"); chosen != "" {
		tops = []string{chosen}
	}
	for _, top := range tops {
		place, err := safefile.Locate(top, filepath.Clean(top) == filepath.Clean(e.dir))
		if err != nil {
			return err
		}
		info, err := place.Lstat()
		if err == nil {
			err = e.ownEntry(safefile.Entry{Place: place, Info: info})
		}
		if place.Close(); err == nil && info.IsDir() {
			err = safefile.Walk(ctx, top, e.ownEntry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *extraction) ownEntry(entry safefile.Entry) error {
	if e.owner.unmet(entry.Info).Len() == 0 {
		return nil
	}
	if e.changes.Set("updated ownership", value.Bool(true)); e.step.Test {
		return nil
	}
	return entry.SetPerms(e.owner.Perms)
}
