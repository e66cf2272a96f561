package fleet

import (
	"slices"
	"time"
)

// Fate is how an incident ended for one minion.
type Fate string

// The fates.
const (
	Moved    Fate = "moved"     // to another master
	Returned Fate = "returned"  // to the master that it lost
	Kept     Fate = "kept"      // another master all along, so it was never deaf
	Stranded Fate = "stranded"  // it is known to have had no master since
	NotHeard Fate = "not-heard" // since a gap in its master's events
)

// Affected is one minion's part in an incident.
type Affected struct {
	Minion    string
	Fate      Fate
	To        string        // the master that it moved or returned to
	At, Back  time.Time     // when it was affected, and when that ended; Back is zero if it has not
	Deaf      time.Duration // the longest that it can have been without a master, once it is back
	Certainty Certainty
}

// Open reports whether the minion has not been seen with a master since.
func (a Affected) Open() bool { return a.Fate == Stranded || a.Fate == NotHeard }

// outage is what incidents are folded from: one minion's part or, without a minion, a source's gap.
type outage struct {
	Affected
	kind   IncidentKind
	master string
}

func (o *outage) end(at time.Time, master string, deaf time.Duration) {
	o.Fate, o.Back, o.To, o.Deaf = Moved, at, master, deaf
	if o.master == master || o.master == "" {
		o.Fate = Returned
	}
}

func (s *Snapshot) outages(buffer []outage, m *Minion) []outage {
	outages := s.reportedOutages(buffer, m)
	for i := range m.record.stays {
		if o, found := s.stayOutage(m.record, &m.record.stays[i]); found {
			outages = append(outages, o)
		}
	}
	return outages
}

func (s *Snapshot) reportedOutages(buffer []outage, m *Minion) []outage {
	outages := buffer[:0]
	for st := range s.steps(m) {
		master := s.MasterName(m, st.Master)
		o := outage{Affected{Minion: m.ID, Fate: Stranded, At: st.Time, Certainty: Reported}, MasterLost, master}
		switch st.Kind {
		case Lost:
			if len(st.up) > 0 {
				o.Fate = Kept
			}
			outages = append(outages, o)
		case Vanished:
			o.kind = MinionsGone
			outages = append(outages, o)
		case Lapsed:
			if st.Reason != ReasonSourceGap {
				continue
			}
			for _, held := range m.record.run.up {
				o.master, o.Fate, o.Certainty = s.MasterName(m, held), NotHeard, Unknown
				outages = append(outages, o)
			}
		case Joined, Reconnected, FailedOver, FailedBack:
			endOutages(outages, st.Time, master, st.Deaf)
			if st.Kind == FailedBack {
				o.kind, o.Fate, o.To, o.Back, o.Deaf = Failback, Moved, master, st.Time, st.Deaf
				outages = append(outages, o)
			}
		}
	}
	return outages
}

func endOutages(outages []outage, at time.Time, master string, deaf time.Duration) {
	for i := range outages {
		switch o := &outages[i]; {
		case o.Open():
			o.end(at, master, max(deaf, at.Sub(o.At)))
		case o.Fate == Kept && o.master == master && o.Back.IsZero():
			o.Back = at
		}
	}
}

// stayOutage is how a stay of a minion that sends no link reports was cut short, if it was.
func (s *Snapshot) stayOutage(m *minion, st *stay) (outage, bool) {
	master := &s.Masters[st.source]
	o := outage{Affected{Minion: m.id, Fate: NotHeard, At: s.stayEnd(st)}, MasterLost, master.Name}
	gap, interrupted := master.gapAfter(st.heard)
	switch {
	case st.left(s.Now):
		o.At, o.Certainty = st.moved, s.move(m, st).Certainty
		if interrupted && gap.From.Before(st.moved) {
			o.At = gap.From
		}
		o.end(st.moved, s.Masters[st.movedTo].Name, st.moved.Sub(st.heard))
		return o, true
	case !st.ended.IsZero():
		o.kind, o.Fate, o.Certainty = MinionsGone, Stranded, st.certainty()
	case !interrupted:
		return o, false
	}
	if slices.ContainsFunc(m.stays, func(other stay) bool {
		return other.source != st.source && other.began.Before(o.At) && other.heard.After(o.At)
	}) {
		o.Fate, o.Certainty = Kept, Inferred
	} else if i := slices.IndexFunc(m.stays, func(next stay) bool { return next.began.After(o.At) }); i >= 0 {
		next := &m.stays[i]
		o.end(next.began, s.Masters[next.source].Name, next.began.Sub(st.heard))
	}
	return o, true
}
