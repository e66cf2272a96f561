// Package saltcli holds the commands that stand in for salt, salt-call, salt-key and salt-run.
package saltcli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"brine/cmd/cli"
	"brine/internal/config"
	"brine/internal/function"
	"brine/internal/value"
)

// Commands returns run, call, key and runner.
func Commands() []*cobra.Command {
	return []*cobra.Command{runCommand(), callCommand(), keyCommand(), runnerCommand()}
}

// Salt's flags that brine lacks are written as "name", with "/x" for a short form and "=" if they take a value.
const (
	lackedByAll = "versions-report/V saltfile= hard-crash log-file= log-file-level="
	lackedAuth  = "make-token/T username= password= "
)

// sharedFlags are those of all four commands.
type sharedFlags struct {
	configDir string
	logLevel  string
	output    outputFlags
}

// attach adds the shared flags to command, and makes run its action once the flags have been checked.
func (s *sharedFlags) attach(command *cobra.Command, lacked string, run func(*cobra.Command, []string) error) *cobra.Command {
	flags := command.Flags()
	flags.SortFlags = false
	flags.SetNormalizeFunc(canonicalFlag)
	cli.ConfigDirFlag(command, &s.configDir)
	short := "l"
	if flags.ShorthandLookup(short) != nil {
		short = ""
	}
	flags.StringVarP(&s.logLevel, "log-level", short, "warning", "what to log on stderr: debug, info, warning, error or quiet")
	s.output.attach(flags)
	refused := addLacked(flags, lacked+" "+lackedByAll)
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return usagef("%w (see %s --help)", err, command.CommandPath())
	})
	command.Args = cobra.ArbitraryArgs
	command.RunE = func(command *cobra.Command, args []string) error {
		for _, name := range refused {
			if flags.Changed(name) {
				return usagef("brine does not support --%s", name)
			}
		}
		if _, err := config.ParseLogLevel(s.logLevel); err != nil {
			return usagef("--log-level: %w", err)
		}
		return run(command, args)
	}
	return command
}

func (s *sharedFlags) logger(command *cobra.Command) *slog.Logger {
	level, _ := config.ParseLogLevel(s.logLevel) // checked before the command runs
	return slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
}

// onMaster loads the master's configuration and opens the output. The caller closes it.
func (s *sharedFlags) onMaster(command *cobra.Command) (*config.Master, *printer, error) {
	master, err := config.LoadMaster(s.configDir)
	if err != nil {
		return nil, nil, err
	}
	s.logger(command).Debug("read the configuration", "file", master.File, "sock_dir", master.SockDir, "pki_dir", master.PKIDir)
	out, err := s.output.open(command, master.Opts)
	return master, out, err
}

func addLacked(flags *pflag.FlagSet, specs string) (names []string) {
	for spec := range strings.FieldsSeq(specs) {
		spec, takesValue := strings.CutSuffix(spec, "=")
		name, short, _ := strings.Cut(spec, "/")
		if takesValue {
			flags.StringP(name, short, "", "")
		} else {
			flags.BoolP(name, short, false, "")
		}
		flags.Lookup(name).Hidden = true
		names = append(names, name)
	}
	return names
}

// canonicalFlag folds Salt's other spellings of a flag into one.
func canonicalFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(cmp.Or(map[string]string{
		"output": "out", "output-indent": "out-indent", "output-file": "out-file", "output-file-append": "out-file-append",
		"no-colour": "no-color", "force-colour": "force-color", "state_output": "state-output", "state_verbose": "state-verbose",
		"documentation": "doc", "batch-size": "batch", "eauth": "auth", "external-auth": "auth",
	}[name], name))
}

// argumentFlags say how the words after a function's name are read.
type argumentFlags struct {
	noParse   []string
	fromStdin bool
}

func (a *argumentFlags) attach(flags *pflag.FlagSet) {
	flags.StringSliceVar(&a.noParse, "no-parse", nil, "keyword arguments to leave as text, with commas between")
	flags.BoolVar(&a.fromStdin, "args-stdin", false, "read more arguments from stdin, one a line")
}

func (a *argumentFlags) words(command *cobra.Command, args []string) ([]string, error) {
	if !a.fromStdin {
		return args, nil
	}
	input, err := readInput(command, func(in io.Reader) (string, error) {
		all, err := io.ReadAll(in)
		return string(all), err
	})
	for line := range strings.Lines(strings.TrimPrefix(input, "\ufeff")) {
		args = append(args, strings.TrimRight(line, "\r\n"))
	}
	return args, err
}

func metadataFlag(name, text string) (*value.Dict, error) {
	metadata, isMap := function.ParseArg(text).(*value.Dict)
	if text != "" && !isMap {
		return nil, usagef("--%s takes a map, such as '{ticket: 12}'", name)
	}
	return metadata, nil
}

// readInput lets a signal end a wait for stdin. The read is then left to the exit that follows.
func readInput(command *cobra.Command, read func(io.Reader) (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read(command.InOrStdin())
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-command.Context().Done():
		return "", command.Context().Err()
	}
}

// usagef returns an error for a command line that makes no sense, with Salt's status for one.
func usagef(format string, args ...any) error {
	const statusUsage = 64
	return &cli.ExitError{Status: statusUsage, Err: fmt.Errorf(format, args...)}
}

// failWith ends a command with a message in Salt's exact words, since scripts match on them.
func failWith(command *cobra.Command, status int, format string, args ...any) error {
	fmt.Fprintf(command.ErrOrStderr(), format+"\n", args...)
	return cli.Exit(status)
}
