// Package conffile edits configuration files line by line. Whatever is not edited stays: other
// lines, line ends, owner, mode and extended attributes. A link that belongs to a user is
// followed only to what that user owns.
package conffile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// MaxSize is the largest file that is read.
const MaxSize = 64 << 20

const byteOrderMark = "\ufeff"

// Owner is whom new files and folders are given to.
type Owner struct{ UID, GID int }

// File is a text file, which need not exist yet.
type File struct {
	Path   string
	Exists bool
	// Lines have no line ends.
	Lines []string
	// Mode and Owner apply to a new file. Mode is 0644 unless set, and Owner may be nil.
	Mode  fs.FileMode
	Owner *Owner
	// DirMode, if set, has missing folders made.
	DirMode fs.FileMode

	loaded    []string
	mark, end string
}

// Load reads a file. One that is missing has no lines.
func Load(path string) (*File, error) {
	f := &File{Path: path, Mode: 0o644, end: "\n"}
	text, err := read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if rest, marked := strings.CutPrefix(text, byteOrderMark); marked {
		f.mark, text = byteOrderMark, rest
	}
	if ends := strings.Count(text, "\n"); ends > 0 && strings.Count(text, "\r\n") == ends {
		f.end = "\r\n"
	}
	if text != "" {
		f.Lines = strings.Split(strings.TrimSuffix(text, f.end), f.end)
	}
	f.Exists, f.loaded = true, slices.Clone(f.Lines)
	return f, nil
}

func read(path string) (string, error) {
	at, err := locate(path, 0, nil)
	if err != nil {
		return "", err
	}
	defer at.dir.Close()
	file, err := at.open(os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(data) > MaxSize {
		err = fmt.Errorf("larger than %d MiB", MaxSize>>20)
	}
	return string(data), err
}

// Changed reports whether the lines differ from those on disk.
func (f *File) Changed() bool { return !slices.Equal(f.Lines, f.loaded) }

// Save writes the lines if they changed.
func (f *File) Save() error {
	if !f.Changed() {
		return nil
	}
	text := f.mark + strings.Join(f.Lines, f.end)
	if len(f.Lines) > 0 {
		text += f.end
	}
	if err := f.write(text); err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	f.Exists, f.loaded = true, slices.Clone(f.Lines)
	return nil
}

func (f *File) write(text string) error {
	at, err := locate(f.Path, f.DirMode, f.Owner)
	if err != nil {
		return err
	}
	defer at.dir.Close()
	name := ".brine-" + rand.Text()
	temporary, err := at.dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		defer func() { _ = at.dir.Remove(name) }()
		_, err = temporary.WriteString(text)
		if err = cmp.Or(err, f.dress(temporary, at), temporary.Sync(), temporary.Close()); err == nil {
			err = at.dir.Rename(name, at.name)
		}
	}
	// A file that is itself a mount, as /etc/hosts is in a container, cannot be replaced.
	if at.info != nil && (errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EROFS)) {
		return overwrite(at, text)
	}
	return err
}

// dress gives the replacement the owner, mode and attributes that the file is to have.
func (f *File) dress(replacement *os.File, at place) error {
	if at.info == nil {
		return cmp.Or(give(replacement, f.Owner), replacement.Chmod(f.Mode))
	}
	old, err := at.open(os.O_RDONLY)
	if err != nil {
		return err
	}
	defer old.Close()
	owner := ownerOf(at.info)
	err = give(replacement, &owner)
	copyAttributes(replacement, old)
	return cmp.Or(err, replacement.Chmod(at.info.Mode()))
}

func give(file *os.File, to *Owner) error {
	if to == nil || os.Geteuid() != 0 && to.UID == os.Geteuid() {
		return nil
	}
	return file.Chown(to.UID, to.GID)
}

func overwrite(at place, text string) error {
	file, err := at.open(os.O_WRONLY)
	if err != nil {
		return err
	}
	// Cutting last means that a reader never finds the file empty.
	_, err = file.WriteString(text)
	return cmp.Or(err, file.Truncate(int64(len(text))), file.Sync(), file.Close())
}

// OneLine refuses values that would add lines of their own to a file.
func OneLine(values ...string) error {
	for _, text := range values {
		if strings.ContainsAny(text, "\n\r\x00") {
			return fmt.Errorf("%q may not hold a line break", text)
		}
	}
	return nil
}
