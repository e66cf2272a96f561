package safefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// MakeDirs creates a folder and those above it. Each one that it creates gets perms.
func MakeDirs(path string, perms Perms) error {
	path = filepath.Clean(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil
	}
	if parent := filepath.Dir(path); parent != path {
		if err := MakeDirs(parent, perms); err != nil {
			return err
		}
	}
	place, err := Locate(path, false)
	if err != nil {
		return err
	}
	defer place.Close()
	err = place.Mkdir(perms)
	if info, _ := place.Lstat(); errors.Is(err, fs.ErrExist) && info != nil && info.IsDir() {
		return nil // a parallel state was first
	}
	return err
}

// Mkdir creates a folder at p.
func (p Place) Mkdir(perms Perms) error {
	mode := fs.ModePerm
	if perms = perms.masked(mode); perms.Mode != nil {
		mode = 0o700
	}
	if err := p.Dir.Mkdir(p.Name, mode); err != nil {
		return p.named(err)
	}
	return p.SetPerms(perms)
}

// Remove deletes a file, a link, or a folder with all that it holds. A missing one is no error.
func Remove(path string) error {
	if clean := filepath.Clean(path); clean == filepath.Dir(clean) {
		return fmt.Errorf("refusing to remove %s", path)
	}
	place, err := Locate(path, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer place.Close()
	return place.Remove()
}

// Remove deletes what is at p, with all that it holds.
func (p Place) Remove() error { return p.named(p.Dir.RemoveAll(p.Name)) }

// Contains reports whether path is dir or lies below it, by their names alone.
func Contains(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// Entry is something that Walk found. Its Place is valid only during the visit.
type Entry struct {
	Place
	Info fs.FileInfo
	// Depth is 1 for what the top folder holds.
	Depth int
}

// Walk visits all that is below a folder, by name, and a folder before what it holds. It enters
// no link, even one that is swapped in meanwhile. visit may return fs.SkipDir.
func Walk(ctx context.Context, top string, visit func(Entry) error) error {
	dir, err := OpenDir(top)
	if err != nil {
		return err
	}
	return walk(ctx, dir, top, 1, visit)
}

func walk(ctx context.Context, dir *os.Root, path string, depth int, visit func(Entry) error) error {
	defer dir.Close()
	listing, err := dir.Open(".")
	if err != nil {
		return Place{Path: path}.named(err)
	}
	names, err := listing.Readdirnames(-1)
	if err = errors.Join(err, listing.Close(), context.Cause(ctx)); err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		entry := Entry{Place: Place{dir, name, filepath.Join(path, name)}, Depth: depth}
		if entry.Info, err = entry.Lstat(); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = visit(entry)
		}
		if err == nil && entry.Info.IsDir() {
			var inner *os.Root
			if inner, err = entry.Enter(entry.Info); err == nil {
				err = walk(ctx, inner, entry.Path, depth+1, visit)
			}
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// CopyFile writes the regular file at source to path, as Write does.
func CopyFile(source, path string, perms Perms, follow bool) error {
	file, err := Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	return Write(path, file, perms, follow)
}

// CopyTree copies what a folder holds into the folder at path, which it creates if need be.
// Links stay links. choose gives each copy's owner and mode.
func CopyTree(ctx context.Context, source, path string, choose func(fs.FileInfo) Perms) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if Contains(source, path) {
		return fmt.Errorf("cannot copy %s into itself", source)
	}
	if err := MakeDirs(path, choose(info)); err != nil {
		return err
	}
	return Walk(ctx, source, func(entry Entry) error {
		relative, err := filepath.Rel(source, entry.Path)
		if err != nil {
			return err
		}
		return entry.copyTo(filepath.Join(path, relative), choose(entry.Info))
	})
}

func (e Entry) copyTo(path string, perms Perms) error {
	switch e.Info.Mode().Type() {
	case fs.ModeDir:
		return MakeDirs(path, perms)
	case fs.ModeSymlink:
		target, err := e.Dir.Readlink(e.Name)
		if err != nil {
			return e.named(err)
		}
		return Symlink(target, path, perms)
	case 0:
		file, err := e.Dir.Open(e.Name)
		if err != nil {
			return e.named(err)
		}
		defer file.Close()
		if err := Write(path, file, perms, false); err != nil {
			return err
		}
		return SetTimes(path, e.Info.ModTime(), e.Info.ModTime())
	}
	return fmt.Errorf("%s is not a regular file", e.Path)
}

// Move renames source to path. Between file systems it copies, with owner and mode, and then removes.
func Move(ctx context.Context, source, path string) error {
	from, err := Locate(source, false)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := Locate(path, false)
	if err != nil {
		return err
	}
	defer to.Close()
	if err := os.Rename(from.Path, to.Path); !errors.Is(err, errOtherDevice) {
		return err
	}
	info, err := from.Lstat()
	switch {
	case err != nil:
	case info.IsDir():
		err = CopyTree(ctx, from.Path, to.Path, Preserved)
	default:
		err = Entry{Place: from, Info: info}.copyTo(to.Path, Preserved(info))
	}
	if err != nil {
		return err
	}
	return from.Remove()
}

// Preserved is the Perms of a faithful copy: the mode and, for root, who alone can give files away, the owner.
func Preserved(info fs.FileInfo) Perms {
	if os.Geteuid() != 0 {
		return Perms{Mode: PermsOf(info).Mode}
	}
	return PermsOf(info)
}
