package process

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"brine/internal/lack"
)

// Shell is the one that commands get unless they name another.
func Shell() string { return cmp.Or(os.Getenv("COMSPEC"), filepath.Join(defaultPath(), "cmd.exe")) }

func checkAccounts() error {
	return lack.Errorf("brine cannot act as another user (runas, user) on Windows")
}

func defaultPath() string { return filepath.Join(os.Getenv("SystemRoot"), "System32") }

// VariableName is the spelling under which the system tells one variable from another.
func VariableName(name string) string { return strings.ToUpper(name) }

// hideInherited has nothing to do: a command gets only the handles that are listed for it.
func hideInherited() {}

func (c Command) withProgram(program string) (*exec.Cmd, error) {
	if c.Umask != "" {
		return nil, errors.New("there is no umask on Windows")
	}
	// cmd.exe reads a batch file's arguments once more, by rules that no quoting satisfies.
	if kind := strings.ToLower(filepath.Ext(program)); c.Line == "" && (kind == ".bat" || kind == ".cmd") {
		if at := slices.IndexFunc(c.Args[1:], func(arg string) bool { return strings.ContainsAny(arg, "\"%\r\n") }); at >= 0 {
			return nil, fmt.Errorf("argument %d of a batch file holds a quote, a percent sign or a line break, which cmd.exe would act on", at+1)
		}
		c.Line = `"` + program + `"`
		for _, arg := range c.Args[1:] {
			if arg == "" || strings.ContainsAny(arg, " \t&|<>^(),;=") {
				arg = `"` + arg + `"`
			}
			c.Line += " " + arg
		}
		program = filepath.Join(defaultPath(), "cmd.exe")
		c.Line = `"` + program + `" /s /c "` + c.Line + `"`
	}
	// With a console of its own, a command in the background outlives the minion's.
	attributes := &syscall.SysProcAttr{CmdLine: c.Line, CreationFlags: windows.CREATE_NO_WINDOW}
	return &exec.Cmd{Path: program, Args: c.Args, Dir: c.Dir, Env: c.Env, SysProcAttr: attributes}, nil
}
