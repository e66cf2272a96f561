package fleet

import (
	"slices"
	"strings"
	"time"

	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
)

// PingPatience is how long a minion that sends no link reports has to answer test.ping.
const PingPatience = 10 * time.Second

// ping is the first from one master that a minion has not answered. The zero value is none.
type ping struct {
	jid string
	at  time.Time
}

// notePing takes in a published test.ping, which is all that can show a stock minion to be deaf.
func (f *Fleet) notePing(from int, at time.Time, e source.Event) {
	if !strings.HasSuffix(e.Tag, "/new") || !strings.HasPrefix(e.Tag, "salt/job/") || e.Data.Str("fun") != "test.ping" {
		return
	}
	// For any other target, the master's list is only a guess at who will answer.
	if kind := e.Data.Str("tgt_type"); kind != "glob" && kind != "list" {
		return
	}
	for _, id := range value.Strings(e.Data.Get("minions")) {
		m := f.minions[id]
		if m == nil || m.run != nil || m.answered == e.Data.Str("jid") {
			continue
		}
		last := element(m.pings, from)
		if _, interrupted := f.sources[from].gapAfter(last.at); last.at.IsZero() || interrupted {
			f.change(id).pings = grown(slices.Clone(m.pings), from)
			m.pings[from] = ping{e.Data.Str("jid"), at}
		}
	}
}

// noteAnswer ends the wait on a master that hears a return or a start, and on any other that published the same job.
func (m *minion) noteAnswer(from int, e source.Event) {
	jid, _, returned := e.Return()
	if returned {
		m.answered = jid
	}
	for i, p := range m.pings {
		if !p.at.IsZero() && (i == from && (returned || e.IsStart()) || p.jid == jid) {
			m.pings = slices.Clone(m.pings)
			m.pings[i] = ping{}
		}
	}
}

// markSilence changes the cells of masters whose ping went unanswered. That is no fault
// where the minion has another master and may only keep this one in reserve.
func (s *Snapshot) markSilence(m *Minion) {
	silent := func(column int) bool {
		p, master := element(m.record.pings, column), &s.Masters[column]
		_, interrupted := master.gapAfter(p.at)
		return !p.at.IsZero() && s.Now.Sub(p.at) >= PingPatience && !interrupted && !master.Filtered
	}
	elsewhere := false
	for column, cell := range m.Cells {
		elsewhere = elsewhere || cell.Holds() && !silent(column)
	}
	for column, cell := range m.Cells {
		switch since := element(m.record.pings, column).at; {
		case !silent(column):
		case cell.State == StateSeen || cell.State == event.LinkUp || cell.State == StateUnknown && !elsewhere:
			m.Cells[column] = Cell{State: StateSilent, Reason: ReasonNoPong, Since: since, Certainty: Inferred}
		case cell.State == StateUnknown:
			m.Cells[column] = Cell{State: StateUnknown, Reason: ReasonMaybeStandby, Since: since}
		}
	}
}

// silentSince is when a deaf minion let the last of its masters' pings go unanswered, or zero.
func (m *Minion) silentSince() (since time.Time) {
	for _, cell := range m.Cells {
		if m.Condition == Deaf && cell.State == StateSilent {
			since = later(since, cell.Since)
		}
	}
	return since
}
