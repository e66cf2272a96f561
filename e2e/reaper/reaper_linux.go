package reaper

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Variable says which of the processes this is. A program that has it set is not supervised again.
	Variable = "BRINE_TEST_REAPER"
	// PostgreSQL needs a moment to give back its shared memory.
	grace = time.Second
)

// Supervise must come first in main. It returns only in the process that is to do the work.
func Supervise() {
	switch os.Getenv(Variable) {
	case "":
		os.Exit(wait())
	case "reaper":
		os.Exit(reap())
	}
}

func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "reaper:", err)
		os.Exit(1)
	}
}

// again starts this program in a role, out of reach of what kills the caller's process group, and passes signals on to it.
func again(role string, stdin *os.File) *exec.Cmd {
	program, err := os.Executable()
	must(err)
	child := &exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), Variable+"="+role),
		Stdin: stdin, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	must(child.Start())
	go func() {
		for received := range signals {
			_ = child.Process.Signal(received) // it may have ended
		}
	}()
	return child
}

// wait holds a pipe open, whose end tells the reaper that this process is gone.
func wait() int {
	watched, held, err := os.Pipe()
	must(err)
	defer held.Close()
	reaper := again("reaper", watched)
	_ = reaper.Wait() // its status is passed on
	return reaper.ProcessState.ExitCode()
}

func reap() int {
	must(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	nothing, err := os.Open(os.DevNull)
	must(err)
	worker := again("worker", nothing).Process
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = worker.Kill()
	}()
	var status syscall.WaitStatus
	for ended := 0; ended != worker.Pid; {
		ended, _ = syscall.Wait4(-1, &status, 0, nil)
	}
	endChildren()
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// endChildren goes on until there is none, since each that ends hands its own to this process.
func endChildren() {
	asked := map[int]bool{}
	for began := time.Now(); ; {
		if ended, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); err != nil {
			return
		} else if ended > 0 {
			continue
		}
		for _, child := range children() {
			if time.Since(began) > grace {
				_ = syscall.Kill(child, syscall.SIGKILL)
			} else if !asked[child] {
				_, asked[child] = syscall.Kill(child, syscall.SIGTERM), true
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// children returns ids that stay theirs until this process has waited for them.
func children() (ids []int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // empty if the process has just ended
		afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(afterName) > 1 && afterName[1] == strconv.Itoa(os.Getpid()) {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			ids = append(ids, id)
		}
	}
	return ids
}
