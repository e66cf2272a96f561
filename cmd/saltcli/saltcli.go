// Package saltcli holds the commands that stand in for salt, salt-call, salt-key and salt-run.
package saltcli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"brine/cmd/cli"
	"brine/internal/config"
	"brine/internal/function"
	"brine/internal/plain"
	"brine/internal/value"
	"brine/internal/version"
)

// Commands returns run, call, key and runner, and the command that writes their shell completion.
func Commands() []*cobra.Command {
	return []*cobra.Command{runCommand(), callCommand(), keyCommand(), runnerCommand(), completionCommand()}
}

// Salt's flags that brine lacks are written as "name", with "/x" for a short form and "=" if they take a value.
const (
	lackedByAll = "saltfile="
)

// sharedFlags are those of all four commands.
type sharedFlags struct {
	configDir string
	logFlags
	output outputFlags
}

// attach adds the shared flags to command, and makes run its action once the flags have been checked.
func (s *sharedFlags) attach(command *cobra.Command, lacked string, run func(*cobra.Command, []string) error) *cobra.Command {
	flags := command.Flags()
	flags.SortFlags = false
	cli.ConfigDirFlag(command, &s.configDir)
	s.logFlags.attach(flags)
	versions := flags.BoolP("versions-report", "V", false, "print the versions of brine and of what it is built from")
	s.output.attach(flags)
	completeOutput(command)
	refused := addLacked(flags, lacked+" "+lackedByAll)
	addLacked(flags, "hard-crash") // it asks for Python's tracebacks, and changes no outcome
	flags.SetNormalizeFunc(completingFlags(flags))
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
		if *versions {
			return printVersions(command.OutOrStdout())
		}
		closeLog, err := s.openLog(command)
		if err != nil {
			return err
		}
		defer closeLog()
		return run(command, args)
	}
	return command
}

// onMaster loads the master's configuration and opens the output. The caller closes it.
func (s *sharedFlags) onMaster(command *cobra.Command) (*config.Master, *printer, error) {
	master, err := config.LoadMaster(s.configDir)
	if err != nil {
		return nil, nil, err
	}
	s.log.Debug("read the configuration", "file", master.File, "sock_dir", master.SockDir, "pki_dir", master.PKIDir)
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

// completingFlags folds Salt's other spellings of a flag into one and, as Salt does, takes any start of a name that fits only one.
func completingFlags(flags *pflag.FlagSet) func(*pflag.FlagSet, string) pflag.NormalizedName {
	names := map[string]string{
		"output": "out", "output-indent": "out-indent", "output-file": "out-file", "output-file-append": "out-file-append",
		"no-colour": "no-color", "force-colour": "force-color", "state_output": "state-output", "state_verbose": "state-verbose",
		"documentation": "doc", "batch-size": "batch", "eauth": "auth", "external-auth": "auth",
	}
	maps.DeleteFunc(names, func(_, name string) bool { return flags.Lookup(name) == nil })
	names["help"], names["version"] = "help", "version"
	flags.VisitAll(func(flag *pflag.Flag) { names[flag.Name] = flag.Name })
	return func(_ *pflag.FlagSet, typed string) pflag.NormalizedName {
		meant := names[typed]
		if meant != "" {
			return pflag.NormalizedName(meant)
		}
		for spelling, name := range names {
			if strings.HasPrefix(spelling, typed) {
				if meant != "" && meant != name {
					return pflag.NormalizedName(typed)
				}
				meant = name
			}
		}
		return pflag.NormalizedName(cmp.Or(meant, typed))
	}
}

func printVersions(out io.Writer) error {
	report := fmt.Sprintf("Salt Version:\n    Salt: %s\n   brine: %s\n\nSystem Versions:\n      Go: %s\n  system: %s/%s\n\nDependency Versions:\n",
		version.Salt, version.Brine, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			report += "  " + module.Path + ": " + module.Version + "\n"
		}
	}
	_, err := io.WriteString(out, report)
	return err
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
	fmt.Fprintln(command.ErrOrStderr(), plain.Text(fmt.Sprintf(format, args...)))
	return cli.Exit(status)
}
