package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"brine/internal/winacl"
)

const errOtherDevice = windows.ERROR_NOT_SAME_DEVICE

// Owner is the same for every file: Windows names an owner by a SID, which package winacl deals in.
func Owner(fs.FileInfo) (uid, gid int) { return 0, 0 }

// LinkCount is 1, since Windows does not tell it with a file's other facts. What depends on it is refused there.
func LinkCount(fs.FileInfo) int { return 1 }

// Times returns when a file or link was last read and, as Python's ctime does on Windows, when it was created.
func Times(path string) (accessed, changed time.Time, err error) {
	info, err := os.Lstat(path)
	if err != nil {
		return accessed, changed, err
	}
	facts := info.Sys().(*syscall.Win32FileAttributeData)
	return time.Unix(0, facts.LastAccessTime.Nanoseconds()), time.Unix(0, facts.CreationTime.Nanoseconds()), nil
}

// copyAttributes gives draft the owner and the ACL of the file at p.
func (p Place) copyAttributes(draft *os.File, _ fs.FileMode) error {
	return winacl.Copy(p.Path, filepath.Join(filepath.Dir(p.Path), filepath.Base(draft.Name())))
}

func label(string) {}

// NodeOf describes a file as a Node.
func NodeOf(info fs.FileInfo) Node { return Node{Kind: info.Mode().Type()} }

// Create fails: pipes and devices have no place in a Windows file system.
func (Node) Create(string, Perms) error { return errors.New("there is no mknod on Windows") }
