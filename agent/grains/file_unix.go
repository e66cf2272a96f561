//go:build unix

package grains

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Lock keeps other jobs, and other processes such as salt-call, from changing the file.
// It locks the folder, because the file is replaced at each change.
func (f File) Lock(ctx context.Context) (unlock func(), err error) {
	if f == "" {
		return nil, errors.New("this minion has no configuration folder to keep grains in")
	}
	folder, err := os.Open(filepath.Dir(string(f)))
	if err != nil {
		return nil, err
	}
	// A file system with no locks gives another error, and goes unlocked.
	for errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), folder.Close())
		}
	}
	return func() { _ = folder.Close() }, nil
}
