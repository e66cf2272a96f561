package fleet

import (
	"slices"
	"time"

	"brine/backend/source"
	"brine/internal/event"
)

// States that only the console concludes, beside those that minions report.
const (
	StateNone    event.LinkState = ""        // the minion has nothing to do with this master
	StateUnknown event.LinkState = "unknown" // nothing current is known
	StateSeen    event.LinkState = "seen"    // it was heard here, and nothing says that it has left
	StateLeft    event.LinkState = "left"    // it seems to have moved to another master
	StateGone    event.LinkState = "gone"    // the master no longer sees it
	StateSilent  event.LinkState = "silent"  // it did not answer this master's ping
)

// Reasons that only the console gives.
const (
	ReasonNotConfigured event.Reason = "not-configured"
	ReasonNoKey         event.Reason = "no-key"
	ReasonNotHeard      event.Reason = "not-heard"
	ReasonExpired       event.Reason = "report-expired"
	ReasonSourceGap     event.Reason = "source-gap"
	ReasonOutOfTouch    event.Reason = "out-of-touch"
	ReasonPresence      event.Reason = "presence"
	ReasonPresenceGuess event.Reason = "presence-guess"
	ReasonTraffic       event.Reason = "bus-traffic"
	ReasonMoved         event.Reason = "moved"
	ReasonNoPong        event.Reason = "ping-unanswered"
	ReasonMaybeStandby  event.Reason = "deaf-or-standby"
)

// Cell is how one minion stands with one master.
type Cell struct {
	State     event.LinkState
	Reason    event.Reason
	Since     time.Time // zero where it is not known
	Certainty Certainty
	Link      *event.Link // as last reported, even if that no longer holds
}

// Holds reports whether the minion takes jobs from this master, as far as is known.
func (c Cell) Holds() bool { return c.State == event.LinkUp || c.State == StateSeen }

// Faulty reports whether the link is wanted and does not work.
func (c Cell) Faulty() bool {
	switch c.State {
	case event.LinkDown, event.LinkPending, event.LinkRejected, event.LinkUntrusted, StateGone, StateSilent:
		return true
	}
	return false
}

func (s *Snapshot) fillCells(m *Minion) {
	r := m.record.run
	if r == nil {
		for column := range m.Cells {
			m.Cells[column] = s.inferredCell(m.record, column)
		}
		s.markSilence(m)
		return
	}
	for column := range m.Cells {
		m.Cells[column] = Cell{Reason: ReasonNotConfigured, Certainty: Reported}
	}
	lapse, why := s.lapse(r)
	for i, column := range m.columns {
		if column < 0 || m.Cells[column].Holds() {
			continue // of two names for one master, the one that works counts
		}
		link := &r.report.Links[i]
		cell := Cell{State: link.State, Reason: link.Reason, Since: r.local(link.Since), Certainty: Reported, Link: link}
		switch absent := element(r.carriers, column).absent; {
		case link.State == event.LinkUp && absent.After(r.arrived), link.State == event.LinkUp && why != "" && !absent.IsZero():
			cell.State, cell.Reason, cell.Since = StateGone, ReasonPresence, absent
		case why != "":
			cell = s.keyCell(m.record, column, Cell{State: StateUnknown, Reason: why, Since: lapse, Link: link})
		}
		m.Cells[column] = cell
	}
}

// lapse says since when, and why, a run's latest report no longer holds. It
// holds while it is fresh and there is a master through which a change would be heard.
func (s *Snapshot) lapse(r *run) (time.Time, event.Reason) {
	if r.stopped {
		return time.Time{}, ""
	}
	expiry := r.arrived.Add(r.report.TTL)
	var last time.Time
	var why event.Reason
	for from, c := range r.carriers {
		state := r.link(c.master).State
		if c.heard.IsZero() || state != event.LinkUp && !c.heard.Equal(r.arrived) {
			continue
		}
		broken, reason := c.absent, ReasonOutOfTouch
		if gap, found := s.Masters[from].gapAfter(c.heard); found && (broken.IsZero() || gap.From.Before(broken)) {
			broken, reason = gap.From, ReasonSourceGap
		}
		if broken.IsZero() {
			why = ""
			break
		}
		if broken.After(last) {
			last, why = broken, reason
		}
	}
	if s.Now.After(expiry) && (why == "" || expiry.Before(last)) {
		return expiry, ReasonExpired
	}
	return later(last, r.arrived), why
}

// inferredCell is for a minion that sends no link reports.
func (s *Snapshot) inferredCell(m *minion, column int) Cell {
	master := &s.Masters[column]
	if master.Minion != "" {
		return Cell{Reason: ReasonNotConfigured, Certainty: Reported}
	}
	stay := m.lastStay(column)
	if stay == nil {
		if master.keysKnown && element(m.keys, column) == "" {
			return Cell{Reason: ReasonNoKey, Certainty: Reported}
		}
		return s.keyCell(m, column, Cell{State: StateUnknown, Reason: ReasonNotHeard})
	}
	cell := Cell{State: StateSeen, Reason: ReasonTraffic, Since: stay.heard, Certainty: Inferred}
	switch gap, interrupted := master.gapAfter(stay.heard); {
	case interrupted:
		cell = Cell{State: StateUnknown, Reason: ReasonSourceGap, Since: gap.From}
	case stay.left(s.Now) && !master.Filtered:
		cell.State, cell.Reason, cell.Since = StateLeft, ReasonMoved, stay.moved
	case !stay.ended.IsZero() && stay.vouched:
		cell = Cell{State: StateGone, Reason: ReasonPresence, Since: stay.ended, Certainty: Reported}
	case !stay.ended.IsZero():
		cell.State, cell.Reason, cell.Since = StateGone, ReasonPresenceGuess, stay.ended
	case stay.vouched:
		cell = Cell{State: event.LinkUp, Reason: ReasonPresence, Since: stay.began, Certainty: Reported}
	case stay.latest == byGuess:
		cell.Reason = ReasonPresenceGuess
	}
	if master.keysKnown && element(m.keys, column) == "" && cell.State != event.LinkUp {
		return Cell{Reason: ReasonNoKey, Certainty: Reported}
	}
	return s.keyCell(m, column, cell)
}

// keyCell is the cell for a key that the master has not accepted, or else otherwise.
func (s *Snapshot) keyCell(m *minion, column int, otherwise Cell) Cell {
	switch element(m.keys, column) {
	case source.KeyPending:
		return Cell{State: event.LinkPending, Reason: event.ReasonKeyPending, Certainty: Reported}
	case source.KeyRejected:
		return Cell{State: event.LinkRejected, Reason: event.ReasonKeyRejected, Certainty: Reported}
	case source.KeyDenied:
		return Cell{State: event.LinkRejected, Reason: event.ReasonKeyDenied, Certainty: Reported}
	}
	return otherwise
}

func conditionOf(cells []Cell) Condition {
	is := func(state event.LinkState) bool {
		return slices.ContainsFunc(cells, func(c Cell) bool { return c.State == state })
	}
	holds, faulty := slices.ContainsFunc(cells, Cell.Holds), slices.ContainsFunc(cells, Cell.Faulty)
	switch {
	case is(event.LinkStopped):
		return Stopped
	case holds && faulty:
		return Degraded
	case holds:
		return Connected
	case is(StateGone):
		return Gone
	case is(StateUnknown):
		return Unheard
	case faulty:
		return Deaf
	case is(event.LinkConnecting) || is(event.LinkProbing):
		return Starting
	}
	return Unheard
}
