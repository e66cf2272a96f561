package pillar

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"brine/internal/gitrepo"
	"brine/internal/yaml"
)

// source is one root of an environment.
type source interface {
	// read takes a clean relative path. The error for a missing file is fs.ErrNotExist.
	read(name string) ([]byte, error)
	location(name string) string
	names() []string
}

type folder struct {
	job *job
	dir string
}

type fileContent struct {
	data []byte
	err  error
}

func (f folder) location(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

func (f folder) read(name string) ([]byte, error) { return f.job.readFile(f.location(name)) }

func (j *job) readFile(path string) ([]byte, error) {
	file, known := j.files[path]
	if !known {
		file.data, file.err = readRegular(path)
		j.noteShortage(file.err)
		j.files[path] = file
	}
	return file.data, file.err
}

// readRegular takes a folder or a pipe for no file at all.
func readRegular(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, syscall.ENOTDIR), err == nil && !info.Mode().IsRegular():
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, err
	case info.Size() > yaml.MaxBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, yaml.MaxBytes>>20)
	}
	return os.ReadFile(path)
}

func (f folder) names() []string {
	var names []string
	err := walk(f.dir, func(name string, info fs.FileInfo, _ bool) bool {
		if !info.IsDir() {
			names = append(names, name)
			return false
		}
		return !f.job.sources.Ignores(path.Base(name))
	})
	f.job.noteShortage(err)
	return names
}

// walk visits what is under dir in order of name, following links but not loops
// of them. It enters a folder if visit returns true. A broken link is visited as itself.
// It passes over a folder that cannot be listed, and returns why.
func walk(dir string, visit func(name string, info fs.FileInfo, isLink bool) bool) (unlisted error) {
	var descend func(name string, above []fs.FileInfo)
	descend = func(name string, above []fs.FileInfo) {
		entries, err := os.ReadDir(filepath.Join(dir, name))
		unlisted = errors.Join(unlisted, err)
		for _, entry := range entries {
			child := path.Join(name, entry.Name())
			info, err := os.Stat(filepath.Join(dir, child))
			if err != nil {
				info, err = entry.Info()
			}
			if err != nil || slices.ContainsFunc(above, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
				continue
			}
			if visit(child, info, entry.Type()&fs.ModeSymlink != 0) && info.IsDir() {
				descend(child, append(slices.Clip(above), info))
			}
		}
	}
	if info, err := os.Stat(dir); err == nil {
		descend("", []fs.FileInfo{info})
	}
	return unlisted
}

// commit is a source in git.
type commit struct {
	gitrepo.View
	url string
}

func (c commit) location(name string) string { return c.url + "@" + c.Commit + "/" + name }

func (c commit) read(name string) ([]byte, error) {
	file, found := c.Find(name)
	if !found {
		return nil, fs.ErrNotExist
	}
	return file.Read()
}

func (c commit) names() []string {
	var names []string
	for item := range c.Items() {
		if !item.IsDir {
			names = append(names, item.Path)
		}
	}
	return names
}
