//go:build unix

package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// Go cannot fork, so -d starts the program again. This variable tells the second that descriptor 3 leads to the first.
const (
	starterVariable = "BRINE_STARTER"
	startedWell     = "\x00"
)

// detach returns once the daemon runs in the background, or with the reason why it does not.
func detach(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	outcome, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer outcome.Close()
	child := &exec.Cmd{Path: program, Args: os.Args, Env: append(os.Environ(), starterVariable+"=1"), ExtraFiles: []*os.File{theirs}, SysProcAttr: ownSession()}
	if err := errors.Join(child.Start(), theirs.Close()); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = child.Process.Signal(syscall.SIGTERM) })()
	said, _ := io.ReadAll(outcome) // what is missing is reported below
	if string(said) == startedWell {
		return nil
	}
	if err := child.Wait(); len(said) == 0 {
		return fmt.Errorf("the daemon ended before it had started: %w", err)
	}
	return errors.New(string(said))
}

// starter is the process that waits in detach. It is nil in the foreground.
type starter struct{ pipe *os.File }

func takeStarter() *starter {
	if os.Getenv(starterVariable) == "" {
		return nil
	}
	_ = os.Unsetenv(starterVariable)
	s := &starter{os.NewFile(3, "starter")}
	keepFromChildren(s.pipe)
	return s
}

func (s *starter) tell(outcome error) {
	if s == nil {
		return
	}
	said := startedWell
	if outcome != nil {
		said = outcome.Error()
	}
	_, _ = s.pipe.WriteString(said) // it may have been killed
	_ = s.pipe.Close()
}
