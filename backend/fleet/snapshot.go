package fleet

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"brine/internal/event"
)

// Snapshot is the fleet at one moment. Nothing in it changes afterwards.
type Snapshot struct {
	Now        time.Time
	Masters    []Master // the sources in the order given, then those that only reports name
	Minions    []Minion // by id
	Events     []*Entry // oldest first, without link reports
	Reports    []*Entry
	Jobs       []*Job // newest first
	Totals     Totals
	Agreement  Agreement
	Overflowed bool // there are more than MaxMinions

	moments   func() []Moment
	history   *history
	disputes  map[string]Dispute
	rollCalls []*Job // by column
}

// Minion is one row of the fleet.
type Minion struct {
	ID          string
	Cells       []Cell // one for each master
	Condition   Condition
	Report      *event.LinkReport // the latest, if it sends them
	Heard       time.Time         // when that arrived
	Skew        time.Duration     // how far its clock is behind ours, where that is marked
	Generations []Generation      // oldest first, from all masters
	Pillar      PillarState

	record  *minion
	columns []int // for each of the report's links; -1 for one that has none
	past    *past
}

// Condition sums up a minion's links.
type Condition uint8

// The conditions, the most pressing first.
const (
	Deaf     Condition = iota // it holds no master
	Gone                      // its masters saw it go, and it has said nothing
	Degraded                  // it holds one master, but not all that it should
	Unheard                   // nothing current is known
	Starting
	Stopped
	Connected
)

func (c Condition) String() string {
	return [...]string{"deaf", "gone", "degraded", "unknown", "starting", "stopped", "ok"}[c]
}

// Snapshot returns the fleet as it stands at now.
func (f *Fleet) Snapshot(now time.Time) *Snapshot {
	s := &Snapshot{
		Now: now, Totals: f.events.totals, Overflowed: f.overflowed,
		Events: slices.Clip(f.events.events.entries), Reports: slices.Clip(f.events.reports.entries),
	}
	s.Jobs = f.jobs.snapshot()
	for _, master := range f.sources {
		s.Masters = append(s.Masters, *master)
	}
	if f.unsorted {
		slices.SortFunc(f.byID, func(a, b *minion) int { return cmp.Compare(a.id, b.id) })
		f.unsorted, f.rows.minions = false, nil
	}
	f.fillRows(s)
	f.compareMasters(s)
	s.moments = sync.OnceValue(s.gatherMoments)
	return s
}

// place finds each link's column, and adds one for a master that is no source.
func (f *Fleet) place(s *Snapshot, r *run) []int {
	columns := make([]int, len(r.report.Links))
	for i, link := range r.report.Links {
		column := slices.IndexFunc(r.carriers, func(c carrier) bool { return c.master == link.Master })
		if known, ok := f.names.find(link); ok && column < 0 {
			column = known
		}
		if column < 0 {
			column = slices.IndexFunc(s.Masters, func(m Master) bool { return !m.Watched && m.Name == link.Master })
		}
		if column < 0 && len(s.Masters) < len(f.sources)+maxMasters {
			column, s.Masters = len(s.Masters), append(s.Masters, Master{Name: link.Master})
		}
		columns[i] = column
	}
	return columns
}

// Minion finds a minion by id.
func (s *Snapshot) Minion(id string) *Minion {
	if i, found := slices.BinarySearchFunc(s.Minions, id, func(m Minion, id string) int { return cmp.Compare(m.ID, id) }); found {
		return &s.Minions[i]
	}
	return nil
}

// Column is the index in Masters of the master that the minion calls by this name, or -1.
func (m *Minion) Column(configured string) int {
	for i, column := range m.columns {
		if m.Report.Links[i].Master == configured {
			return column
		}
	}
	return -1
}

// MasterName is the console's name for the master that the minion calls by this name.
func (s *Snapshot) MasterName(m *Minion, configured string) string {
	if column := m.Column(configured); column >= 0 {
		return s.Masters[column].Name
	}
	return configured
}
