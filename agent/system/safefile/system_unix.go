//go:build unix

package safefile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"brine/internal/process"
)

// Owner returns the user and group that a file belongs to.
func Owner(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

// LinkCount is how many names a file has.
func LinkCount(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }

// Times returns when a file or link was last read, and when it was last changed in any way.
func Times(path string) (accessed, changed time.Time, err error) {
	var stat unix.Stat_t
	err = unix.Lstat(path, &stat)
	return time.Unix(stat.Atim.Unix()), time.Unix(stat.Ctim.Unix()), err
}

const errOtherDevice = syscall.EXDEV

const accessList = "system.posix_acl_access"

// copyAttributes gives draft the extended attributes of the file at p, among them its ACL and SELinux label.
func (p Place) copyAttributes(draft *os.File, mode fs.FileMode) error {
	const largest = 64 << 10
	old, err := p.Dir.OpenFile(p.Name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrPermission) {
		return nil // whoever cannot read it cannot read its attributes either
	} else if err != nil {
		return err
	}
	defer old.Close()
	from, to := int(old.Fd()), int(draft.Fd())
	_ = unix.Fremovexattr(to, accessList) // one that came from the folder
	buffer := make([]byte, largest)
	size, err := unix.Flistxattr(from, buffer)
	if err != nil {
		return nil //nolint:nilerr // this file system has none
	}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		// These vouch for the old content.
		if name == "" || name == "security.capability" || name == "security.ima" || name == "security.evm" {
			continue
		}
		size, err := unix.Fgetxattr(from, name, buffer)
		if err != nil {
			continue
		}
		if name == accessList {
			narrow(buffer[:size], mode)
		}
		if err := unix.Fsetxattr(to, name, buffer[:size], 0); err != nil && !errors.Is(err, unix.ENOTSUP) {
			return fmt.Errorf("cannot keep the attribute %s of %s: %w", name, p.Path, err)
		}
	}
	return nil
}

// narrow makes an ACL grant no more than mode, since setting one also sets the file's mode.
func narrow(list []byte, mode fs.FileMode) {
	const header, entry, mask, other = 4, 8, 0x10, 0x20
	for at := header; at+entry <= len(list); at += entry {
		switch binary.LittleEndian.Uint16(list[at:]) {
		case mask:
			list[at+2] &= byte(mode >> 3 & 7)
		case other:
			list[at+2] &= byte(mode & 7)
		}
	}
}

// label gives a new file the SELinux label that the policy has for its path.
func label(path string) {
	if enforcing, _ := os.ReadFile("/sys/fs/selinux/enforce"); string(enforcing) == "1" {
		// Without the tool the file keeps its folder's label, as under Salt.
		_, _ = process.Run(context.Background(), process.Command{Args: []string{"restorecon", "--", path}, Timeout: time.Minute})
	}
}
