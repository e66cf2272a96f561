//go:build unix

package process

import (
	"cmp"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

const systemShell = "/bin/sh"

// Shell is the one that commands get unless they name another.
func Shell() string { return cmp.Or(os.Getenv("SHELL"), systemShell) }

func checkAccounts() error { return nil }

func defaultPath() string { return "/bin:/usr/bin" }

// VariableName is the spelling under which the system tells one variable from another.
func VariableName(name string) string { return name }

func (c Command) withProgram(program string) (*exec.Cmd, error) {
	cmd := &exec.Cmd{Path: program, Args: c.Args, Dir: c.Dir, Env: c.Env, SysProcAttr: ownSession(c.As)}
	if c.Umask != "" {
		// A umask belongs to the whole process, so only a child can set one safely.
		cmd.Path = systemShell
		cmd.Args = append([]string{"sh", "-c", `umask "$0" && exec "$@"`, c.Umask, program}, c.Args[1:]...)
	}
	return cmd, nil
}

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
