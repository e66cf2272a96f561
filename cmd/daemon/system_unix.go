//go:build unix

package daemon

import (
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func keepFromChildren(file *os.File) { syscall.CloseOnExec(int(file.Fd())) }

// openUnlinked opens a file for writing, unless it is a link: root may be writing in another user's folder.
func openUnlinked(path string, mode os.FileMode) (*os.File, error) {
	_ = os.MkdirAll(filepath.Dir(path), 0o755) // opening the file says what is wrong
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, mode)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // likewise
	return time.Duration(now.Nano())
}
