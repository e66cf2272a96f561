package logging

import (
	"os"
	"path/filepath"
	"sync"

	"brine/internal/atomicfile"
)

// file writes to whichever file has the path, as Salt does, so that logrotate need send no signal.
type file struct {
	mu   sync.Mutex
	path string
	open *os.File
	info os.FileInfo

	complain func(error) // of the first failure in a row; it must not write here
	failing  bool
	torn     bool // the file ends in the middle of a line
	trouble  atomicfile.Trouble
}

func (f *file) use(path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.path, f.info = path, nil; path != "" {
		return f.follow()
	}
	_ = f.open.Close()
	f.open = nil
	return nil
}

func (f *file) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.path == "" {
		return len(line), nil
	}
	err := f.follow()
	if f.open != nil { // the old file is better than none
		err = f.append(line)
	}
	if err != nil && !f.failing {
		f.complain(err)
	}
	f.failing = err != nil
	f.trouble.Note(err)
	return len(line), err
}

func (f *file) append(line []byte) error {
	if f.torn {
		line = append([]byte{'\n'}, line...)
	}
	written, err := f.open.Write(line)
	if written > 0 {
		f.torn = line[written-1] != '\n'
	}
	return err
}

func (f *file) check() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.path == "" {
		return nil
	}
	return f.trouble.Check(filepath.Dir(f.path))
}

func (f *file) follow() error {
	if now, err := os.Stat(f.path); err == nil && os.SameFile(now, f.info) {
		return nil
	}
	_ = os.MkdirAll(filepath.Dir(f.path), 0o750) // opening the file says what is wrong
	opened, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_ = f.open.Close()
	f.open = opened
	f.info, err = opened.Stat()
	return err
}
