package conffile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const maxLinks = 40

// ErrForeignLink is the refusal of a link that a user could have made to reach another's files.
var ErrForeignLink = errors.New("refusing to follow a user's link to what that user does not own")

var errSwapped = errors.New("the path changed while it was being opened")

// place is a name in a folder that is held open, so that nothing can be swapped in above it.
type place struct {
	dir  *os.Root
	name string
	// info is nil if nothing has the name.
	info fs.FileInfo
}

func (p place) open(flag int) (*os.File, error) {
	if p.info == nil {
		return nil, fs.ErrNotExist
	}
	if !p.info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := p.dir.OpenFile(p.name, flag|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !os.SameFile(info, p.info) {
		return nil, cmp.Or(err, errSwapped, file.Close())
	}
	return file, nil
}

// walk descends a path one name at a time.
type walk struct {
	dir  *os.Root
	path string
	// linkers own the links that were followed, other than root's and this process's.
	linkers []int
}

func trusted(uid int) bool { return uid == 0 || uid == os.Geteuid() }

// locate finds a path's last name. A dirMode other than 0 has missing folders made.
func locate(path string, dirMode fs.FileMode, owner *Owner) (place, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return place{}, err
	}
	var w walk
	for range maxLinks {
		if w.dir, err = os.OpenRoot("/"); err != nil {
			return place{}, err
		}
		w.path = "/"
		at, next, err := w.descend(strings.Split(path[1:], "/"), dirMode, owner)
		if err == nil && next == "" {
			return at, nil
		}
		_ = w.dir.Close()
		if err != nil {
			return place{}, err
		}
		path = next
	}
	return place{}, syscall.ELOOP
}

// descend reaches the last name, or else a link, and then returns the path to start again with.
func (w *walk) descend(names []string, dirMode fs.FileMode, owner *Owner) (at place, next string, err error) {
	for i, name := range names {
		last := i == len(names)-1
		info, err := w.dir.Lstat(name)
		missing := errors.Is(err, fs.ErrNotExist)
		switch {
		case missing && last:
			return place{w.dir, name, nil}, "", w.check(nil)
		case missing && dirMode != 0:
			err = w.make(name, dirMode, owner)
		case err != nil:
		case info.Mode()&fs.ModeSymlink != 0:
			next, err = w.follow(name, info)
			return place{}, filepath.Join(append([]string{next}, names[i+1:]...)...), err
		case last:
			return place{w.dir, name, info}, "", w.check(info)
		default:
			err = w.enter(name, info)
		}
		if err != nil {
			return place{}, "", err
		}
	}
	return place{}, "", fs.ErrInvalid
}

func (w *walk) follow(name string, link fs.FileInfo) (string, error) {
	if uid := ownerOf(link).UID; !trusted(uid) {
		w.linkers = append(w.linkers, uid)
	}
	target, err := w.dir.Readlink(name)
	if again, _ := w.dir.Lstat(name); err == nil && (!os.SameFile(again, link) || ownerOf(again) != ownerOf(link)) {
		err = errSwapped
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(w.path, target)
	}
	return target, err
}

func (w *walk) enter(name string, info fs.FileInfo) error {
	if !info.IsDir() {
		return syscall.ENOTDIR
	}
	inner, err := w.dir.OpenRoot(name)
	if err != nil {
		return err
	}
	_ = w.dir.Close()
	w.dir, w.path = inner, filepath.Join(w.path, name)
	if opened, err := inner.Stat("."); err != nil || !os.SameFile(opened, info) {
		return cmp.Or(err, errSwapped)
	}
	return nil
}

func (w *walk) make(name string, mode fs.FileMode, owner *Owner) error {
	if err := w.check(nil); err != nil {
		return err
	}
	if err := w.dir.Mkdir(name, 0o700); err != nil {
		return err
	}
	info, err := w.dir.Lstat(name)
	if err != nil {
		return err
	}
	if err := w.enter(name, info); err != nil {
		return err
	}
	made, err := w.dir.Open(".")
	if err != nil {
		return err
	}
	defer made.Close()
	// The folder's user could have renamed another folder to this name.
	if held, _ := made.Readdirnames(1); len(held) > 0 {
		return errSwapped
	}
	return cmp.Or(give(made, owner), made.Chmod(mode))
}

// check makes sure that each user whose link led here owns the folder, and the file if there is one.
func (w *walk) check(file fs.FileInfo) error {
	dir, err := w.dir.Stat(".")
	if err != nil {
		return err
	}
	keeper := ownerOf(dir).UID
	for _, uid := range w.linkers {
		if keeper != uid || file != nil && ownerOf(file).UID != uid {
			return ErrForeignLink
		}
	}
	if file != nil && !trusted(keeper) && !file.IsDir() && hardLinked(file) && ownerOf(file).UID != keeper {
		return ErrForeignLink
	}
	return nil
}

// MakeDirs makes a folder and its missing parents. owner may be nil.
func MakeDirs(path string, mode fs.FileMode, owner *Owner) error {
	dir, err := openDir(path, mode, owner)
	if err != nil {
		return err
	}
	return dir.Close()
}

// OpenDir opens a folder, under the package's rule for links.
func OpenDir(path string) (*os.Root, error) { return openDir(path, 0, nil) }

func openDir(path string, mode fs.FileMode, owner *Owner) (*os.Root, error) {
	// The folder is where a name that nothing has would be.
	at, err := locate(filepath.Join(path, ".brine-"), mode, owner)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return at.dir, nil
}
