// Package safefile changes files as root must in folders that others can write: content is replaced
// atomically and is never readable more widely on the way, and a link that a user has planted to
// something that is not theirs is not followed.
package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const maxLinks = 40

// Place is a name in an open folder. What is done through it stays in that folder, whatever
// becomes of the path meanwhile.
type Place struct {
	Dir  *os.Root
	Name string
	// Path is where it was found, for people to read.
	Path string
}

// Close releases the folder.
func (p Place) Close() { _ = p.Dir.Close() }

// Lstat describes what is there, without following a link.
func (p Place) Lstat() (fs.FileInfo, error) {
	info, err := p.Dir.Lstat(p.Name)
	return info, p.named(err)
}

// named puts the whole path in an error, in place of the name in the folder.
func (p Place) named(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: strings.TrimSuffix(failure.Op, "at"), Path: p.Path, Err: failure.Err}
	}
	if failure, ok := errors.AsType[*os.LinkError](err); ok {
		return &fs.PathError{Op: strings.TrimSuffix(failure.Op, "at"), Path: p.Path, Err: failure.Err}
	}
	return err
}

// Enter opens the folder at p, which must be the one that info describes.
func (p Place) Enter(info fs.FileInfo) (*os.Root, error) {
	inner, err := p.Dir.OpenRoot(p.Name)
	if err != nil {
		return nil, p.named(err)
	}
	if opened, err := inner.Stat("."); err != nil || !os.SameFile(info, opened) {
		_ = inner.Close()
		return nil, fmt.Errorf("%s was replaced while it was being opened", p.Path)
	}
	return inner, nil
}

// Locate opens the folder that holds path. With follow, a link at path itself is followed too.
// The last name need not exist.
func Locate(path string, follow bool) (Place, error) {
	if !filepath.IsAbs(path) {
		working, err := os.Getwd()
		if err != nil {
			return Place{}, err
		}
		path = working + string(filepath.Separator) + path
	}
	var r resolver
	if err := r.open(top(path)); err != nil {
		return Place{}, err
	}
	place, err := r.walk(names(path), follow)
	if err != nil {
		_ = r.dir.Close()
	}
	return place, err
}

// RealPath resolves the links of a path, by the rules of Locate.
func RealPath(path string) (string, error) {
	place, err := Locate(path, true)
	if err != nil {
		return "", err
	}
	place.Close()
	return place.Path, nil
}

// OpenDir opens a folder, by the rules of Locate.
func OpenDir(path string) (*os.Root, error) {
	place, err := Locate(path, true)
	if err != nil {
		return nil, err
	}
	defer place.Close()
	info, err := place.Lstat()
	if err != nil {
		return nil, err
	}
	return place.Enter(info)
}

func top(path string) string { return filepath.VolumeName(path) + string(filepath.Separator) }

func names(path string) []string {
	all := strings.Split(filepath.ToSlash(path[len(filepath.VolumeName(path)):]), "/")
	return slices.DeleteFunc(all, func(name string) bool { return name == "" || name == "." })
}

// resolver follows a path name by name.
type resolver struct {
	dir   *os.Root
	path  string // the real path of the folder reached
	links int
}

func (r *resolver) open(path string) error {
	dir, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	r.move(dir, path)
	return nil
}

func (r *resolver) move(dir *os.Root, path string) {
	if r.dir != nil {
		_ = r.dir.Close()
	}
	r.dir, r.path = dir, path
}

func (r *resolver) place(name string) Place { return Place{r.dir, name, filepath.Join(r.path, name)} }

func (r *resolver) walk(rest []string, follow bool) (Place, error) {
	if len(rest) == 0 || rest[len(rest)-1] == ".." {
		rest = append(rest, ".")
	}
	last := len(rest) - 1
	for i := 0; i < last; i++ {
		err := r.descend(rest[i])
		// A user may pass through a folder that they cannot open. Root is never in that position.
		if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
			i, err = last, r.jump(filepath.Join(r.path, filepath.Join(rest[i:last]...)))
		}
		if err != nil {
			return Place{}, err
		}
	}
	return r.settle(rest[last], follow)
}

func (r *resolver) jump(path string) error {
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return r.open(real)
}

func (r *resolver) descend(name string) error {
	if name == ".." {
		return r.retrace(filepath.Dir(r.path))
	}
	place, err := r.settle(name, true)
	if err != nil {
		return err
	}
	info, err := place.Lstat()
	if err != nil {
		return err
	}
	if info.Mode().Type() == fs.ModeIrregular { // any user of Windows can make one
		return fmt.Errorf("%s is a junction, which brine does not follow; name the real path", place.Path)
	}
	if !info.IsDir() {
		return &fs.PathError{Op: "open", Path: place.Path, Err: syscall.ENOTDIR}
	}
	inner, err := place.Enter(info)
	if err == nil {
		r.move(inner, place.Path)
	}
	return err
}

// retrace goes to a folder from the top, since an open folder does not lead to its parent.
func (r *resolver) retrace(path string) error {
	if err := r.open(top(path)); err != nil {
		return err
	}
	_, err := r.walk(append(names(path), "."), false)
	return err
}

// settle returns the place of a name in the folder reached or, with follow, of what it links to.
func (r *resolver) settle(name string, follow bool) (Place, error) {
	place := r.place(name)
	link, err := place.Lstat()
	if !follow || err != nil || link.Mode().Type() != fs.ModeSymlink {
		return place, nil
	}
	if r.links++; r.links > maxLinks {
		return Place{}, &fs.PathError{Op: "open", Path: place.Path, Err: syscall.ELOOP}
	}
	target, err := r.dir.Readlink(name)
	if err != nil {
		return Place{}, place.named(err)
	}
	if again, err := place.Lstat(); err != nil || !os.SameFile(link, again) {
		return Place{}, fmt.Errorf("%s was replaced while it was being read", place.Path)
	}
	if filepath.IsAbs(target) {
		if err := r.open(top(target)); err != nil {
			return Place{}, err
		}
	}
	reached, err := r.walk(names(target), true)
	if err != nil {
		return Place{}, err
	}
	return reached, checkLink(place.Path, link, reached)
}

// PlantedLinkError is a link that root will not follow.
type PlantedLinkError struct {
	Link, Target string
	UID          int
}

func (e *PlantedLinkError) Error() string {
	return fmt.Sprintf("the link %s belongs to user %d and leads to %s, which does not; name the real path, or give the link to root", e.Link, e.UID, e.Target)
}

func checkLink(path string, link fs.FileInfo, target Place) error {
	planter, _ := Owner(link)
	if planter == 0 || os.Geteuid() != 0 {
		return nil
	}
	info, err := target.Lstat()
	if err != nil {
		if info, err = target.Dir.Stat("."); err != nil {
			return err
		}
	}
	if owner, _ := Owner(info); owner != planter {
		return &PlantedLinkError{path, target.Path, planter}
	}
	return nil
}
