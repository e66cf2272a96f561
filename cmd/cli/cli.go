// Package cli holds what all commands share: the config flag, exit statuses and signals.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"brine/internal/config"
)

// Exit statuses that every command shares.
const (
	StatusFailed = 1
	StatusUsage  = 2
)

// ExitError ends the program with Status. Err, if there is one, goes to stderr.
type ExitError struct {
	Status int
	Err    error
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return e.Err.Error()
}

func (e *ExitError) Unwrap() error { return e.Err }

// Exit returns an error that ends the program with status and prints nothing. For 0 it is nil.
func Exit(status int) error {
	if status == 0 {
		return nil
	}
	return &ExitError{Status: status}
}

// Usagef returns an error for a command line that makes no sense.
func Usagef(format string, args ...any) error {
	return &ExitError{Status: StatusUsage, Err: fmt.Errorf(format, args...)}
}

// ConfigDirFlag adds -c to command. Like Salt, it honours SALT_CONFIG_DIR.
func ConfigDirFlag(command *cobra.Command, dir *string) {
	fallback := config.DefaultDir
	if fromEnv := os.Getenv("SALT_CONFIG_DIR"); fromEnv != "" {
		fallback = fromEnv
	}
	command.Flags().StringVarP(dir, "config-dir", "c", fallback, "the folder that holds Salt's configuration")
}

// Interrupted is the cause of a command's context ending on a signal.
type Interrupted struct{ Signal syscall.Signal }

func (i Interrupted) Error() string { return "stopped by signal: " + i.Signal.String() }

// WithSignals returns a context that SIGINT, SIGTERM and SIGHUP end. SIGPIPE is
// left alone, so that a closed stdout still ends the program quietly.
func WithSignals(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	for _, ending := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(ending) { // as under nohup
			signal.Notify(signals, ending)
		}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			cancel(Interrupted{number})
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
		signal.Stop(signals)
	}
}

// Status turns a command's error into an exit status and the message to print, if any.
// A command that fails because a signal ended ctx exits with 128 plus its number.
func Status(ctx context.Context, err error) (status int, message error) {
	if err == nil {
		return 0, nil
	}
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return exit.Status, exit.Err
	}
	if interrupted, ok := errors.AsType[Interrupted](context.Cause(ctx)); ok {
		return 128 + int(interrupted.Signal), nil
	}
	return StatusFailed, err
}

// NoArgs refuses arguments as bad usage.
func NoArgs(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return Usagef("unexpected argument %q (see %s --help)", args[0], command.CommandPath())
	}
	return nil
}
