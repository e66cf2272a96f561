package turn

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// A folder cannot be locked, so a file beside it is.
func openGate(folder string) (*os.File, error) {
	return os.OpenFile(folder+".lock", os.O_RDONLY|os.O_CREATE, 0o600)
}

// lockFarByte stays clear of the content, which nobody else could read under a lock.
func lockFarByte(file *os.File, flags uint32) error {
	return windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{Offset: 1 << 30})
}

func lock(file *os.File) error { return lockFarByte(file, windows.LOCKFILE_EXCLUSIVE_LOCK) }

func isLocked(file *os.File) bool {
	return errors.Is(lockFarByte(file, windows.LOCKFILE_FAIL_IMMEDIATELY), windows.ERROR_LOCK_VIOLATION)
}
