// Package demo runs two real masters and a dozen real minions in one process, on
// loopback, and makes things go wrong between them for the console to show.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"brine/backend"
	"brine/backend/source"
	"brine/cmd/cli"
	"brine/cmd/watch"
	"brine/tui"
)

// textTourLimit leaves time to clean up within a minute.
const textTourLimit = 52 * time.Second

// Command is brine demo.
func Command() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run two masters and a dozen minions on loopback, with the console on top",
		Long: `Run two real masters and a dozen real minions on loopback, with the console on
top. Left alone, it plays a tour of failures. It needs no root and leaves nothing behind.

Without a terminal it plays the tour as text, and fails if a step was not observed.`,
		Args: cli.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return run(command.Context(), command.OutOrStdout()) },
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	// A closed stdout must fail a write, not end the process before it has cleaned up.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	s, err := newStage()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if watch.OnTerminal() {
		return showConsole(ctx, s)
	}
	if err = tellTour(ctx, s, out); errors.Is(err, syscall.EPIPE) {
		return cli.Exit(128 + int(syscall.SIGPIPE))
	}
	return err
}

func showConsole(ctx context.Context, s *stage) error {
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	group, ctx := errgroup.WithContext(ctx)
	cues := make(chan tui.Cue)
	d := newDirector(s)
	d.narrate = func(cue tui.Cue) error {
		select {
		case cues <- cue:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	group.Go(func() error {
		defer quit()
		return watch.ConsoleWith(ctx, s.sources(), watch.Extras{Actions: d.actions(), Cues: cues, Observe: d.observe, Ready: s.mastersUp})
	})
	group.Go(func() error {
		if err := d.direct(ctx); ctx.Err() == nil {
			return err
		}
		return nil
	})
	return group.Wait()
}

func tellTour(ctx context.Context, s *stage, out io.Writer) error {
	sources, err := source.Open(s.sources())
	if err != nil {
		return err
	}
	ctx, finish := context.WithTimeout(ctx, textTourLimit)
	defer finish()
	group, ctx := errgroup.WithContext(ctx)
	d := newDirector(s)
	group.Go(func() error {
		select {
		case <-s.mastersUp:
			return backend.Monitor(ctx, sources, time.Now, d.observe)
		case <-ctx.Done():
			return nil
		}
	})
	group.Go(func() error {
		defer finish()
		return d.tell(ctx, func(format string, args ...any) error {
			_, err := fmt.Fprintf(out, format+"\n", args...)
			return err
		})
	})
	return group.Wait()
}
