package safefile

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// MaxRead bounds a file that is edited in memory.
const MaxRead = 64 << 20

// Open opens a regular file. It refuses pipes and devices, which could block or never end. Root
// reads by the rules of Locate, since what it reads may be copied to where the link's owner can.
func Open(path string) (*os.File, error) { return openRegular(path, os.O_RDONLY) }

// Truncate cuts or extends a regular file, in place.
func Truncate(path string, length int64) error {
	file, err := openRegular(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(length), file.Close())
}

func openRegular(path string, flag int) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	const tries = 10 // another job may be replacing it
	for range tries {
		file, err := os.OpenFile(path, flag|syscall.O_NONBLOCK, 0)
		if err != nil || os.Geteuid() != 0 || path == os.DevNull {
			return file, err
		}
		same, err := isLocatedAt(file, path)
		if same {
			return file, nil
		}
		if _ = file.Close(); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s keeps being replaced, or lies behind a link of /proc that leads elsewhere than it says", path)
}

// isLocatedAt reports whether an open file is the regular one that Locate finds, and so was reached by no link that has gone again.
func isLocatedAt(file *os.File, path string) (bool, error) {
	place, err := Locate(path, true)
	if err != nil {
		return false, err
	}
	defer place.Close()
	found, err := place.Lstat()
	opened, openedErr := file.Stat()
	if err = cmp.Or(err, openedErr); err != nil {
		return false, err
	}
	return os.SameFile(opened, found) && opened.Mode().IsRegular(), nil
}

// Read returns a regular file of up to MaxRead bytes.
func Read(path string) ([]byte, error) { return ReadUpTo(path, MaxRead) }

// ReadUpTo is Read with another limit.
func ReadUpTo(path string, limit int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	size := info.Size()
	if size <= limit { // it may grow, and files in /proc claim to be empty
		content.Grow(int(size) + bytes.MinRead)
		size, err = content.ReadFrom(io.LimitReader(file, limit+1))
	}
	if size > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, limit>>20)
	}
	return content.Bytes(), err
}

// Replace puts content in the file at path, or the one that it links to. A file that exists keeps
// its owner, mode and extended attributes; a new one gets ifNew.
func Replace(path string, content []byte, ifNew Perms) error {
	place, err := Locate(path, true)
	if err != nil {
		return err
	}
	defer place.Close()
	if _, err := place.Lstat(); err == nil {
		ifNew = Perms{}
	}
	return place.Write(bytes.NewReader(content), ifNew)
}

// Write is Replace with perms that also hold for a file that exists. Without follow, a link at path is replaced.
func Write(path string, content io.Reader, perms Perms, follow bool) error {
	place, err := Locate(path, follow)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.Write(content, perms)
}

func temporaryName() string { return ".brine-" + rand.Text()[:12] }

// Write replaces the file or link at p. Only where no new file can take its place, as with a mount
// point or a file in /proc, is it written in place.
func (p Place) Write(content io.Reader, perms Perms) error {
	old, err := p.Lstat()
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && old.Mode().Type() == fs.ModeSymlink:
		old, perms = nil, perms.masked(0o666)
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", p.Path)
	default:
		perms = perms.Or(PermsOf(old))
	}
	name := temporaryName()
	draft, err := p.draft(name, &perms)
	if err != nil {
		if old != nil && (errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EROFS)) {
			return p.overwrite(content, perms)
		}
		return p.named(err)
	}
	defer draft.Close()
	defer p.Dir.Remove(name) //nolint:errcheck // it is gone once it has been renamed
	if err := p.fill(draft, content, perms, old != nil); err != nil {
		return p.named(err)
	}
	err = p.Dir.Rename(name, p.Name)
	if errors.Is(err, syscall.EBUSY) {
		return p.overwrite(io.NewSectionReader(draft, 0, 1<<62), perms)
	}
	if err == nil && old == nil {
		label(p.Path)
	}
	return p.named(err)
}

// draft creates an empty file that has the right owner, and that nobody else can have opened.
// If perms lack a mode, they get the one that the system gives new files here.
func (p Place) draft(name string, perms *Perms) (*os.File, error) {
	const create = os.O_RDWR | os.O_CREATE | os.O_EXCL
	if perms.Mode == nil {
		file, err := p.Dir.OpenFile(name, create, 0o666)
		if err != nil || !perms.setsOwner() {
			return file, err
		}
		info, err := file.Stat()
		if err = errors.Join(err, file.Close(), p.Dir.Remove(name)); err != nil {
			return nil, err
		}
		perms.Mode = new(info.Mode().Perm())
	}
	file, err := p.Dir.OpenFile(name, create, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && perms.Unmet(info).setsOwner() {
		err = file.Chown(perms.ids())
	}
	if err != nil {
		_, _ = file.Close(), p.Dir.Remove(name)
		return nil, err
	}
	return file, nil
}

func (p Place) fill(draft *os.File, content io.Reader, perms Perms, hasOld bool) error {
	if hasOld {
		if err := p.copyAttributes(draft, *perms.Mode); err != nil {
			return err
		}
	}
	if _, err := io.Copy(draft, content); err != nil {
		return err
	}
	if perms.Mode != nil {
		if err := draft.Chmod(*perms.Mode); err != nil {
			return err
		}
	}
	return draft.Sync()
}

func (p Place) overwrite(content io.Reader, perms Perms) error {
	if err := p.SetPerms(perms); err != nil {
		return err
	}
	return p.writeInPlace(content, os.O_TRUNC)
}

func (p Place) writeInPlace(content io.Reader, flag int) error {
	file, err := p.Dir.OpenFile(p.Name, os.O_WRONLY|flag, 0)
	if err != nil {
		return p.named(err)
	}
	_, err = io.Copy(file, content)
	return p.named(errors.Join(err, file.Close()))
}

// Append adds to the end of a file that exists, in place.
func Append(path string, content io.Reader) error {
	place, err := Locate(path, true)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.writeInPlace(content, os.O_APPEND)
}

// Symlink makes path a link to target, in one step even if a file or another link is there.
func Symlink(target, path string, perms Perms) error {
	place, err := Locate(path, false)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.Symlink(target, perms)
}

// Symlink makes p a link to target, in one step.
func (p Place) Symlink(target string, perms Perms) error {
	draft := Place{p.Dir, temporaryName(), p.Path}
	if err := p.Dir.Symlink(target, draft.Name); err != nil {
		return p.named(err)
	}
	defer p.Dir.Remove(draft.Name) //nolint:errcheck // it is gone once it has been renamed
	if err := draft.SetPerms(perms); err != nil {
		return err
	}
	return p.named(p.Dir.Rename(draft.Name, p.Name))
}

// Link makes path another name of the file at target, in one step even if a file is there.
func Link(target, path string) error {
	from, err := Locate(target, true)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := Locate(path, false)
	if err != nil {
		return err
	}
	defer to.Close()
	draft := temporaryName()
	if err := os.Link(from.Path, filepath.Join(filepath.Dir(to.Path), draft)); err != nil {
		return to.named(err)
	}
	defer to.Dir.Remove(draft) //nolint:errcheck // it is gone once it has been renamed
	return to.named(to.Dir.Rename(draft, to.Name))
}
