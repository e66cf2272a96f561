package views

import (
	"fmt"
	"slices"

	"brine/backend/fleet"
)

// liftOrchestrations moves those that are running to the top, where the jobs of their steps would otherwise bury them.
func (s screen) liftOrchestrations(jobs []*fleet.Job) {
	lifted := 0
	for i, job := range jobs {
		if job.Orchestration != nil && s.Tally(job)[fleet.JobRunning] > 0 {
			copy(jobs[lifted+1:], jobs[lifted:i])
			jobs[lifted] = job
			lifted++
		}
	}
}

// jobWords says how a job stands: by its minions or, for an orchestration, by its steps.
func (s screen) jobWords(job *fleet.Job, tally fleet.Tally) line {
	if job.Orchestration == nil {
		return tallyWords(tally)
	}
	o, _ := s.Outcome(job, job.Target)
	steps := job.Orchestration.Steps
	switch {
	case o.Run != nil:
		return runWords(o.Run)
	case len(steps) == 0:
		return outcomeBadge(o)
	}
	last := steps[len(steps)-1]
	return ink(jobStyle(o.State), fmt.Sprintf("%s, step %d: %s", o.State, last.Number, last.Name))
}

// orchestrationDetail lists the steps so far, newest first, and once it has ended what each did.
func (s screen) orchestrationDetail(job *fleet.Job) detail {
	o, _ := s.Outcome(job, job.Target)
	d := detail{title: ink(strong, s.call(job)), status: ink(dim, job.JID)}
	if o.Returned() {
		d.rows = s.outcomeDetail(o).rows
		return d
	}
	d.rows = []line{join(outcomeBadge(o), ink(dim, " on "+job.Target+" for "+job.User+", "+s.jobEvidence(o)))}
	until, mark := s.Now, ink(jobStyle(o.State), "◐ ")
	for _, step := range slices.Backward(job.Orchestration.Steps) {
		var took line
		if o.State == fleet.JobRunning {
			took = ink(dim, lasting(until.Sub(step.Time)))
		}
		d.rows = append(d.rows, join(ink(dim, s.clock(step.Time)+" "), mark, ink(strong, fmt.Sprintf("%d %s", step.Number, step.Name)), blank(2),
			spaced(" · ", ink(plain, "salt."+step.Kind), stepWords("on ", step.Target), stepWords("batch ", step.Batch), took)))
		until, mark = step.Time, blank(2)
	}
	return d
}

func stepWords(label, text string) line {
	if text == "" {
		return nil
	}
	return ink(dim, label+shorten(text, maxSummaryBytes))
}

// stepResultRows sums up, a line for each minion, the state runs that a salt.state holds in its changes.
func stepResultRows(r fleet.StateResult) (rows []line) {
	for _, m := range fleet.MinionRuns(r) {
		rows = append(rows, join(blank(4), ink(plain, m.Minion), blank(2), runWords(m.Run)))
		for _, failed := range m.Failed {
			rows = append(rows, join(blank(6), ink(bad, "✕ "), ink(plain, shorten(failed.ID, 200)), blank(2), ink(dim, shorten(failed.Comment, 200))))
		}
	}
	return rows
}
