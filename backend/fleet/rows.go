package fleet

import (
	"slices"
	"time"
)

// rowCache lets a snapshot work out only the minions that changed since the one before.
type rowCache struct {
	at      time.Time
	masters []Master
	sources int
	names   int
	minions []Minion // nil once the list of minions has changed
	history *history
}

// alike reports whether no minion's row could tell the two apart.
func (m Master) alike(other Master) bool {
	return m.Name == other.Name && m.Filtered == other.Filtered && m.keysKnown == other.keysKnown && slices.Equal(m.Gaps, other.Gaps)
}

// fillRows gives a snapshot its minions and their history, and a column for each master that only reports name.
func (f *Fleet) fillRows(s *Snapshot) {
	cache := &f.rows
	all := s.Now.Before(cache.at) || cache.names != f.names.changes || !slices.EqualFunc(cache.masters[:cache.sources], s.Masters, Master.alike)
	if !all {
		s.Masters = append(s.Masters, cache.masters[cache.sources:]...)
	}
	var stale []*minion
	for _, m := range f.byID {
		if all || m.frozen == nil || !m.rowExpires.IsZero() && !s.Now.Before(m.rowExpires) {
			stale = append(stale, m)
		}
	}
	if s.Minions = cache.minions; len(stale) > 0 || len(s.Minions) != len(f.byID) || len(s.Masters) != len(cache.masters) {
		s.Minions = f.copyRows()
	}
	for _, m := range stale {
		f.beginRow(s, m)
	}
	if len(s.Masters) != len(cache.masters) {
		stale = f.byID
	}
	retold := all
	var told past
	for _, m := range stale {
		retold = s.finishRow(m, &told) || retold
	}
	if s.history = cache.history; retold || s.history == nil {
		s.history = s.gatherHistory()
	}
	*cache = rowCache{at: s.Now, masters: s.Masters, sources: len(f.sources), names: f.names.changes, minions: s.Minions, history: s.history}
}

// copyRows moves every row to a new list, in which it may be changed.
func (f *Fleet) copyRows() []Minion {
	rows := make([]Minion, len(f.byID))
	for i, m := range f.byID {
		if m.row != nil {
			rows[i] = *m.row
		}
		m.row = &rows[i]
	}
	return rows
}

func (f *Fleet) beginRow(s *Snapshot, m *minion) {
	*m.row = Minion{ID: m.id, Generations: m.generations, record: m.freeze(), past: m.row.past}
	if r := m.row.record.run; r != nil {
		m.row.Report, m.row.Heard, m.row.Skew, m.row.columns = &r.report, r.arrived, r.skew(), f.place(s, r)
	}
}

// finishRow needs every column to be known. It reports whether the minion's past reads differently now.
// told is room to work in.
func (s *Snapshot) finishRow(m *minion, told *past) (retold bool) {
	row := m.row
	row.Cells = make([]Cell, len(s.Masters))
	s.fillCells(row)
	row.Condition = conditionOf(row.Cells)
	row.Pillar = pillarStateOf(row)
	m.rowExpires = m.nextChange(s.Now)
	told.moments, told.outages = s.appendMoments(told.moments[:0], row), s.outages(told.outages, row)
	if row.past == nil {
		row.past = &past{}
	}
	if slices.Equal(told.moments, row.past.moments) && slices.Equal(told.outages, row.past.outages) {
		return false
	}
	row.past = &past{exact(told.moments), exact(told.outages)}
	return true
}

// nextChange is when a report next expires, or a silence has lasted long enough to mean something, or zero.
func (m *minion) nextChange(now time.Time) (next time.Time) {
	consider := func(t time.Time) {
		if !t.Before(now) && (next.IsZero() || t.Before(next)) {
			next = t
		}
	}
	if m.run != nil {
		consider(m.run.arrived.Add(m.run.report.TTL))
	}
	for i := range m.stays {
		consider(m.stays[i].moved.Add(SilenceWindow))
	}
	for _, p := range m.pings {
		consider(p.at.Add(PingPatience))
	}
	return next
}
