// Package watch holds the commands that watch masters: the console and the tail.
package watch

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"brine/backend"
	"brine/backend/fleet"
	"brine/backend/source"
	"brine/cmd/cli"
	"brine/tui"
	"brine/views"
)

const aboutSources = `A SOURCE is [NAME=]WHERE. WHERE is a master's config folder, stock or brine, an
event socket, or a recording. With no source, the config folder is used.`

// ConsoleCommand is brine console.
func ConsoleCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "console [SOURCE...]",
		Short: "Watch connections, events, pillar and failovers on any number of masters",
		Long:  "Watch connections, events, pillar and failovers on any number of masters.\nPress ? for the keys.\n\n" + aboutSources,
		RunE: func(command *cobra.Command, args []string) error {
			return Console(command.Context(), withDefault(command, args, dir))
		},
	}
	cli.ConfigDirFlag(command, &dir)
	return command
}

// MakeConsoleDefault has root show the console when it is run with no command on a terminal.
func MakeConsoleDefault(root *cobra.Command) {
	var dir string
	cli.ConfigDirFlag(root, &dir)
	root.SuggestionsMinimumDistance = 2
	root.Args = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if similar := command.SuggestionsFor(args[0]); len(similar) > 0 {
			return cli.Usagef("unknown command %q; did you mean %s? (see brine --help)", args[0], strings.Join(similar, " or "))
		}
		return cli.Usagef("unknown command %q (see brine --help)", args[0])
	}
	root.RunE = func(command *cobra.Command, _ []string) error {
		if !OnTerminal() {
			return command.Help()
		}
		return Console(command.Context(), []string{dir})
	}
}

// withDefault adds the config folder if it is the only source, or was asked for as well.
func withDefault(command *cobra.Command, specs []string, dir string) []string {
	if len(specs) == 0 || command.Flags().Changed("config-dir") {
		return append([]string{dir}, specs...)
	}
	return specs
}

// OnTerminal reports whether there is a terminal for the console to run on.
func OnTerminal() bool {
	return isTerminal(os.Stdin) && isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb"
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Console shows the console on the sources, each [NAME=]WHERE, until the
// operator quits or ctx ends. Nothing else may write to the terminal meanwhile.
func Console(ctx context.Context, specs []string) error {
	return ConsoleWith(ctx, specs, Extras{})
}

// Extras are what the demo adds to the console.
type Extras struct {
	Actions []tui.Action
	Cues    <-chan tui.Cue
	Observe func(*fleet.Snapshot) // must not wait
	Ready   <-chan struct{}       // if set, the sources are not read until it closes
}

// ConsoleWith is Console with extras.
func ConsoleWith(ctx context.Context, specs []string, extras Extras) error {
	sources, err := source.Open(specs)
	if err != nil {
		if len(specs) == 1 && specs[0] == cli.DefaultConfigDir {
			return cli.Usagef("%w\nName a source (see brine console --help), or try brine demo.", err)
		}
		return cli.Usagef("%w", err)
	}
	if !OnTerminal() {
		return cli.Usagef("the console needs a terminal; for a pipe or a script, use brine tail")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	latest := make(chan *fleet.Snapshot, 1)
	group.Go(func() error {
		if extras.Ready != nil {
			select {
			case <-extras.Ready:
			case <-ctx.Done():
			}
		}
		return backend.Monitor(ctx, sources, time.Now, func(snapshot *fleet.Snapshot) {
			select {
			case <-latest: // the screen was too slow for that one
			default:
			}
			latest <- snapshot
			if extras.Observe != nil {
				extras.Observe(snapshot)
			}
		})
	})
	group.Go(func() error {
		defer stop()
		return tui.Run(ctx, tui.Options{
			In: os.Stdin, Out: os.Stdout, Palette: palette(), Zone: time.Local,
			First: fleet.New().Snapshot(time.Now()), Snapshots: latest, Actions: extras.Actions, Cues: extras.Cues,
		})
	})
	return group.Wait()
}

// palette goes by the environment alone: asking the terminal can take seconds.
func palette() views.Palette {
	name := os.Getenv("TERM")
	switch {
	case os.Getenv("NO_COLOR") != "", strings.HasPrefix(name, "vt"):
		return views.NoColor
	case strings.Contains(name, "256"), os.Getenv("COLORTERM") != "":
		return views.Colors256
	}
	return views.Colors16
}
