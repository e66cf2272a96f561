// Command brine is a Salt master, a Salt minion and a console for operating both.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"brine/cmd/cli"
	"brine/internal/plain"
	"brine/internal/version"
)

// saltNames maps the links through which brine stands in for Salt to its own commands.
var saltNames = map[string]string{
	"salt":        "run",
	"salt-call":   "call",
	"salt-key":    "key",
	"salt-run":    "runner",
	"salt-master": "master",
	"salt-minion": "minion",
}

func main() {
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	ctx, stop := cli.WithSignals(context.Background())
	status, message := cli.Status(ctx, commandFor(name).ExecuteContext(ctx))
	stop()
	if message != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, plain.Text(message.Error()))
	}
	os.Exit(status)
}

// commandFor returns the command that the program is when called by name.
func commandFor(name string) *cobra.Command {
	root := rootCommand()
	for _, command := range root.Commands() {
		if command.Name() == saltNames[name] {
			root.RemoveCommand(command)
			command.Use = name + strings.TrimPrefix(command.Use, command.Name())
			root = command
			break
		}
	}
	addVersionFlag(root)
	root.SilenceErrors, root.SilenceUsage = true, true
	own := root.FlagErrorFunc() // a stand-in for a Salt command has Salt's status
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		if errors.Is(err, errVersionWanted) {
			return printVersion(command)
		}
		if exit, ok := errors.AsType[*cli.ExitError](own(command, err)); ok {
			return exit
		}
		return cli.Usagef("%w (see %s --help)", err, command.CommandPath())
	})
	return root
}

var errVersionWanted = errors.New("the version is wanted")

type versionFlag struct{ pflag.Value }

func (versionFlag) Set(string) error { return errVersionWanted }

// addVersionFlag takes cobra's flag but not its wording, which only a template can change.
// With text/template in use the linker must keep every exported method of every library.
func addVersionFlag(root *cobra.Command) {
	root.Version = version.Describe()
	root.InitDefaultHelpFlag() // it is listed first
	root.InitDefaultVersionFlag()
	flag := root.Flags().Lookup("version")
	flag.Value = versionFlag{flag.Value}
}

func printVersion(command *cobra.Command) error {
	_, err := fmt.Fprintln(command.OutOrStdout(), command.Root().Name(), version.Describe())
	return err
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print brine's version",
		Args:  cli.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return printVersion(command) },
	}
}
