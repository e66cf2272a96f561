package logging

import (
	"os"
	"path/filepath"
	"sync"
)

// file writes to whichever file has the path, as Salt does, so that logrotate need send no signal.
type file struct {
	mu   sync.Mutex
	path string
	open *os.File
	info os.FileInfo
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
	if f.path != "" {
		_ = f.follow() // failing that, the old file is better than none
	}
	return f.open.Write(line)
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
