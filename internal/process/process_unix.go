//go:build unix

package process

import (
	"os"
	"strconv"
	"sync"
	"syscall"
)

const systemShell = "/bin/sh"

// A session is also a process group, and unlike a group it keeps children that make groups of their own.
func ownSession(as *Account) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if as != nil {
		attributes.Credential = &syscall.Credential{Uid: as.UID, Gid: as.GID, Groups: as.Groups, NoSetGroups: os.Geteuid() != 0}
	}
	return attributes
}

// signal sends sig once to every process of the tree. One that has gone needs none.
func (t *tree) signal(sig syscall.Signal) {
	_ = syscall.Kill(-t.leader, sig)
	for _, p := range t.members {
		if p.group != t.leader {
			_ = syscall.Kill(p.pid, sig)
		}
	}
}

// hideInherited keeps from commands, which may run as another user, the files that this
// process was started with. Go opens its own that way already.
var hideInherited = sync.OnceFunc(func() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
})
