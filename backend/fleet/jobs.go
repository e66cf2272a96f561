package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"brine/internal/value"
)

// Past these the oldest jobs go, or for the last, only what their minions returned.
const (
	maxJobs        = 500
	maxJobParts    = 100_000
	maxReturnBytes = 16 << 20
)

// No job id and minion id are longer together.
const maxJobTagBytes = 400

// FindJob is the function with which Salt asks minions whether they are at work on a job.
const FindJob = "saltutil.find_job"

// Job is one job id, on however many masters it was published.
type Job struct {
	JID, Fun, User     string // Fun is empty if only polls for the job were seen
	Target, TargetType string
	Args               []value.Value // not masked
	Time               time.Time     // when it was first seen
	Published          bool          // that was seen; otherwise only those who answered are known
	Columns            []int         // of the masters that published it, or else of those that heard of it
	Polls              int
	Orchestration      *Orchestration // nil for a job of minions; it is replaced, never changed

	lastPoll     string  // its job id
	parts        []*part // by minion; each is replaced, never changed
	done, failed int
	weight       int
	shared       bool // with a snapshot
}

// part is all that was seen of one minion in one job.
type part struct {
	minion string
	away   *Cell  // its link when the job went out, if it held none of the job's masters
	polls  *polls // nil until it is asked or tells
	answer *answer
}

type polls struct {
	asked time.Time // the first that it has not answered
	busy  time.Time // it last said that it was at work
	idle  time.Time // it first said, after that, that it was not
}

func (p *part) polled() (marks polls) {
	if p.polls != nil {
		marks = *p.polls
	}
	return marks
}

type answer struct {
	at     instant
	run    *StateRun
	kept   *payload // nil if there was no room, or it was let go
	column int32
	failed bool
}

type payload struct {
	fun, returned value.Value
	retcode       int64
}

type jobLog struct {
	order         []*Job         // oldest first
	serials       map[string]int // by job id; a job's index is its serial less gone
	gone          int
	lightened     int // the serial before which no job holds returns
	parts, weight int
	minions       int // in the fleet
}

// change returns the job for changing, and makes it if it is new.
func (l *jobLog) change(jid string, at time.Time, from int) *Job {
	serial, known := l.serials[jid]
	if !known {
		if l.serials == nil {
			l.serials = map[string]int{}
		}
		serial = l.gone + len(l.order)
		jid = strings.Clone(jid)
		l.serials[jid], l.order = serial, append(l.order, &Job{JID: jid, Time: at})
	}
	l.lightened = min(l.lightened, serial)
	job := l.own(serial)
	if !job.Published {
		job.seenOn(from)
	}
	return job
}

func (j *Job) seenOn(column int) {
	if !slices.Contains(j.Columns, column) {
		j.Columns = append(slices.Clip(j.Columns), column)
	}
}

func (l *jobLog) own(serial int) *Job {
	job := l.order[serial-l.gone]
	if job.shared {
		own := *job
		own.parts, own.shared = slices.Clone(job.parts), false
		job, l.order[serial-l.gone] = &own, &own
	}
	return job
}

func (j *Job) find(minion string) (int, bool) {
	return slices.BinarySearchFunc(j.parts, minion, func(p *part, id string) int { return cmp.Compare(p.minion, id) })
}

// edit returns the minion's part for changing. Past MaxMinions it belongs to no job.
func (l *jobLog) edit(job *Job, minion string) (_ *part, kept bool) {
	edited := &part{minion: minion}
	switch i, found := job.find(minion); {
	case found:
		*edited = *job.parts[i]
		job.parts[i] = edited
	case len(job.parts) >= MaxMinions:
		return edited, false
	default:
		job.parts, l.parts = slices.Insert(job.parts, i, edited), l.parts+1
	}
	return edited, true
}

func (l *jobLog) trim() {
	for len(l.order) > maxJobs || l.parts > maxJobParts && len(l.order) > 1 {
		oldest := l.order[0]
		delete(l.serials, oldest.JID)
		l.parts, l.weight = l.parts-len(oldest.parts), l.weight-oldest.weight
		l.order[0] = nil
		l.order, l.gone = l.order[1:], l.gone+1
	}
	for l.lightened = max(l.lightened, l.gone); l.weight > Budget(maxReturnBytes, l.minions); l.lightened++ {
		if l.order[l.lightened-l.gone].weight > 0 {
			l.lighten(l.own(l.lightened))
		}
	}
}

// lighten lets go of a job's arguments and returns, and keeps how each minion fared.
func (l *jobLog) lighten(job *Job) {
	for i, p := range job.parts {
		if p.answer != nil && p.answer.kept != nil {
			light, bare := *p, *p.answer
			bare.kept, light.answer = nil, &bare
			job.parts[i] = &light
		}
	}
	l.weight, job.weight, job.Args = l.weight-job.weight, 0, nil
}

// snapshot returns the jobs, newest first.
func (l *jobLog) snapshot() []*Job {
	jobs := slices.Clone(l.order)
	for _, job := range jobs {
		if !job.shared {
			job.shared = true
		}
	}
	slices.Reverse(jobs)
	return jobs
}
