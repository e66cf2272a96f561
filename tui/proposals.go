package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/backend/act"
	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/value"
	"brine/views"
)

// proposal is a job that waits for the operator's yes. What the minions return arrives
// in snapshots like any other job's: see Snapshot.Job and Snapshot.Outcome.
type proposal struct {
	act.Order
	verb     string // the word to type where it reaches many
	what     string // the title, up to whom: "Refresh pillar on"
	warning  string // may be empty
	harmless bool   // a y will do for any number of minions
	stay     bool   // do not turn to the job
}

// propose shows whom a job would reach, and publishes it if the operator agrees.
func (m *model) propose(p proposal) {
	if !m.mayAct() {
		return
	}
	d := &dialog{Dialog: views.Dialog{Title: p.what + "…", Rows: []views.DialogRow{{Text: "Asking the masters whom it would reach…", Tone: views.Quiet}}}, waiting: true}
	masters, snapshot := m.masters, m.snapshot
	if m.later(func(ctx context.Context) answer {
		plan := masters.PlanJob(ctx, snapshot, p.Order)
		return func(m *model) {
			if m.dialog == d {
				m.showPlan(p, plan)
			}
		}
	}) {
		m.dialog = d
	}
}

func (m *model) showPlan(p proposal, plan act.JobPlan) {
	m.dialog = &dialog{Dialog: views.JobDialog(m.snapshot, p.what, p.warning, p.Order, plan.Plan)}
	if len(plan.Legs) == 0 {
		return
	}
	m.dialog.Danger = !p.harmless
	m.dialog.ask(p.verb, len(plan.Minions), func(m *model) {
		numbered, jid := plan.Numbered(m.now())
		started := m.carry(numbered, func(m *model, through []string, err error) {
			if len(through) == 0 {
				m.report(p.Fun+" failed to go out.", err)
				return
			}
			m.report(fmt.Sprintf("%s went out through %s.", p.Fun, strings.Join(through, " and ")), err)
			if p.Fun != "test.ping" {
				m.following = append(m.following[max(0, len(m.following)+1-maxFollowed):], followed{jid, m.snapshot.Now})
			}
		})
		if started && !p.stay {
			m.openJob(jid)
		}
	})
}

func (m *model) carry(plan act.Plan, then func(m *model, through []string, err error)) bool {
	m.state.Message = "Sending…"
	return m.later(func(ctx context.Context) answer {
		through, err := plan.Carry(ctx)
		return func(m *model) { then(m, through, err) }
	})
}

func (m *model) proposeKeys(change source.KeyAction, whom act.Whom) {
	order := act.KeyOrder{Whom: whom, Action: change}
	if m.state.View == views.Keys {
		order.Only = m.state.KeysView.Only
	}
	plan, err := m.masters.PlanKeys(m.snapshot, order)
	if err != nil {
		m.state.Message = "Not done: " + err.Error() + "."
		return
	}
	if m.dialog = (&dialog{Dialog: views.KeysDialog(order, plan)}); len(plan.Legs) == 0 {
		return
	}
	m.dialog.ask(string(change), len(plan.Minions), func(m *model) {
		asked := fmt.Sprintf("%s %s", change, views.Named(plan.Minions))
		done := map[source.KeyAction]string{source.AcceptKey: "Accepted", source.RejectKey: "Rejected", source.DeleteKey: "Deleted"}[change]
		if !plan.Holds(m.snapshot) {
			m.report("Did not "+asked+".", errors.New("a key changed while the question was open; look again"))
			return
		}
		m.carry(plan.Plan, func(m *model, through []string, err error) {
			if err != nil {
				m.report("Could not "+asked+" everywhere.", err)
			} else {
				m.report(fmt.Sprintf("%s %s on %s.", done, views.Named(plan.Minions), strings.Join(through, " and ")), nil)
			}
		})
	})
}

// kill is aimed at those of a job's minions that may still be running it, unless some are chosen.
func (m *model) kill(jid string) {
	job := m.frame.Job
	if jid != "" {
		job = m.snapshot.Job(jid)
	}
	var whom act.Whom
	switch chosen := m.state.Target != "" || len(m.state.Marked) > 0; {
	case job == nil && jid == "":
		m.state.Message = "Select a job in the Jobs view, or write :kill JID."
		return
	case job != nil && job.Orchestration != nil:
		m.state.Message = "An orchestration runs in its master, and cannot be killed. The jobs of its steps can."
		return
	case job == nil && !chosen:
		m.state.Message = "The console has not seen job " + jid + ". Mark its minions or set a :target first."
		return
	case chosen || jid == "" && m.frame.Minion != nil:
		whom, _ = m.whom("")
	default:
		whom.Minions = m.unfinished(job)
	}
	if job != nil {
		jid = job.JID
	}
	if whom.Target == "" && len(whom.Minions) == 0 {
		m.state.Message = "No minion can still be running this job."
		return
	}
	what := "Kill job " + jid + " on"
	if job != nil && job.Fun != "" {
		what = "Kill " + job.Fun + " on"
	}
	m.propose(proposal{
		Order: act.Order{Whom: whom, Fun: "saltutil.kill_job", Args: []value.Value{value.Str(jid)}}, verb: "kill", what: what,
		warning: "Its processes get SIGKILL, and what they were doing is left half done.",
	})
}

func (m *model) unfinished(job *fleet.Job) []string {
	if job.Orchestration != nil {
		return nil
	}
	byState := m.snapshot.Ranked(job)
	return slices.Concat(byState[fleet.JobNoAnswer:fleet.JobDone]...)
}

const (
	maxFollowed = 20 // past it, the oldest job is no longer asked after
	pollPace    = 10 * time.Second
	firstPoll   = 5 * time.Second
)

// followed is a job of this console's own, which nobody else will ask the minions about.
type followed struct {
	jid   string
	since time.Time // it was published, or last asked after
}

// pollJobs does what salt does while it waits, for as long as a minion may be at work.
func (m *model) pollJobs() {
	var kept []followed
	for _, f := range m.following {
		job, waited := m.snapshot.Job(f.jid), m.snapshot.Now.Sub(f.since)
		if waited < firstPoll || job != nil && job.Polls > 0 && waited < pollPace {
			kept = append(kept, f)
		} else if job != nil {
			if byState := m.snapshot.Ranked(job); len(byState[fleet.JobRunning])+len(byState[fleet.JobWaiting]) > 0 {
				m.poll(job)
				kept = append(kept, followed{f.jid, m.snapshot.Now})
			}
		}
	}
	m.following = kept
}

func pollOrder(jid string, minions []string) act.Order {
	return act.Order{Whom: act.Whom{Minions: minions}, Fun: fleet.FindJob, Args: []value.Value{value.Str(jid)}}
}

func (m *model) poll(job *fleet.Job) {
	masters, snapshot, order, now := m.masters, m.snapshot, pollOrder(job.JID, m.unfinished(job)), m.now
	m.later(func(ctx context.Context) answer {
		plan, _ := masters.PlanJob(ctx, snapshot, order).Numbered(now())
		_, err := plan.Carry(ctx)
		return func(m *model) {
			if err != nil {
				m.report("Could not ask who is still running "+job.JID+".", err)
			}
		}
	})
}

func (m *model) proposePoll(job *fleet.Job) {
	if minions := m.unfinished(job); len(minions) > 0 {
		m.propose(proposal{Order: pollOrder(job.JID, minions), what: "Ask after the job on", harmless: true, stay: true})
	} else {
		m.state.Message = "No minion can still be running this job."
	}
}
