//go:build unix

package process

import (
	"os"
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
