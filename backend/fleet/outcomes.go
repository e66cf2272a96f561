package fleet

import (
	"time"

	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
)

const (
	jobPatience  = 15 * time.Second // as long as salt waits for a silent minion
	pollPatience = 10 * time.Second
	returnLag    = 3 * time.Second  // "not running" can overtake the return itself
	busyExpiry   = 30 * time.Second // of "running", when nobody asks again
)

// JobState is how one minion stands with one job.
type JobState uint8

// The states, the most pressing first.
const (
	JobFailed JobState = iota
	JobNeverReceived
	JobNoAnswer
	JobUnknown // a gap in the master's events may hide its return
	JobRunning
	JobWaiting // it is too early to say
	JobDone
	JobStateCount
)

func (s JobState) String() string {
	return [...]string{"failed", "never received", "no answer", "unknown", "running", "waiting", "done"}[s]
}

// Bad reports whether the state needs an operator's attention.
func (s JobState) Bad() bool { return s <= JobNoAnswer }

// JobEvidence is what a state rests on, where that is not a return.
type JobEvidence uint8

// The kinds of evidence.
const (
	BySilence     JobEvidence = iota
	ByAbsence                 // it held none of the job's masters: see Outcome.Link
	ByDenial                  // it said that it was not running the job, and never that it was
	ByEnding                  // it said that it was running the job, then that it was not
	ByPoll                    // it last said that it was running the job
	ByIgnoredPoll             // it did not answer when asked
	ByGap
)

// Outcome is one minion's part in one job.
type Outcome struct {
	Job       *Job
	Minion    string
	State     JobState
	Certainty Certainty
	Evidence  JobEvidence
	Time      time.Time    // of the return or the evidence
	Link      *Cell        // for ByAbsence
	Column    int          // of the master that got the return
	Run       *StateRun    // if the return is a state run's
	Return    source.Event // not masked; its Data is nil if there is none, or it is no longer kept
}

// Returned reports whether the minion has answered.
func (o Outcome) Returned() bool { return o.State == JobDone || o.State == JobFailed }

// Tally counts a job's minions by state.
type Tally [JobStateCount]int

// Bad counts those that need attention.
func (t Tally) Bad() int { return t[JobFailed] + t[JobNeverReceived] + t[JobNoAnswer] }

// Size is the number of minions that were expected to answer, or did.
func (j *Job) Size() int { return len(j.parts) }

// Job finds a job by id.
func (s *Snapshot) Job(jid string) *Job {
	for _, job := range s.Jobs {
		if job.JID == jid {
			return job
		}
	}
	return nil
}

// Tally counts the job's minions.
func (s *Snapshot) Tally(job *Job) (tally Tally) {
	tally[JobDone], tally[JobFailed] = job.done, job.failed
	if job.done+job.failed < len(job.parts) {
		gap := s.firstGap(job)
		for _, p := range job.parts {
			if p.answer == nil {
				state, _, _ := p.judge(job, gap, s.Now)
				tally[state]++
			}
		}
	}
	return tally
}

// Ranked returns the job's minions, the most pressing first and by id within each state.
func (s *Snapshot) Ranked(job *Job) (byState [JobStateCount][]string) {
	gap := s.firstGap(job)
	for _, p := range job.parts {
		state, _, _ := p.judge(job, gap, s.Now)
		byState[state] = append(byState[state], p.minion)
	}
	return byState
}

// Outcome is how the minion fared in the job, if it has a part in it.
func (s *Snapshot) Outcome(job *Job, minion string) (Outcome, bool) {
	i, found := job.find(minion)
	if !found {
		return Outcome{}, false
	}
	p := job.parts[i]
	o := Outcome{Job: job, Minion: minion, Certainty: Inferred, Link: p.away}
	o.State, o.Evidence, o.Time = p.judge(job, s.firstGap(job), s.Now)
	switch {
	case p.answer != nil:
		o.Certainty, o.Column, o.Run = Reported, int(p.answer.column), p.answer.run
		if o.Return.Tag = event.ReturnTag(job.JID, minion); p.answer.kept != nil {
			o.Return.Data = value.NewDict().Set("fun", p.answer.kept.fun).Set("return", p.answer.kept.returned).Set("retcode", value.Int(p.answer.kept.retcode))
		}
	case o.State == JobRunning:
		o.Certainty = Reported
	case o.State != JobNeverReceived:
		o.Certainty = Unknown
	}
	return o, true
}

// OutcomesOf returns the minion's part in its latest jobs, newest first.
func (s *Snapshot) OutcomesOf(minion string, limit int) (outcomes []Outcome) {
	for _, job := range s.Jobs {
		if len(outcomes) == limit {
			break
		}
		if o, ok := s.Outcome(job, minion); ok && job.Orchestration == nil {
			outcomes = append(outcomes, o)
		}
	}
	return outcomes
}

// firstGap is when, since the job began, a return could first have been missed. It is zero if never.
func (s *Snapshot) firstGap(job *Job) (first time.Time) {
	for _, column := range job.Columns {
		if s.Masters[column].Filtered {
			return job.Time
		}
		if gap, found := s.Masters[column].gapAfter(job.Time); found && (first.IsZero() || gap.From.Before(first)) {
			first = gap.From
		}
	}
	return first
}

func (p *part) judge(job *Job, gap, now time.Time) (JobState, JobEvidence, time.Time) {
	switch {
	case p.answer != nil && p.answer.failed:
		return JobFailed, BySilence, p.answer.at.time()
	case p.answer != nil:
		return JobDone, BySilence, p.answer.at.time()
	case job.Orchestration != nil:
		return job.Orchestration.judge(job.Time, gap)
	}
	marks := p.polled()
	ignored := !marks.asked.IsZero() && now.Sub(marks.asked) > pollPatience
	ended := !marks.idle.IsZero() && now.Sub(marks.idle) > returnLag
	early := now.Sub(job.Time) < jobPatience
	switch {
	case !marks.busy.IsZero() && !ignored && !ended && now.Sub(marks.busy) < busyExpiry && !gap.After(marks.busy):
		return JobRunning, ByPoll, marks.busy
	case marks.busy.IsZero() && p.away != nil && (p.away.Certainty == Reported || !early && gap.IsZero()):
		return JobNeverReceived, ByAbsence, job.Time
	case !gap.IsZero():
		return JobUnknown, ByGap, gap
	case ended && !marks.busy.IsZero():
		return JobNoAnswer, ByEnding, marks.idle
	case ended && job.Published && marks.idle.Sub(job.Time) < jobPatience:
		return JobNeverReceived, ByDenial, marks.idle // asked any later, it may have run the job and lost the return
	case ended:
		return JobNoAnswer, ByDenial, marks.idle
	case ignored:
		return JobNoAnswer, ByIgnoredPoll, marks.asked
	case !marks.busy.IsZero():
		return JobNoAnswer, ByPoll, marks.busy
	case early:
		return JobWaiting, BySilence, job.Time
	}
	return JobNoAnswer, BySilence, job.Time
}
