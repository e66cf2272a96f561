//go:build unix

package process

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// termGrace is how long a process has between SIGTERM and SIGKILL.
const termGrace = 700 * time.Millisecond

// tree is a command's session and every descendant of it. Without /proc it has no
// members, and signals reach the leader's process group alone.
type tree struct {
	leader  int
	members []member
}

type member struct {
	pid, parent, group, session int
	// started tells a process from a later one that was given the same pid.
	started string
}

func treeOf(leader int) *tree {
	t := &tree{leader: leader}
	t.refresh()
	return t
}

// refresh drops the members that have gone and adds their new children.
func (t *tree) refresh() {
	known := make(map[int]string, len(t.members))
	for _, p := range t.members {
		known[p.pid] = p.started
	}
	t.members = nil
	outside := map[int][]member{} // by parent
	for _, p := range liveProcesses() {
		if p.session == t.leader || known[p.pid] == p.started {
			t.members = append(t.members, p)
		} else {
			outside[p.parent] = append(outside[p.parent], p)
		}
	}
	for i := 0; i < len(t.members); i++ {
		t.members = append(t.members, outside[t.members[i].pid]...)
	}
}

func liveProcesses() []member {
	entries, _ := os.ReadDir("/proc")
	var all []member
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The name, in brackets, may itself hold brackets and spaces.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 20 || fields[0] == "Z" {
			continue
		}
		p := member{pid: pid, started: fields[19]}
		p.parent, _ = strconv.Atoi(fields[1])
		p.group, _ = strconv.Atoi(fields[2])
		p.session, _ = strconv.Atoi(fields[3])
		all = append(all, p)
	}
	return all
}

// Delivers reports whether the system has a way to send a signal to a command.
func Delivers(syscall.Signal) bool { return true }

// end asks the tree to stop, and kills what has not after termGrace.
func (t *tree) end(leaderExited <-chan struct{}) {
	t.signal(syscall.SIGTERM)
	t.await(leaderExited, termGrace, func() {})
	t.signal(syscall.SIGKILL)
	// A process may fork between being listed and being killed.
	t.await(leaderExited, killGrace, func() { t.signal(syscall.SIGKILL) })
}

func (t *tree) await(leaderExited <-chan struct{}, limit time.Duration, eachRound func()) {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); eachRound() {
		t.refresh()
		select {
		case <-leaderExited:
			if len(t.members) == 0 {
				return
			}
		default:
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// reasonToSpare says why a shutdown must leave the tree running, or returns "".
func (t *tree) reasonToSpare() string {
	for _, p := range t.members {
		cmdline, _ := os.ReadFile("/proc/" + strconv.Itoa(p.pid) + "/cmdline")
		if reason := reasonToSpare(strings.Split(string(cmdline), "\x00")); reason != "" {
			return reason
		}
	}
	return ""
}

func reasonToSpare(args []string) string {
	args = withoutInterpreter(args)
	switch name := path.Base(args[0]); name {
	case "dpkg", "apt", "apt-get", "aptitude", "unattended-upgrade", "unattended-upgrades",
		"rpm", "dnf", "dnf-3", "dnf4", "dnf5", "microdnf", "tdnf", "yum", "zypper",
		"apk", "pacman", "emerge", "xbps-install", "xbps-remove", "opkg", "pkg":
		return "ending " + name + " could damage the package database"
	case "shutdown", "reboot", "halt", "poweroff":
		return "it is stopping the machine"
	case "systemctl", "service", "invoke-rc.d", "rc-service", "supervisorctl", "initctl", "sv", "s6-svc":
	default:
		if folder := path.Base(path.Dir(args[0])); folder != "init.d" && folder != "rc.d" {
			return ""
		}
	}
	if slices.ContainsFunc(args, namesMinion) && slices.ContainsFunc(args, stopsService) {
		return "it is restarting the minion's own service"
	}
	return ""
}

// withoutInterpreter drops what the kernel puts before a script's name. A shell's -c is no
// script: what it will run later is not running yet.
func withoutInterpreter(args []string) []string {
	name := path.Base(args[0])
	if !strings.Contains(name, "python") && !slices.Contains([]string{"sh", "bash", "dash", "ash", "perl", "openrc-run"}, name) {
		return args
	}
	for i, arg := range args[1:] {
		if !strings.HasPrefix(arg, "-") {
			return args[i+1:]
		}
		if strings.HasSuffix(arg, "c") {
			break
		}
	}
	return args
}

func namesMinion(arg string) bool {
	name := path.Base(arg)
	return strings.Contains(name, "salt-minion") || strings.HasPrefix(name, "salt_minion") || strings.HasPrefix(name, "brine")
}

func stopsService(arg string) bool {
	return strings.HasSuffix(arg, "restart") || strings.HasSuffix(arg, "reload") || arg == "stop" || arg == "-r"
}
