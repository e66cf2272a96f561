package fleet

import (
	"time"

	"brine/internal/value"
)

// SilenceWindow is how long a master must be silent, after a stock minion has
// turned up on another, before a failover is inferred. A hot minion greets all
// its masters within this time.
const SilenceWindow = 10 * time.Second

// sign is how a minion that sends no link reports showed itself.
type sign string

const (
	byStart   sign = "a start event"
	bySignIn  sign = "a sign-in"
	byTraffic sign = "an event or return"
	byGuess   sign = "the master's presence check"
	byMaster  sign = "its connection opening"
)

func (s sign) joins() bool { return s == byStart || s == bySignIn || s == byMaster }

// stay is an unbroken time in which a minion that sends no link reports was with one master.
type stay struct {
	source       int
	began, heard time.Time
	joined       time.Time // its latest start or sign-in
	opening      sign
	latest       sign
	vouched      bool      // a brine master said that it is connected
	ended        time.Time // when the master said or guessed that it had gone
	movedTo      int
	moved        time.Time // when it turned up on movedTo, with nothing from it here since
	movedBy      sign
}

func (s *stay) left(now time.Time) bool {
	return !s.moved.IsZero() && now.Sub(s.moved) >= SilenceWindow
}

func (m *minion) lastStay(from int) *stay {
	for i := len(m.stays) - 1; i >= 0; i-- {
		if m.stays[i].source == from {
			return &m.stays[i]
		}
	}
	return nil
}

// sight takes in that a minion was heard on a master.
func (f *Fleet) sight(m *minion, from int, at time.Time, how sign) {
	if m.run != nil {
		return
	}
	s := m.lastStay(from)
	if s == nil || f.over(s, at, how) {
		if how.joins() {
			f.suspectMove(m, from, at, how)
		}
		m.stays = appendBounded(m.stays, stay{source: from, began: at, opening: how}, m.kept)
		s = &m.stays[len(m.stays)-1]
	}
	// Hearing it here takes back any move away: it holds both masters.
	s.heard, s.latest, s.moved, s.vouched = at, how, time.Time{}, s.vouched || how == byMaster
	if how.joins() {
		s.joined = at
	}
}

// over reports whether a sign of life begins a new stay.
func (f *Fleet) over(s *stay, at time.Time, how sign) bool {
	_, interrupted := f.sources[s.source].gapAfter(s.heard)
	return interrupted || !s.ended.IsZero() || s.left(at) && how.joins()
}

// suspectMove marks the master on which the minion was last heard as perhaps left.
func (f *Fleet) suspectMove(m *minion, to int, at time.Time, how sign) {
	var last *stay
	for from := range f.sources {
		if s := m.lastStay(from); from != to && s != nil && s.moved.IsZero() && (last == nil || s.heard.After(last.heard)) {
			last = s
		}
	}
	if last == nil || last.ended.IsZero() && (last.vouched && !f.interrupted(last) || at.Sub(last.joined) < SilenceWindow) {
		return
	}
	// One that held both masters at once is hot, and has only come back to this one.
	if before := m.lastStay(to); before != nil && before.moved.IsZero() && last.heard.After(before.began) && before.heard.Add(SilenceWindow).After(last.began) {
		return
	}
	last.moved, last.movedTo, last.movedBy = at, to, how
}

func (f *Fleet) interrupted(s *stay) bool {
	_, found := f.sources[s.source].gapAfter(s.heard)
	return found
}

// applyPresence takes in a brine master's word on a minion's connection.
func (f *Fleet) applyPresence(m *minion, from int, at time.Time, connected bool) {
	switch s := m.lastStay(from); {
	case m.run != nil:
		m.run.notePresence(from, at, connected)
	case connected:
		f.sight(m, from, at, byMaster)
	case s != nil && s.ended.IsZero() && !f.interrupted(s):
		s.ended, s.vouched = at, true
	default:
		m.stays = appendBounded(m.stays, stay{source: from, began: at, heard: at, ended: at, vouched: true}, m.kept)
	}
}

// applyGuess takes in a stock master's presence events, which only match addresses against grains.
func (f *Fleet) applyGuess(from int, at time.Time, ids value.Value, present bool) {
	for _, id := range value.Strings(ids) {
		m := f.change(id)
		if m == nil {
			continue
		}
		if present {
			f.sight(m, from, at, byGuess)
		} else if s := m.lastStay(from); s != nil && s.ended.IsZero() {
			s.ended = at
		}
	}
}
