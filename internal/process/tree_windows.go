package process

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is the job object that holds a command and every descendant of it. Closing it ends nothing.
type tree struct {
	line string

	mu  sync.Mutex
	job windows.Handle // 0 once closed
}

// trees holds a *tree for each running command, by its pid.
var trees sync.Map

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// startInTree lets the command run only once it is in its job, so that no child is born outside.
func startInTree(cmd *exec.Cmd) (release func(), err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	flags, giveBack := borrowConsole()
	defer func() {
		if err != nil {
			giveBack()
		}
	}()
	cmd.SysProcAttr.CreationFlags = flags | windows.CREATE_SUSPENDED
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	var failure error
	err = cmd.Process.WithHandle(func(process uintptr) { failure = enrol(job, windows.Handle(process)) })
	if err = cmp.Or(err, failure); err != nil {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), windows.CloseHandle(job)
		return nil, fmt.Errorf("cannot put the command in a job object: %w", err)
	}
	t := &tree{job: job, line: cmp.Or(cmd.SysProcAttr.CmdLine, strings.Join(cmd.Args, " "))}
	trees.Store(cmd.Process.Pid, t)
	return func() {
		giveBack()
		trees.CompareAndDelete(cmd.Process.Pid, t)
		t.mu.Lock()
		defer t.mu.Unlock()
		_, t.job = windows.CloseHandle(t.job), 0
	}, nil
}

func enrol(job, process windows.Handle) error {
	// Some installers ask to leave their job, and would fail to start if they could not.
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func treeOf(leader int) *tree {
	if t, running := trees.Load(leader); running {
		return t.(*tree)
	}
	return &tree{}
}

// signal ends the tree at once. Windows has no gentler way, and no other signals.
func (t *tree) signal(sig syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 && Delivers(sig) {
		_ = windows.TerminateJobObject(t.job, 1)
	}
}

// Delivers reports whether the system has a way to send sig to a command.
func Delivers(sig syscall.Signal) bool {
	return sig == syscall.SIGTERM || sig == syscall.SIGKILL || sig == syscall.SIGINT
}

func (t *tree) end(leaderExited <-chan struct{}) {
	t.signal(syscall.SIGKILL)
	select {
	case <-leaderExited:
	case <-time.After(killGrace):
	}
}

// programs names what the members run, in lower case.
func (t *tree) programs() (names []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var list struct {
		assigned, listed uint32
		pids             [1024]uintptr
	}
	if t.job != 0 { // a longer list is cut short
		_ = windows.QueryInformationJobObject(t.job, windows.JobObjectBasicProcessIdList, uintptr(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), nil)
	}
	for _, pid := range list.pids[:list.listed] {
		if process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid)); err == nil {
			var path [1024]uint16
			_ = windows.QueryFullProcessImageName(process, 0, &path[0], new(uint32(len(path))))
			_ = windows.CloseHandle(process)
			names = append(names, strings.ToLower(filepath.Base(windows.UTF16ToString(path[:]))))
		}
	}
	return names
}

var stopsMinion = regexp.MustCompile(`(?i)\b(stop|restart)(-service)?\s+(-\w+\s+)*["']?(salt|brine)-minion\b`)

// reasonToSpare says why a shutdown must leave the tree running, or returns "".
func (t *tree) reasonToSpare() string {
	for _, name := range t.programs() {
		switch name {
		case "msiexec.exe", "wusa.exe", "dism.exe", "choco.exe", "winget.exe":
			return "ending " + name + " could leave an installation half done"
		case "shutdown.exe":
			return "it is stopping the machine"
		}
	}
	if stopsMinion.MatchString(t.line) {
		return "it is restarting the minion's own service"
	}
	return ""
}
