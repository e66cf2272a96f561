package saltcli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"brine/internal/atomicfile"
	"brine/internal/client"
	"brine/internal/config"
)

const statusLoginFailed = 2

// loginFlags let a user of external_auth give commands.
type loginFlags struct {
	backend, user, password string
	keepToken               bool
}

func (l *loginFlags) attach(flags *pflag.FlagSet) {
	flags.StringVarP(&l.backend, "auth", "a", "", "log in with this back end of external_auth")
	flags.BoolVarP(&l.keepToken, "make-token", "T", false, "keep that login's token, so that later commands need no password")
	flags.StringVar(&l.user, "username", "", "the user to log in as (default: ask)")
	flags.StringVar(&l.password, "password", "", "the password, which other users of this machine can then see (default: ask)")
}

// clientOf returns the client that commands go through, and whether it acts for a login. As in Salt, a kept token is for those without a key.
func (l *loginFlags) clientOf(command *cobra.Command, master *config.Master) (_ *client.Client, loggedIn bool, _ error) {
	plain, file := client.New(master), tokenFile(master)
	if l.backend == "" && (l.keepToken || l.user != "" || l.password != "") {
		return nil, false, usagef("--make-token, --username and --password need --auth")
	}
	if !l.keepToken && l.user == "" && !plain.HasKey() {
		kept, _ := os.ReadFile(file) // most users have none
		if token := strings.TrimSpace(string(kept)); token != "" && (l.backend == "" || plain.KnowsToken(command.Context(), token)) {
			return plain.WithToken(token), true, nil
		}
	}
	if l.backend == "" {
		return plain, false, nil
	}
	token, err := l.logIn(command, plain)
	if err == nil && l.keepToken {
		err = atomicfile.Write(file, []byte(token), 0o600)
	}
	return plain.WithToken(token), true, err
}

func (l *loginFlags) logIn(command *cobra.Command, master *client.Client) (token string, err error) {
	if l.user == "" {
		l.user, err = prompt(command, "username", readLine)
	}
	if err == nil && !command.Flags().Changed("password") {
		l.password, err = askPassword(command)
	}
	if err == nil {
		token, err = master.LogIn(command.Context(), l.backend, cmp.Or(l.user, client.UserName()), l.password)
	}
	if errors.Is(err, client.ErrLoginRefused) {
		return "", failWith(command, statusLoginFailed, "ERROR: Authentication failed")
	}
	return token, err
}

func prompt(command *cobra.Command, what string, read func(io.Reader) (string, error)) (string, error) {
	fmt.Fprint(command.ErrOrStderr(), what, ": ")
	return readInput(command, read)
}

func askPassword(command *cobra.Command) (string, error) {
	terminal := int(os.Stdin.Fd())
	before, err := term.GetState(terminal)
	if err != nil {
		return prompt(command, "password", readLine)
	}
	defer fmt.Fprintln(command.ErrOrStderr())
	defer func() { _ = term.Restore(terminal, before) }() // an interrupt leaves the read, and so the echo off
	return prompt(command, "password", func(io.Reader) (string, error) {
		password, err := term.ReadPassword(terminal)
		return string(password), err
	})
}

// readLine reads nothing past the line, which is for the next question.
func readLine(in io.Reader) (string, error) {
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		if _, err := io.ReadFull(in, next); err != nil && len(line) == 0 {
			return "", fmt.Errorf("no answer: %w", err)
		} else if err != nil || next[0] == '\n' {
			return strings.TrimSuffix(string(line), "\r"), nil
		}
	}
}

// tokenFile is where Salt keeps it.
func tokenFile(master *config.Master) string {
	home, _ := os.UserHomeDir() // without one, the working folder serves
	if named := master.Opts.Str("token_file"); strings.HasPrefix(named, "~/") {
		return filepath.Join(home, named[2:])
	} else if named != "" {
		return named
	}
	own := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "salt")
	if info, err := os.Stat(own); err == nil && info.IsDir() {
		return filepath.Join(own, "salt_token")
	}
	return filepath.Join(home, "salt_token")
}
