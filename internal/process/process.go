// Package process runs commands so that they can always be stopped, with all that they
// started, and so that those meant to outlive the minion do.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"brine/internal/platform"
)

const (
	// MaxOutput is how much of each stream is kept. The rest is read and counted.
	MaxOutput = 32 << 20
	// killGrace is how long to wait for a killed process, which may be stuck in the kernel.
	killGrace = 300 * time.Millisecond
)

var (
	// ErrShutdown, as the cause of a context's end, says that the minion is stopping.
	ErrShutdown = errors.New("the minion is stopping")
	// ErrLeftRunning is returned for a command that a shutdown must not end.
	ErrLeftRunning = errors.New("the minion stopped and left the command running")
	// ErrTimeout is returned for a command that ran past its Timeout.
	ErrTimeout = errors.New("the command timed out")
)

// Command says what to run.
type Command struct {
	// Args holds the program, which is looked for in Env's PATH, and its arguments.
	Args []string
	// Line, if set, is the command line as a program on Windows gets it, in place of one quoted from Args.
	Line string
	Dir  string
	// Env is the whole environment. Nil inherits this process's.
	Env   []string
	Stdin string
	// MergeStderr interleaves the error stream with Result.Stdout.
	MergeStderr bool
	// As is who runs the command. Nil keeps this process's identity.
	As *Account
	// Umask is in octal. Empty inherits this process's.
	Umask   string
	Timeout time.Duration
	// Background starts the command with no input or output, and neither waits for it nor ever ends it.
	Background bool
}

// Result is what a command did.
type Result struct {
	PID int
	// Status is the exit status, or minus the number of the signal that ended the command.
	Status         int
	Stdout, Stderr string
}

// Run runs a command in a session of its own. A status other than 0 is not an error.
//
// When ctx ends or the timeout passes, the command and all its descendants are ended within
// about a second, and the error wraps ctx's cause or is ErrTimeout. If the cause is
// ErrShutdown, a package manager or a restart of the minion's own service is spared, and the
// error wraps ErrLeftRunning.
func Run(ctx context.Context, c Command) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, fmt.Errorf("the command was not started: %w", context.Cause(ctx))
	}
	if skips(ctx) {
		return Result{}, nil
	}
	if err := c.takeDefaults(ctx); err != nil {
		return Result{}, err
	}
	hideInherited()
	cmd, err := c.prepare()
	if err != nil {
		return Result{}, err
	}
	if c.Background {
		if err := cmd.Start(); err != nil {
			return Result{}, err
		}
		reap(cmd)
		return Result{PID: cmd.Process.Pid}, nil
	}
	streams, err := startCaptured(cmd, c.Stdin, c.MergeStderr)
	if err != nil {
		return Result{}, err
	}
	result := Result{PID: cmd.Process.Pid}
	defer trackerOf(ctx).hold(result.PID)()
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, ErrTimeout)
		defer cancel()
	}
	exited := reap(cmd)
	select {
	case <-exited:
		result.Status = exitStatus(cmd)
	case <-ctx.Done():
		err = interrupt(result.PID, exited, context.Cause(ctx))
	}
	result.Stdout, result.Stderr = streams.finish()
	return result, err
}

// reap collects cmd's exit, so that it leaves no zombie. The goroutine lasts as long as the
// process does, which for one that is left running is beyond any owner.
func reap(cmd *exec.Cmd) <-chan struct{} {
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // the status is read from cmd.ProcessState
	}()
	return exited
}

func exitStatus(cmd *exec.Cmd) int {
	if cmd.ProcessState == nil {
		return 1
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

func interrupt(leader int, exited <-chan struct{}, cause error) error {
	tree := treeOf(leader)
	if errors.Is(cause, ErrShutdown) {
		if reason := tree.reasonToSpare(); reason != "" {
			return fmt.Errorf("%w (pid %d), because %s; its outcome is unknown", ErrLeftRunning, leader, reason)
		}
	}
	tree.end(exited)
	if errors.Is(cause, ErrTimeout) {
		return cause
	}
	return fmt.Errorf("the command was interrupted: %w", cause)
}

func (c Command) prepare() (*exec.Cmd, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("the command is empty")
	}
	program, err := c.program()
	if err != nil {
		return nil, err
	}
	return c.withProgram(program)
}

func (c Command) program() (string, error) {
	name := c.Args[0]
	if isPath(name) {
		return name, nil
	}
	if c.Env == nil {
		return exec.LookPath(name)
	}
	search := defaultPath()
	for _, variable := range c.Env {
		if name, path, _ := strings.Cut(variable, "="); VariableName(name) == "PATH" {
			search = path
		}
	}
	if found := Which(name, search); found != "" {
		return found, nil
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

func isPath(name string) bool { return strings.Contains(filepath.ToSlash(name), "/") }

// Find is Which in PATH and then, where there are such, in the folders that a service's PATH may leave out.
func Find(name string) string {
	if platform.IsWindows {
		return Which(name, os.Getenv("PATH"))
	}
	return Which(name, os.Getenv("PATH")+":/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin")
}

// Which returns the executable that name stands for in a list of folders, or "".
func Which(name, search string) string {
	folders := filepath.SplitList(search)
	if isPath(name) {
		folders = []string{""}
	}
	for _, folder := range folders {
		if candidate := filepath.Join(folder, name); filepath.IsAbs(candidate) {
			if found, err := exec.LookPath(candidate); err == nil {
				return found
			}
		}
	}
	return ""
}
