package schedule

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"brine/internal/function"
	"brine/internal/value"
)

// The wall clock is read at least this often, since a timer does not notice it being set.
const longestSleep = 5 * time.Second

// Scheduler starts the jobs of a Table as they come due. It is safe for concurrent use.
type Scheduler struct {
	log     *slog.Logger
	start   func(run Run, done func())
	started time.Time
	changed chan struct{}

	mu    sync.Mutex
	table *Table
}

// NewScheduler returns one with no jobs. start must not block, and must see that done is called when the run ends.
func NewScheduler(log *slog.Logger, start func(run Run, done func())) *Scheduler {
	return &Scheduler{log: log, start: start, started: time.Now(), changed: make(chan struct{}, 1), table: NewTable(rand.IntN)}
}

func (s *Scheduler) now() Moment {
	now := time.Now()
	return Moment{Wall: now.Round(0), Elapsed: now.Sub(s.started)}
}

// Set replaces the jobs, and logs what is wrong with them.
func (s *Scheduler) Set(schedule Schedule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, problem := range s.table.Set(schedule, s.now()) {
		s.log.Error("schedule: " + problem.Error())
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Run starts jobs until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-s.changed:
		case <-ctx.Done():
			return
		}
		s.mu.Lock()
		runs, wait := s.table.Due(s.now())
		s.mu.Unlock()
		if wait != never {
			timer.Reset(min(wait, longestSleep))
		}
		for _, run := range runs {
			s.launch(run)
		}
	}
}

func (s *Scheduler) launch(run Run) {
	s.start(run, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.table.Done(run.Name)
	})
}

// Force starts a job now. See Table.Force.
func (s *Scheduler) Force(name string) error {
	s.mu.Lock()
	run, err := s.table.Force(name, s.now())
	s.mu.Unlock()
	if err == nil {
		s.launch(run)
	}
	return err
}

// Status returns how a job stands.
func (s *Scheduler) Status(name string) Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.table.Status(name, s.now())
}

// Fields returns what Salt says of a scheduled run, in its return and among the running jobs.
func (r Run) Fields(id, jid string, now time.Time) *value.Dict {
	args := value.NewList(r.Args...)
	if r.Kwargs != nil {
		args = value.NewList(append(r.Args[:len(r.Args):len(r.Args)], r.Kwargs)...)
	}
	fields := value.NewDict().SetStr("id", id).SetStr("fun", r.Function).Set("fun_args", args).SetStr("schedule", r.Name).SetStr("jid", jid)
	if r.Metadata != nil {
		fields.Set("metadata", r.Metadata.Copy().SetStr("_TOS", now.Format("-0700")).SetStr("_TS", now.Format(time.ANSIC)).
			SetStr("_TT", now.UTC().Format("2006 January 02 Mon 15 01")))
	}
	return fields
}

// Arg returns the job's argument list. Text such as A=b among its args stays positional.
func (r Run) Arg() []value.Value {
	args := make([]value.Value, len(r.Args))
	for i, arg := range r.Args {
		if args[i] = arg; arg != nil && arg.TypeName() == "str" {
			args[i] = function.Positional(value.Text(arg))
		}
	}
	return function.JoinArgs(args, r.Kwargs)
}
