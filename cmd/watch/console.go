// Package watch holds the commands that watch masters: the console and the tail.
package watch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"brine/backend"
	"brine/backend/act"
	"brine/backend/fleet"
	"brine/backend/source"
	"brine/cmd/cli"
	"brine/internal/config"
	"brine/tui"
	"brine/views"
)

// ConsoleCommand is brine console.
func ConsoleCommand() *cobra.Command {
	var dir string
	var extras Extras
	command := &cobra.Command{
		Use:   "console [SOURCE...]",
		Short: "Watch connections, events, pillar and failovers on any number of masters",
		Long:  "Watch connections, events, pillar and failovers on any number of masters.\nPress ? for the keys.\n\n" + aboutSources,
		RunE: func(command *cobra.Command, args []string) error {
			return consoleOn(command, args, dir, extras)
		},
	}
	cli.ConfigDirFlag(command, &dir)
	readOnlyFlag(command, &extras)
	return command
}

// MakeConsoleDefault has root show the console when it is run with no command on a terminal.
func MakeConsoleDefault(root *cobra.Command) {
	var dir string
	var extras Extras
	cli.ConfigDirFlag(root, &dir)
	readOnlyFlag(root, &extras)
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
		return consoleOn(command, nil, dir, extras)
	}
}

func consoleOn(command *cobra.Command, args []string, dir string, extras Extras) error {
	specs, err := withDefault(command, args, dir)
	if err != nil {
		return err
	}
	return ConsoleWith(command.Context(), specs, extras)
}

func readOnlyFlag(command *cobra.Command, extras *Extras) {
	command.Flags().BoolVar(&extras.ReadOnly, "read-only", false, "remove every action on the fleet from the console")
}

// OnTerminal reports whether there is a terminal for the console to run on.
func OnTerminal() bool {
	return isTerminal(os.Stdin) && isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb"
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Extras are the console's options, and what the demo adds to it.
type Extras struct {
	ReadOnly bool
	Actions  []tui.Action
	Cues     <-chan tui.Cue
	Observe  func(*fleet.Snapshot) // must not wait
	Ready    <-chan struct{}       // if set, the sources are not read until it closes
}

// Console shows the console on the sources, each [NAME=]WHERE, until the
// operator quits or ctx ends. Nothing else may write to the terminal meanwhile.
func Console(ctx context.Context, specs []string, readOnly bool) error {
	return ConsoleWith(ctx, specs, Extras{ReadOnly: readOnly})
}

// ConsoleWith is Console with extras.
func ConsoleWith(ctx context.Context, specs []string, extras Extras) error {
	sources, err := source.Open(specs)
	if err != nil {
		if len(specs) == 1 && specs[0] == config.DefaultDir {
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
	player, _ := backend.NewPlayer(sources) // nil with a live source, and then there are no keys for it
	monitor := player.Monitor
	if player == nil {
		monitor = func(ctx context.Context, now func() time.Time, show func(*fleet.Snapshot)) error {
			return backend.Monitor(ctx, sources, now, show)
		}
	}
	archives := make([]fleet.Archive, len(sources))
	for i, s := range sources {
		archives[i] = s
	}
	var masters act.Masters
	if !extras.ReadOnly {
		masters = act.Through(sources)
	}
	group.Go(func() error {
		if extras.Ready != nil {
			select {
			case <-extras.Ready:
			case <-ctx.Done():
			}
		}
		return monitor(ctx, time.Now, func(snapshot *fleet.Snapshot) {
			select {
			case <-latest: // the screen was too slow for that one
			default:
			}
			latest <- snapshot
			backend.HoldMemory()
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
			Masters: masters, Archives: archives, ReadOnly: extras.ReadOnly, Player: player, Now: time.Now, Save: saveNew,
		})
	})
	return group.Wait()
}

// saveNew writes a file for its owner alone, and never over another.
func saveNew(path, text string) (string, error) {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return filepath.Abs(path)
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
