// Package tool has what the providers of packages and services share: a program's whole answer, and their minion's settings.
package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"brine/agent/system/program"
	"brine/internal/process"
	"brine/internal/value"
)

// Output is what a program did, without the white space that ends each stream.
type Output process.Result

// OK reports whether the program succeeded.
func (o Output) OK() bool { return o.Status == 0 }

// Complaint is the program's own account of a failure.
func (o Output) Complaint() string {
	return cmp.Or(o.Stderr, o.Stdout, fmt.Sprintf("the command ended with status %d", o.Status))
}

// Lines returns the lines of the output that are not empty.
func (o Output) Lines() []string {
	return strings.FieldsFunc(o.Stdout, func(r rune) bool { return r == '\n' })
}

// Dict is the output as cmd.run_all returns it.
func (o Output) Dict() *value.Dict {
	return value.NewDict().Set("pid", value.Int(o.PID)).Set("retcode", value.Int(o.Status)).SetStr("stdout", o.Stdout).SetStr("stderr", o.Stderr)
}

// Run runs a program with its messages in English. A status other than 0 is not an error.
func Run(ctx context.Context, args ...string) (Output, error) {
	return RunCommand(ctx, process.Command{Args: args})
}

// RunCommand is Run with more choices. The command's Env is added to this process's.
func RunCommand(ctx context.Context, command process.Command) (Output, error) {
	result, err := program.Attempt(ctx, command)
	result.Stdout = strings.TrimRightFunc(result.Stdout, unicode.IsSpace)
	result.Stderr = strings.TrimRightFunc(result.Stderr, unicode.IsSpace)
	return Output(result), err
}

// Checked turns a status other than 0 into an error, in the program's words.
func Checked(out Output, err error) (Output, error) {
	if err == nil && !out.OK() {
		err = errors.New(out.Complaint())
	}
	return out, err
}

// Installed reports whether a program can be found.
func Installed(name string) bool { return program.Find(name) != "" }

// Booted reports whether systemd runs this machine.
func Booted() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}
