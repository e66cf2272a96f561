// Package logging is how daemons log: to standard error and a file, as text or JSON,
// without secrets, and without letting a repeating failure or a peer fill the disk.
package logging

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// Window is how long repeats are counted before the count is logged.
const Window = time.Minute

const (
	linesOfAMessage = 10   // that differ in their attributes
	maxMessages     = 1000 // more than this in one window are only counted
)

// Quiet is a handler that lets a warning or an error through once, and counts its repeats until Flush.
type Quiet struct {
	next    slog.Handler
	scope   string // the attributes that next has been given
	tallies *tallies
}

type tallies struct {
	root slog.Handler

	mu        sync.Mutex
	byMessage map[string]*tally
	unlisted  int
	flushed   time.Time
}

type tally struct {
	level  slog.Level
	lines  []*line
	others int
}

type line struct {
	key     string
	next    slog.Handler
	record  slog.Record
	repeats int
}

// NewQuiet puts a Quiet in front of next.
func NewQuiet(next slog.Handler) *Quiet {
	return &Quiet{next: next, tallies: &tallies{root: next, byMessage: map[string]*tally{}}}
}

// QuietOf returns the Quiet that log writes through, or a new one if it has none.
func QuietOf(log *slog.Logger) *Quiet {
	if q, is := log.Handler().(*Quiet); is {
		return q
	}
	return NewQuiet(log.Handler())
}

// Enabled implements slog.Handler.
func (q *Quiet) Enabled(ctx context.Context, level slog.Level) bool {
	return q.next.Enabled(ctx, level)
}

// WithAttrs implements slog.Handler.
func (q *Quiet) WithAttrs(attributes []slog.Attr) slog.Handler {
	return &Quiet{q.next.WithAttrs(attributes), q.scope + fmt.Sprint(attributes), q.tallies}
}

// WithGroup implements slog.Handler.
func (q *Quiet) WithGroup(name string) slog.Handler {
	return &Quiet{q.next.WithGroup(name), q.scope + name, q.tallies}
}

// Handle implements slog.Handler.
func (q *Quiet) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn && !q.isNews(record) {
		return nil
	}
	return q.next.Handle(ctx, record)
}

func (q *Quiet) isNews(record slog.Record) bool {
	key := q.scope + fmt.Sprint(slices.Collect(record.Attrs))
	all := q.tallies
	all.mu.Lock()
	defer all.mu.Unlock()
	t := all.byMessage[record.Message]
	if t == nil {
		if len(all.byMessage) >= maxMessages {
			all.unlisted++
			return false
		}
		t = &tally{level: record.Level}
		all.byMessage[record.Message] = t
	}
	if i := slices.IndexFunc(t.lines, func(l *line) bool { return l.key == key }); i >= 0 {
		t.lines[i].repeats++
		return false
	}
	if len(t.lines) >= linesOfAMessage {
		t.others++
		return false
	}
	t.lines = append(t.lines, &line{key: key, next: q.next, record: record.Clone()})
	return true
}

// Tick flushes if a Window has passed. All who share a Quiet may call it.
func (q *Quiet) Tick(now time.Time) {
	q.tallies.mu.Lock()
	due := now.Sub(q.tallies.flushed) >= Window
	q.tallies.mu.Unlock()
	if due {
		q.Flush(now)
	}
}

// Flush logs the counts. A line that has not been repeated since the last Flush is news again.
func (q *Quiet) Flush(now time.Time) {
	all := q.tallies
	all.mu.Lock()
	defer all.mu.Unlock()
	say := func(to slog.Handler, record slog.Record, name string, count int) {
		if count > 0 {
			record.Time = now
			record.AddAttrs(slog.Int(name, count))
			_ = to.Handle(context.Background(), record) // there is nowhere else to say it
		}
	}
	for _, message := range slices.Sorted(maps.Keys(all.byMessage)) {
		t := all.byMessage[message]
		t.lines = slices.DeleteFunc(t.lines, func(l *line) bool { return l.repeats == 0 })
		for _, l := range t.lines {
			say(l.next, l.record.Clone(), "repeats", l.repeats)
			l.repeats = 0
		}
		say(all.root, slog.NewRecord(now, t.level, message, 0), "more_in_the_last_minute", t.others)
		if t.others = 0; len(t.lines) == 0 {
			delete(all.byMessage, message)
		}
	}
	say(all.root, slog.NewRecord(now, slog.LevelWarn, "too many kinds of message to log", 0), "more_in_the_last_minute", all.unlisted)
	all.unlisted, all.flushed = 0, now
}
