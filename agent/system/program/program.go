// Package program runs the system's own tools, with no shell and with their messages in English.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"brine/internal/function"
	"brine/internal/process"
	"brine/internal/value"
)

// Failure is a program's exit with a status other than 0.
type Failure struct {
	Program string
	process.Result
}

func (f *Failure) Error() string {
	return cmp.Or(strings.TrimSpace(f.Stderr), strings.TrimSpace(f.Stdout), fmt.Sprintf("%s exited with status %d", f.Program, f.Status))
}

// Status returns the exit status behind an error, or 0 if no program's exit caused it.
func Status(err error) int {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Status
	}
	return 0
}

// Find returns a program's path, or "". It also looks where a short PATH, such as cron's, does not.
func Find(name string) string {
	return process.Which(name, os.Getenv("PATH")+":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
}

// Output runs a program and returns what it printed.
func Output(ctx context.Context, args ...string) (string, error) {
	return Run(ctx, process.Command{Args: args})
}

// Do runs a program for its effect.
func Do(ctx context.Context, args ...string) error {
	_, err := Output(ctx, args...)
	return err
}

// Run is Output for a command with more settings. Its Env is added to this process's.
func Run(ctx context.Context, c process.Command) (string, error) {
	result, err := Attempt(ctx, c)
	if err == nil && result.Status != 0 {
		err = &Failure{c.Args[0], result}
	}
	return result.Stdout, err
}

// Attempt is Run for a program whose status other than 0 is an answer, not an error.
func Attempt(ctx context.Context, c process.Command) (process.Result, error) {
	path := Find(c.Args[0])
	if path == "" {
		return process.Result{}, fmt.Errorf("Command '%s' cannot be found", c.Args[0])
	}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "NOTIFY_SOCKET=") || strings.HasPrefix(variable, "LC_ALL=")
	})
	env = append(env, "LC_MESSAGES=C", "LC_TIME=C", "LC_NUMERIC=C", "LC_COLLATE=C", "LANGUAGE=C")
	if c.As != nil {
		env = append(env, "HOME="+c.As.Home, "USER="+c.As.Name, "LOGNAME="+c.As.Name, "XDG_CONFIG_HOME=")
	}
	c.Args, c.Env, c.Dir = append([]string{path}, c.Args[1:]...), append(env, c.Env...), cmp.Or(c.Dir, "/")
	return process.Run(ctx, c)
}

// As returns who to run as: nil for no user, and for the one that this process already is.
func As(ctx context.Context, user string) (*process.Account, error) {
	if user == "" {
		return nil, nil
	}
	account, err := process.LookupAccount(ctx, user, "")
	if err != nil || int(account.UID) == os.Geteuid() {
		return nil, err
	}
	return account, nil
}

// Operands refuses words that a program would take for options, or that would break a line of its input.
func Operands(what string, words ...string) error {
	for _, word := range words {
		if word == "" || word[0] == '-' || strings.ContainsFunc(word, unicode.IsControl) {
			return function.Errorf(function.Invalid, "%s is not a valid %s", value.Repr(value.Str(word)), what)
		}
	}
	return nil
}
