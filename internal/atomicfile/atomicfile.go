// Package atomicfile writes files so that a reader, or a crash, finds all of
// the old content or all of the new, and never wider permissions than asked.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path.
func Write(path string, data []byte, mode fs.FileMode) error {
	return naming(path, put(path, data, mode, os.Rename))
}

// Create is Write, but fails with fs.ErrExist if path is taken.
func Create(path string, data []byte, mode fs.FileMode) error {
	return naming(path, put(path, data, mode, os.Link))
}

// naming puts path in the place of the temporary file's name, which means nothing to a reader and would make each repeat in a log a new line.
func naming(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: "write", Path: path, Err: failure.Err}
	}
	return err
}

func put(path string, data []byte, mode fs.FileMode, publish func(from, to string) error) error {
	dir := filepath.Dir(path)
	// The dot hides it from Salt's key listings.
	temporary, err := os.CreateTemp(dir, ".brine-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	if err := publish(temporary.Name(), path); err != nil {
		return err
	}
	SyncDir(dir)
	return nil
}

// SyncDir makes a change of names in dir durable, where the system can.
func SyncDir(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
