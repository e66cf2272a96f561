//go:build unix

package conffile

import (
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownerOf(info fs.FileInfo) Owner {
	stat := info.Sys().(*syscall.Stat_t)
	return Owner{int(stat.Uid), int(stat.Gid)}
}

func hardLinked(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }

// copyAttributes carries over SELinux labels and ACLs, where the file system has them.
func copyAttributes(to, from *os.File) {
	buffer := make([]byte, 64<<10)
	size, err := unix.Flistxattr(int(from.Fd()), buffer)
	if err != nil {
		return
	}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		if size, err := unix.Fgetxattr(int(from.Fd()), name, buffer); err == nil {
			_ = unix.Fsetxattr(int(to.Fd()), name, buffer[:size], 0)
		}
	}
}
