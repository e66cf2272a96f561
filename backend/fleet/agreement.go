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
	if key.State != "" {
		held := element(m.record.prints, column)
		key.Fingerprint, key.Denied = held.own, held.denied
	}
	return key
}

type fingerprints struct{ own, denied string }

func (f *Fleet) applyFingerprints(from int, files source.Fingerprints) {
	for _, m := range f.byID {
		var held fingerprints
		for i, file := range files[m.id] {
			if i == 0 {
				held.own = file.Sum
			} else if file.State == source.KeyDenied {
				held.denied = file.Sum
			}
		}
		if held != element(m.prints, from) {
			f.change(m.id).prints = grown(slices.Clone(m.prints), from)
			m.prints[from] = held
		}
	}
}

// MissedPing is the latest ping through this master alone, if the minion did not answer it and has not been up there since.
func (s *Snapshot) MissedPing(m *Minion, column int) *Job {
	job, cell := s.rollCalls[column], &m.Cells[column]
	if job == nil || job.done+job.failed == job.Size() || cell.Holds() && !cell.Since.Before(job.Time) {
		return nil
	}
	if i, found := job.find(m.ID); found && job.parts[i].answer == nil {
		if state, evidence, _ := job.parts[i].judge(job, s.firstGap(job), s.Now); state == JobNoAnswer || evidence == ByDenial {
			return job
		}
	}
	return nil
}

// compared is the last comparison, which an idle console need not make again.
type compared struct {
	first     *Minion // of its snapshot's rows, which are shared until one changes
	rollCalls []*Job
	settled   bool // time alone changes none of those
	agreement Agreement
	disputes  map[string]Dispute
}

func (f *Fleet) compareMasters(s *Snapshot) {
	s.rollCalls = s.latestRollCalls()
	if len(s.Minions) == 0 {
		return
	}
	if last := f.compared; last.settled && last.first == &s.Minions[0] && slices.Equal(last.rollCalls, s.rollCalls) {
		s.Agreement, s.disputes = last.agreement, last.disputes
		return
	}
	s.findDisputes()
	settled := !slices.ContainsFunc(s.rollCalls, func(job *Job) bool {
		return job != nil && job.done+job.failed < job.Size() && s.Now.Sub(job.Time) <= jobPatience+busyExpiry
	})
	f.compared = compared{&s.Minions[0], s.rollCalls, settled, s.Agreement, s.disputes}
}

func (s *Snapshot) latestRollCalls() []*Job {
	calls := make([]*Job, len(s.Masters))
	for _, job := range slices.Backward(s.Jobs) {
		if job.Fun == "test.ping" && job.Published && len(job.Columns) == 1 {
			// A ping of a few minions does not replace a recent one of many.
			if last := calls[job.Columns[0]]; last == nil || job.Size() >= last.Size() || job.Time.Sub(last.Time) > rollCallLife {
				calls[job.Columns[0]] = job
			}
		}
	}
	return calls
}

func (s *Snapshot) findDisputes() {
	s.disputes = map[string]Dispute{}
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
		switch {
		case cell.State == event.LinkStandby || cell.State == StateLeft:
		case cell.Faulty() || s.MissedPing(m, column) != nil:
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
