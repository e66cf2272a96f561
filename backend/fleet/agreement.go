package fleet

import (
	"cmp"
	"slices"
	"time"

	"brine/backend/source"
	"brine/internal/event"
)

const rollCallLife = 5 * time.Minute

// Key is what one master holds for one minion id.
type Key struct {
	Known       bool // otherwise the source cannot see the keys, and no event has told
	State       source.KeyState
	Fingerprint string // empty if it is not known
	Denied      string // that of a second key that claimed the id
}

// Dispute is a set of things on which masters disagree about a minion.
type Dispute uint8

// The disputes. What is unknown on a master is never one.
const (
	OnFingerprint Dispute = 1 << iota // they hold different keys for it
	OnKeyState                        // it is accepted on one and not on another
	OnPillar
	OnPresence // it is up on one, and failing or silent on another that has accepted it
)

// Agreement counts minions.
type Agreement struct {
	Keys, Pillar, Presence int // on which masters disagree
	Disputed               int // on any of those
	Pending                int // whose key waits on some master
	// For how many minions two masters could be compared at all.
	KeysCompared, PillarCompared, PresenceCompared int
}

// KeysKnown reports whether the source lists the master's keys.
func (m *Master) KeysKnown() bool { return m.keysKnown }

// Key is the minion's key on a master.
func (s *Snapshot) Key(m *Minion, column int) Key {
	master := &s.Masters[column]
	key := Key{State: element(m.record.keys, column)}
	key.Known = master.keysKnown || key.State != ""
	for i, file := range master.fingerprints[m.ID] {
		switch {
		case i == 0 && key.State != "":
			key.Fingerprint = file.Sum
		case file.State == source.KeyDenied:
			key.Denied = file.Sum
		}
	}
	return key
}

// RollCall is how the minion fared in the latest ping that went through this master alone, if nothing since says otherwise.
func (s *Snapshot) RollCall(m *Minion, column int) (Outcome, bool) {
	job := s.rollCalls[column]
	if job == nil {
		return Outcome{}, false
	}
	o, found := s.Outcome(job, m.ID)
	cell := m.Cells[column]
	return o, found && (o.Returned() || !cell.Holds() || cell.Since.Before(job.Time))
}

func (s *Snapshot) compareMasters() {
	s.rollCalls, s.disputes = make([]*Job, len(s.Masters)), map[string]Dispute{}
	for _, job := range slices.Backward(s.Jobs) {
		if job.Fun == "test.ping" && job.Published && len(job.Columns) == 1 {
			// A ping of a few minions does not replace a recent one of many.
			if last := s.rollCalls[job.Columns[0]]; last == nil || job.Size() >= last.Size() || job.Time.Sub(last.Time) > rollCallLife {
				s.rollCalls[job.Columns[0]] = job
			}
		}
	}
	a := &s.Agreement
	for i := range s.Minions {
		m := &s.Minions[i]
		if slices.Contains(m.record.keys, source.KeyPending) {
			a.Pending++
		}
		if len(s.Masters) < 2 {
			continue
		}
		if disputes := s.compareKeys(m).count(&a.Keys, &a.KeysCompared) | comparePillar(m).count(&a.Pillar, &a.PillarCompared) |
			s.comparePresence(m).count(&a.Presence, &a.PresenceCompared); disputes != 0 {
			s.disputes[m.ID] = disputes
		}
	}
	a.Disputed = len(s.disputes)
}

// Disputes is what the masters disagree on about the minion.
func (s *Snapshot) Disputes(m *Minion) Dispute { return s.disputes[m.ID] }

// comparison is what some masters said about one thing.
type comparison struct {
	masters int
	dispute Dispute
}

func (c comparison) count(disputed, compared *int) Dispute {
	if c.masters > 1 {
		*compared++
	}
	if c.dispute != 0 {
		*disputed++
	}
	return c.dispute
}

func (s *Snapshot) compareKeys(m *Minion) (c comparison) {
	var state source.KeyState
	var fingerprint string
	for column := range s.Masters {
		key := s.Key(m, column)
		if !key.Known || key.State == "" && m.Cells[column].Reason == ReasonNotConfigured {
			continue
		}
		if c.masters++; c.masters > 1 && key.State != state {
			c.dispute |= OnKeyState
		}
		if fingerprint != "" && key.Fingerprint != "" && key.Fingerprint != fingerprint {
			c.dispute |= OnFingerprint
		}
		state, fingerprint = key.State, cmp.Or(fingerprint, key.Fingerprint)
	}
	return c
}

// comparePillar passes over a master that the minion does not use, which has only an old copy.
func comparePillar(m *Minion) (c comparison) {
	if len(m.Generations) < 2 {
		return c
	}
	newest := &m.Generations[len(m.Generations)-1]
	for column, cell := range m.Cells {
		inUse := cell.Holds() || cell.State == StateUnknown && (cell.Link == nil || cell.Link.State == event.LinkUp)
		if g, served := m.Latest(column, newest.Env); served && (inUse || column == newest.Column) && g.Masked == newest.Masked {
			if c.masters++; g.Digest != newest.Digest {
				c.dispute = OnPillar
			}
		}
	}
	return c
}

func (s *Snapshot) comparePresence(m *Minion) (c comparison) {
	up, down := false, false
	for column, cell := range m.Cells {
		if _, sourceDown := s.Masters[column].Down(); sourceDown || element(m.record.keys, column) != source.KeyAccepted {
			continue
		}
		call, called := s.RollCall(m, column)
		switch {
		case cell.State == event.LinkStandby || cell.State == StateLeft:
		case cell.Faulty() || called && (call.State == JobNoAnswer || call.State == JobNeverReceived && call.Evidence == ByDenial):
			down = true
		case cell.Holds():
			up = true
		default:
			continue
		}
		c.masters++
	}
	if up && down {
		c.dispute = OnPresence
	}
	return c
}
