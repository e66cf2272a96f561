// Package conffile edits configuration files line by line. Whatever is not edited stays: other
// lines, line ends, a byte order mark, owner and mode.
package conffile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"brine/agent/system/safefile"
)

const byteOrderMark = "\ufeff"

// File is a text file, which need not exist yet.
type File struct {
	Path   string
	Exists bool
	// Lines have no line ends.
	Lines []string
	// IfNew applies to a new file. Its mode is 0644 unless set.
	IfNew safefile.Perms
	// Folders, if set, has missing folders made.
	Folders *safefile.Perms

	loaded    []string
	mark, end string
}

// Load reads a file. One that is missing has no lines.
func Load(path string) (*File, error) {
	data, err := read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f := Parse(string(data))
	f.Path, f.Exists = path, err == nil
	return f, nil
}

// read follows no planted link either: what it finds may be written back to a file that the user can read.
func read(path string) ([]byte, error) {
	place, err := safefile.Locate(path, true)
	if err != nil {
		return nil, err
	}
	defer place.Close()
	found, err := place.Lstat()
	if err != nil {
		return nil, err
	}
	if !found.Mode().IsRegular() || found.Size() > safefile.MaxRead {
		return nil, fmt.Errorf("%s is not a regular file of up to %d MiB", path, safefile.MaxRead>>20)
	}
	file, err := place.Dir.OpenFile(place.Name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !os.SameFile(found, opened) {
		return nil, fmt.Errorf("%s was replaced while it was being opened", path)
	}
	return io.ReadAll(io.LimitReader(file, safefile.MaxRead))
}

// Parse parts text into lines.
func Parse(text string) *File {
	f := &File{IfNew: safefile.Perms{Mode: new(fs.FileMode(0o644))}, end: "\n"}
	if rest, marked := strings.CutPrefix(text, byteOrderMark); marked {
		f.mark, text = byteOrderMark, rest
	}
	if ends := strings.Count(text, "\n"); ends > 0 && strings.Count(text, "\r\n") == ends {
		f.end = "\r\n"
	} else if ends == 0 && strings.Contains(text, "\r") {
		f.end = "\r"
	}
	if text != "" {
		f.Lines = strings.Split(strings.TrimSuffix(text, f.end), f.end)
	}
	f.loaded = slices.Clone(f.Lines)
	return f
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
	if !f.Exists && f.Folders != nil {
		if err := safefile.MakeDirs(filepath.Dir(f.Path), *f.Folders); err != nil {
			return err
		}
	}
	if err := safefile.Replace(f.Path, []byte(text), f.IfNew); err != nil {
		return err
	}
	f.Exists, f.loaded = true, slices.Clone(f.Lines)
	return nil
}

// Put has line take the place of the first that matches, and drops the others that do. If none
// does, it goes at the end.
func (f *File) Put(line string, matches func(line string) bool) {
	first := slices.IndexFunc(f.Lines, matches)
	if first < 0 {
		first = len(f.Lines)
	}
	f.Remove(matches)
	f.Lines = slices.Insert(f.Lines, first, line)
}

// Remove drops the lines that match.
func (f *File) Remove(matches func(line string) bool) { f.Lines = slices.DeleteFunc(f.Lines, matches) }

// OneLine refuses values that would add lines of their own to a file.
func OneLine(values ...string) error {
	for _, text := range values {
		if strings.ContainsAny(text, "\n\r\x00") {
			return fmt.Errorf("%q may not hold a line break", text)
		}
	}
	return nil
}
