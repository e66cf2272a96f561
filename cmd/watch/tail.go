package watch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/cmd/cli"
	"brine/internal/target"
	"brine/views"
)

type tail struct {
	tailFlags
	from, began    time.Time
	limit          time.Duration
	palette        views.Palette
	stdout, stderr io.Writer

	out        *bufio.Writer
	recorder   *source.Recorder
	classifier *fleet.Classifier
	names      []string
	nameWidth  int
	live       []string // the sources that are no recordings
	waiting    []string // those that have yet to be subscribed to
	printed    int
}

var (
	errCounted  = errors.New("enough events")
	errTimedOut = errors.New("timed out")
)

func (t *tail) run(ctx context.Context, specs []string) (err error) {
	sources, err := t.open(ctx, specs)
	if err != nil {
		return cli.Usagef("%w", err)
	}
	if t.record != "" {
		if t.recorder, err = source.Record(t.record, t.reveal); err != nil {
			return fmt.Errorf("--record: %w", err)
		}
		defer func() { err = errors.Join(err, t.recorder.Close()) }()
	}
	if t.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, t.limit, errTimedOut)
		defer cancel()
	}
	t.out, t.classifier = bufio.NewWriterSize(interruptible{ctx, t.stdout}, 64<<10), fleet.NewClassifier()
	t.began = time.Now()
	feed := source.Start(ctx, sources, source.Options{Since: t.from, KeysAndData: t.recorder != nil, Now: time.Now})
	defer feed.Close()
	t.waiting = slices.Clone(t.live)
	t.subscribed(feed.Subscribed()...)
	for err == nil {
		var batch []source.Observation
		if batch, err = feed.Next(ctx); err == nil {
			err = t.write(batch)
		}
	}
	return t.outcome(ctx, err)
}

func (t *tail) open(ctx context.Context, specs []string) ([]source.Source, error) {
	sources, err := source.Open(specs)
	if err != nil {
		return nil, err
	}
	for _, s := range sources {
		if !t.from.IsZero() {
			if err := s.ProbeHistory(ctx); err != nil {
				return nil, fmt.Errorf("--since: %w", err)
			}
		}
		for _, name := range s.Names() {
			t.names, t.nameWidth = append(t.names, name), max(t.nameWidth, len(name))
			if s.Live() {
				t.live = append(t.live, name)
			}
		}
	}
	return sources, nil
}

// outcome is nil where the end that was asked for has been reached.
func (t *tail) outcome(ctx context.Context, err error) error {
	timedOut := errors.Is(err, context.DeadlineExceeded) && errors.Is(context.Cause(ctx), errTimedOut)
	switch {
	case errors.Is(err, errCounted):
		return nil
	case timedOut && len(t.waiting) > 0:
		return fmt.Errorf("timed out after %s without reaching %s", t.limit, strings.Join(t.waiting, ", "))
	case timedOut && t.count > 0:
		return fmt.Errorf("timed out after %s with %d of %d events", t.limit, t.printed, t.count)
	case errors.Is(err, io.EOF) && t.count > 0:
		return fmt.Errorf("the recording ended after %d of %d events", t.printed, t.count)
	case timedOut, errors.Is(err, io.EOF):
		return nil
	}
	return err
}

func (t *tail) write(batch []source.Observation) (err error) {
	for _, o := range batch {
		if err = t.handle(o); err != nil {
			break
		}
	}
	// The recording first: a closed stdout ends the process on the spot.
	if t.recorder != nil {
		if failure := t.recorder.Flush(); failure != nil {
			return fmt.Errorf("--record: %w", failure)
		}
	}
	if failure := t.out.Flush(); failure != nil {
		return failure
	}
	return err
}

func (t *tail) handle(o source.Observation) error {
	switch fact := o.Fact.(type) {
	case source.Event:
		return t.handleEvent(o, fact)
	case source.Gap:
		if fact.Denied && slices.Contains(t.waiting, o.Source) {
			return fmt.Errorf("%s: %s", o.Source, fact.Reason)
		}
		if fact.Down && slices.Contains(t.live, o.Source) && !o.Time.Before(t.began) {
			t.say("%s: %s; trying again", o.Source, fact.Reason)
		}
		if !o.Time.Before(t.from) {
			t.print(o)
		}
	case source.Connected:
		if fact.Again {
			t.say("%s: connected", o.Source)
			t.subscribed(o.Source)
		}
	case source.Notice:
		if fact.Text != "" {
			t.say("%s: %s", o.Source, fact.Text)
		}
	case source.Description:
		fact.Filtered = fact.Filtered || len(t.tags) > 0 || t.duplicates
		o.Fact = fact
	case source.Pillar:
		if !matches(t.minions, fact.Minion) {
			return nil
		}
	case source.Grains:
		if !matches(t.minions, fact.Minion) {
			return nil
		}
	case source.Keys:
		o.Fact = matching(t.minions, fact)
	case source.Fingerprints:
		o.Fact = matching(t.minions, fact)
	}
	t.keep(o)
	return nil
}

// handleEvent classes every event, since one that is filtered out may be the first of one that is not.
func (t *tail) handleEvent(o source.Observation, e source.Event) error {
	class, minion := t.classifier.Classify(o.Source, o.Time, e).Class, e.Minion()
	if o.Time.Before(t.from) || t.duplicates && !class.IsDuplicate() || !matches(t.tags, e.Tag) ||
		len(t.minions) > 0 && (minion == "" || !matches(t.minions, minion)) {
		return nil
	}
	if e.Class = string(class); !t.reveal {
		e, _ = e.Masked()
	}
	o.Fact = e
	t.keep(o)
	t.print(o)
	if t.printed++; t.printed == t.count {
		return errCounted
	}
	return nil
}

// matches is true where there are no globs.
func matches(globs []string, name string) bool {
	return len(globs) == 0 || slices.ContainsFunc(globs, func(glob string) bool { return target.Glob(glob, name) })
}

func matching[ByMinion ~map[string]V, V any](globs []string, all ByMinion) ByMinion {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(id string, _ V) bool { return !matches(globs, id) })
	return kept
}

func (t *tail) keep(o source.Observation) {
	if t.recorder != nil {
		t.recorder.Write(o)
	}
}

// print leaves a failure to show at the flush.
func (t *tail) print(o source.Observation) {
	if t.json {
		_, _ = t.out.WriteString(o.JSON() + "\n")
	} else {
		_, _ = t.out.WriteString(views.TailLine(o, t.nameWidth, t.palette) + "\n")
	}
}

// subscribed announces, once, that every source is being read.
func (t *tail) subscribed(names ...string) {
	t.waiting = slices.DeleteFunc(t.waiting, func(name string) bool { return slices.Contains(names, name) })
	if len(t.waiting) == 0 && t.names != nil {
		t.say("listening to %s", strings.Join(t.names, ", "))
		t.names = nil
	}
}

func (t *tail) say(format string, args ...any) {
	_, _ = fmt.Fprintln(t.stderr, "brine:", views.Clean(fmt.Sprintf(format, args...)))
}

// interruptible lets a signal or the timeout end a tail whose reader has
// stopped reading. The write that is given up on ends with the process.
type interruptible struct {
	ctx context.Context
	to  io.Writer
}

func (w interruptible) Write(data []byte) (int, error) {
	const grace = time.Second // so that a line is not cut for a reader that is only slow
	done := make(chan error, 1)
	go func() {
		_, err := w.to.Write(data)
		done <- err
	}()
	select {
	case err := <-done:
		return len(data), err
	case <-w.ctx.Done():
	}
	select {
	case err := <-done:
		return len(data), err
	case <-time.After(grace):
		return 0, w.ctx.Err()
	}
}
