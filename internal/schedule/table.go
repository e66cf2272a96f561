// Package schedule decides when the jobs of a Salt schedule are due, on a master and a minion alike.
//
// Table is pure: the time and randomness are passed in. Scheduler drives one by the real clock.
package schedule

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"brine/internal/value"
)

const (
	// A job with when or once is passed over if its time went by longer ago than this, as under a suspended machine.
	lateLimit = time.Minute
	// A clock that goes back by more was wrong, so what ran by it may run again.
	setBackLimit = 3 * time.Hour
	never        = time.Duration(1<<63 - 1)
)

// Why a job was passed over.
const (
	inSkipRange  = "in_skip_range"
	notInRange   = "not_in_range"
	skipExplicit = "skip_explicit"
)

// Moment is a reading of two clocks. Intervals follow Elapsed, which never jumps. All else follows Wall, in its zone.
type Moment struct {
	Wall    time.Time
	Elapsed time.Duration
}

// Run is a job that is to be started now.
type Run struct {
	Job
	// Planned is the same on every machine that has this job: the time that it was due, less
	// any splay. For an interval it is the start of the period, with periods counted from a fixed date.
	Planned time.Time
}

// Status is how a job stands. A time is zero if there is none.
type Status struct {
	Next, LastRun, Skipped time.Time
	SkipReason             string
	Fault                  string // why the job never runs
}

type slot struct {
	job      *Job
	status   Status
	starting bool
	due      time.Duration // for an interval, with the splay
	planned  time.Time     // for a calendar; zero when it has no more times
	splay    time.Duration
	extra    time.Time // a run besides the regular ones, or zero
}

// Table is the jobs of one schedule, and when each is next due. It is for one goroutine.
type Table struct {
	random  func(n int) int
	names   []string
	slots   map[string]*slot
	running map[string]int // outlasts a job's entry
	last    Moment
}

// NewTable returns an empty table. random returns a number from 0 to n-1.
func NewTable(random func(n int) int) *Table {
	return &Table{random: random, running: map[string]int{}}
}

// Set replaces the jobs. One whose timing is unchanged keeps its next time. It returns
// what is newly wrong: with a job that will not run, or with an option that has no effect.
func (t *Table) Set(s Schedule, now Moment) (problems []error) {
	t.noteClock(now)
	old := t.slots
	t.names, t.slots = nil, map[string]*slot{}
	for _, key := range s.Entries.Keys() {
		name := value.Text(key)
		if IsOption(name) {
			continue
		}
		job, err := s.Parse(name)
		before := old[name]
		t.names, t.slots[name] = append(t.names, name), t.place(job, err, before, now)
		if err != nil && (before == nil || before.status.Fault != err.Error()) {
			problems = append(problems, fmt.Errorf("job %s will not run: %w", name, err))
		}
		for i := 0; err == nil && i < len(job.Notices); i++ {
			if before == nil || before.job == nil || !slices.Contains(before.job.Notices, job.Notices[i]) {
				problems = append(problems, fmt.Errorf("job %s: %s", name, job.Notices[i]))
			}
		}
	}
	return problems
}

func (t *Table) place(job *Job, err error, before *slot, now Moment) *slot {
	if err != nil {
		return &slot{status: Status{Fault: err.Error()}}
	}
	s := before
	if s == nil || s.job == nil || !sameTiming(s.job, job) {
		s = &slot{job: job, starting: job.onStart, due: now.Elapsed}
		t.advance(s, now)
	}
	s.job = job
	if len(job.extras) > 0 {
		s.extra = nextInstant(job.extras, now.Wall)
	}
	return s
}

func sameTiming(a, b *Job) bool {
	return a.every == b.every && a.splayFrom == b.splayFrom && a.splayTo == b.splayTo && reflect.DeepEqual(a.calendar, b.calendar)
}

// advance plans the next regular run. However many were missed, none is made up for.
func (t *Table) advance(s *slot, now Moment) {
	job := s.job
	s.splay = 0
	if job.splayTo > 0 {
		s.splay = time.Duration(job.splayFrom+t.random(job.splayTo-job.splayFrom+1)) * time.Second
	}
	if job.calendar != nil {
		s.planned = nextInstant(job.calendar, now.Wall)
		return
	}
	if s.due += job.every; s.due <= now.Elapsed {
		s.due = now.Elapsed + job.every
	}
	s.due += s.splay
}

func (t *Table) noteClock(now Moment) {
	setBack := t.last.Wall.Round(0).Sub(now.Wall.Round(0)) > setBackLimit
	t.last = now
	for _, name := range t.names {
		if s := t.slots[name]; setBack && s.job != nil && s.job.calendar != nil {
			t.advance(s, now)
		}
	}
}

// regularIn returns how long it is until the next regular run, which is negative if that is late.
func (s *slot) regularIn(now Moment) time.Duration {
	switch {
	case s.job.calendar == nil:
		return s.due - now.Elapsed
	case s.planned.IsZero():
		return never
	}
	return s.planned.Add(s.splay).Sub(now.Wall)
}

func (s *slot) dueIn(now Moment) time.Duration {
	switch {
	case s.job == nil:
		return never
	case s.starting:
		return 0
	case s.extra.IsZero():
		return s.regularIn(now)
	}
	return min(s.regularIn(now), s.extra.Sub(now.Wall))
}

// Due returns the jobs to start, and how long there is nothing more to do. Each counts as running until Done.
func (t *Table) Due(now Moment) (runs []Run, wait time.Duration) {
	t.noteClock(now)
	wait = never
	for _, name := range t.names {
		s := t.slots[name]
		if s.dueIn(now) <= 0 {
			run, reason := t.take(s, now)
			if t.admit(s, &run, reason, now) {
				runs = append(runs, run)
			}
		}
		wait = min(wait, max(0, s.dueIn(now)))
	}
	return runs, wait
}

// take moves a job on from the time that has come, and says why it must not run, if so.
func (t *Table) take(s *slot, now Moment) (run Run, reason string) {
	job, late := s.job, -s.regularIn(now)
	run = Run{Job: *job, Planned: now.Wall.Truncate(max(job.every, time.Second))}
	reason = job.barred(civil(now.Wall))
	switch {
	case s.starting:
		if s.starting = false; job.insisted {
			reason = ""
		}
	case late < 0:
		run.Planned, s.extra = s.extra, nextInstant(job.extras, now.Wall)
	default:
		scheduled := now.Wall.Add(-late)
		if run.Planned = s.planned; job.calendar == nil {
			run.Planned = scheduled.Truncate(job.every)
		}
		if _, listed := job.calendar.(whens); listed && late > lateLimit {
			reason = "missed"
		} else if job.skipsAt(scheduled) || job.calendar != nil && job.skipsAt(s.planned) {
			reason = skipExplicit
		}
		t.advance(s, now)
	}
	if reason == inSkipRange && job.afterSkip && job.except != nil {
		end := job.except.end
		end.clock += time.Second
		s.extra = nextInstant(whens{end}, now.Wall)
	}
	if !job.enabled {
		reason = "disabled"
	}
	return run, reason
}

// skipsAt allows a second either way, since an interval's time is told only to the second.
func (j *Job) skipsAt(t time.Time) bool {
	return slices.ContainsFunc(j.skips, func(skip when) bool { return skip.on(time.Time{}).Sub(civil(t)).Abs() < time.Second })
}

func (t *Table) admit(s *slot, run *Run, reason string, now Moment) bool {
	job := s.job
	if job.skipFunction != "" && (reason == inSkipRange || reason == notInRange || reason == skipExplicit) {
		run.Function, reason = job.skipFunction, ""
	}
	if reason == "" && job.maxRunning > 0 && t.running[job.Name] >= job.maxRunning {
		reason = "maxrunning"
	}
	if reason != "" {
		s.status.Skipped, s.status.SkipReason = now.Wall, reason
		return false
	}
	s.status = Status{LastRun: now.Wall}
	if !job.dryRun {
		t.running[job.Name]++
	}
	return !job.dryRun
}

// Force returns a run of a job outside its times, enabled or not. Only maxrunning holds it back.
func (t *Table) Force(name string, now Moment) (Run, error) {
	s := t.slots[name]
	switch {
	case s == nil:
		return Run{}, fmt.Errorf("there is no job %s", name)
	case s.job == nil:
		return Run{}, errors.New(s.status.Fault)
	case s.job.dryRun:
		return Run{}, fmt.Errorf("job %s has dry_run", name)
	}
	run := Run{Job: *s.job, Planned: now.Wall}
	if !t.admit(s, &run, "", now) {
		return Run{}, fmt.Errorf("job %s is running, and maxrunning is %d", name, s.job.maxRunning)
	}
	return run, nil
}

// Done notes the end of a run.
func (t *Table) Done(name string) {
	if t.running[name]--; t.running[name] <= 0 {
		delete(t.running, name)
	}
}

// Status returns how a job stands.
func (t *Table) Status(name string, now Moment) Status {
	s := t.slots[name]
	if s == nil {
		return Status{}
	}
	status := s.status
	if wait := s.dueIn(now); wait < never/2 {
		status.Next = now.Wall.Add(wait)
	}
	return status
}
