// Package daemon holds the commands that run a master, a minion or both.
package daemon

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"brine/cmd/cli"
	"brine/internal/config"
)

// Console draws the console on config folders until the user quits or ctx ends.
type Console func(ctx context.Context, sources []string, readOnly bool) error

// Commands returns master, minion, daemon and service.
func Commands(console Console) []*cobra.Command {
	return []*cobra.Command{
		roleCommand(masterRole(), "Run a master (salt-master)"),
		roleCommand(minionRole(), "Run a minion (salt-minion)"),
		daemonCommand(console),
		serviceCommand(),
	}
}

func roleCommand(only role, short string) *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use: only.name, Short: short, Args: cli.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return run(command.Context(), []role{only}, f, command.ErrOrStderr(), nil)
		},
	}
	f.addTo(command)
	return command
}

func daemonCommand(console Console) *cobra.Command {
	var f flags
	var withConsole, readOnly bool
	var watched []string
	command := &cobra.Command{
		Use: "daemon", Short: "Run every role that has a config file in the folder, in one process", Args: cli.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			roles := slices.DeleteFunc([]role{masterRole(), minionRole()}, func(r role) bool { return !isConfigured(f.dir, r.name) })
			// Beside a stock master, the usual folder is that master's, and its roles are not brine's to run.
			if len(watched) > 0 && (!command.Flags().Changed("config-dir") || isWatched(f.dir, watched)) {
				roles = nil
			}
			shown := watched
			if len(roles) > 0 {
				shown = append([]string{f.dir}, watched...)
			}
			if len(watched) > 0 {
				roles = append(roles, watchRole(watched))
			}
			switch {
			case len(roles) == 0:
				return fmt.Errorf("%s has neither a master nor a minion file, nor any in master.d or minion.d", f.dir)
			case readOnly && !withConsole:
				return cli.Usagef("--read-only is about the console, and needs --console")
			case f.detach && withConsole:
				return cli.Usagef("--daemon leaves the terminal, and --console needs it")
			case f.metricsAddress != "" && !config.IsListenAddress(f.metricsAddress):
				return cli.Usagef("--metrics-address takes an address and a port, such as 127.0.0.1:4507")
			case !withConsole:
				return run(command.Context(), roles, f, command.ErrOrStderr(), nil)
			}
			return run(command.Context(), roles, f, io.Discard, func(ctx context.Context) error { return console(ctx, shown, readOnly) })
		},
	}
	f.addTo(command)
	command.Flags().StringVar(&f.metricsAddress, "metrics-address", "", "serve /metrics and /healthz on this `HOST:PORT` (default: brine: metrics_address)")
	command.Flags().BoolVar(&withConsole, "console", false, "put the console on top; logs then go to the log file alone")
	command.Flags().BoolVar(&readOnly, "read-only", false, "remove every action on the fleet from that console")
	command.Flags().StringArrayVar(&watched, "watch", nil, "keep the history of this `SOURCE`, such as a stock master; roles then run only with -c (repeatable)")
	return command
}

func isConfigured(dir, name string) bool {
	if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
		return true
	}
	entries, _ := os.ReadDir(filepath.Join(dir, name+".d")) // without the folder there are none
	// Salt keeps files of its own there, whose names start with an underscore.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return strings.HasSuffix(entry.Name(), ".conf") && !strings.HasPrefix(entry.Name(), "_")
	})
}
