package unpack

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"brine/agent/system/safefile"
)

type extractor struct {
	Options
	root    *os.Root
	owners  safefile.Owners
	unknown map[string]bool
	umask   fs.FileMode
	// folders get their mode and time last, or a read-only one could not be filled.
	folders []entry
}

// Extract unpacks into a folder that exists, and returns the names that the archive gives what was extracted.
func Extract(ctx context.Context, archive, dir string, o Options) (names []string, err error) {
	x := &extractor{Options: o, unknown: map[string]bool{}}
	if x.root, err = safefile.OpenDir(dir); err != nil {
		return nil, err
	}
	defer x.root.Close()
	if x.umask, err = x.findUmask(ctx); err != nil {
		return nil, err
	}
	err = each(ctx, archive, o, func(e entry) error {
		if o.Format == "tar" && !o.AsTar {
			e.Name = strings.TrimRight(e.Name, "/")
		}
		names, e.place = append(names, e.Name), path.Clean(e.place)
		if err := x.put(ctx, e); err != nil {
			return fmt.Errorf("%s: %w", e.Name, err)
		}
		return nil
	})
	for _, folder := range slices.Backward(x.folders) {
		if info, _ := x.root.Lstat(folder.place); info != nil && info.IsDir() {
			err = cmp.Or(err, x.finish(ctx, folder, folder.place))
		}
	}
	return names, err
}

func draftName(dir string) string { return path.Join(dir, ".brine-"+rand.Text()[:12]) }

// findUmask tries it out, since the system can only be asked by changing it for all threads.
func (x *extractor) findUmask(ctx context.Context) (fs.FileMode, error) {
	if own := safefile.Defaults(ctx).Umask; own != nil {
		return *own, nil
	}
	probe := draftName(".")
	if err := x.root.Mkdir(probe, fs.ModePerm); err != nil {
		return 0, err
	}
	info, err := x.root.Lstat(probe)
	if err != nil {
		return 0, err
	}
	return fs.ModePerm &^ info.Mode(), x.root.Remove(probe)
}

func (x *extractor) put(ctx context.Context, e entry) error {
	if e.Typeflag == tar.TypeDir {
		x.folders = append(x.folders, e)
		return cmp.Or(x.root.MkdirAll(path.Dir(e.place), fs.ModePerm&^x.umask), x.root.MkdirAll(e.place, x.mode(e).Perm()&^x.umask|0o700))
	}
	if _, err := x.root.Lstat(e.place); err == nil && x.KeepOld {
		return nil
	}
	if err := x.root.MkdirAll(path.Dir(e.place), fs.ModePerm&^x.umask); err != nil {
		return err
	}
	// A file that was cut short must not pass for extracted on the next run.
	draft := draftName(path.Dir(e.place))
	err := x.create(e, draft)
	if err == nil && e.Typeflag != tar.TypeLink {
		err = x.finish(ctx, e, draft)
	}
	if err == nil {
		err = x.root.Rename(draft, e.place)
	}
	if err != nil || e.Typeflag == tar.TypeLink { // renaming onto another name of the same file leaves both
		_ = x.root.Remove(draft)
	}
	return err
}

func (x *extractor) create(e entry, draft string) error {
	switch e.Typeflag {
	case tar.TypeSymlink:
		return x.root.Symlink(e.Linkname, draft)
	case tar.TypeLink:
		return x.root.Link((&Options{Strip: x.Strip}).place(e.Linkname), draft)
	}
	content, err := e.open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := x.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func (x *extractor) finish(ctx context.Context, e entry, name string) error {
	if x.Format == "tar" && !x.OwnOwner && os.Geteuid() == 0 {
		uid, gid := x.owner(ctx, e)
		if err := x.root.Lchown(name, uid, gid); err != nil {
			return err
		}
	}
	if e.Typeflag == tar.TypeSymlink {
		return nil
	}
	if e.Typeflag != tar.TypeDir || !x.passesOverMode(e) {
		if err := x.root.Chmod(name, x.mode(e)); err != nil {
			return err
		}
	}
	return x.root.Chtimes(name, e.ModTime, e.ModTime) // a zip entry has none, and keeps the present
}

func (x *extractor) passesOverMode(e entry) bool {
	return e.noMode || x.DefaultModes
}

func (x *extractor) mode(e entry) fs.FileMode {
	mode := safefile.ModeOf(uint32(e.Mode))
	switch {
	case x.passesOverMode(e) && e.Typeflag == tar.TypeDir:
		return fs.ModePerm &^ x.umask
	case x.passesOverMode(e):
		return 0o666 &^ x.umask
	case x.Format == "zip":
		return mode.Perm()
	case x.OwnModes || x.AsTar && os.Geteuid() != 0:
		return mode.Perm() &^ x.umask
	}
	return mode
}

func (x *extractor) owner(ctx context.Context, e entry) (uid, gid int) {
	uid, gid = e.Uid, e.Gid
	if x.NumericOwner {
		return uid, gid
	}
	if known, ok := x.known("user "+e.Uname, func() (int, bool) { return x.owners.UID(ctx, e.Uname) }); ok {
		uid = known
	}
	if known, ok := x.known("group "+e.Gname, func() (int, bool) { return x.owners.GID(ctx, e.Gname) }); ok {
		gid = known
	}
	return uid, gid
}

// known spares the directory service a question for each file of a builder who has no account here.
func (x *extractor) known(key string, find func() (int, bool)) (int, bool) {
	if x.unknown[key] {
		return 0, false
	}
	id, ok := find()
	x.unknown[key] = !ok
	return id, ok
}
