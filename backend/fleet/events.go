package fleet

import (
	"time"

	"brine/backend/source"
	"brine/internal/event"
)

// Scrollback. Link reports have their own, so that they cannot push real events out.
const (
	maxEvents      = 5000
	maxEventBytes  = 24 << 20
	maxReports     = 1000
	maxReportBytes = 8 << 20
)

// Entry is one row of the event stream: an event, or the start or end of a gap.
type Entry struct {
	source.Event
	Verdict Verdict
	Row     uint64 // rises by one with each entry
	Time    time.Time
	Source  string
	Minion  string
	Note    string // set in place of an event, for a gap or its end
	Gap     bool
}

// Totals count since the console started, not only what is in the scrollback.
type Totals struct {
	Rows, Events, Reports, Duplicates, ReactorErrors, Overloads uint64
}

type eventLog struct {
	events, reports scrollback
	totals          Totals
	minions         int // in the fleet
}

type scrollback struct {
	entries []*Entry
	weight  int
	fallen  int // the weight of those that fell off but are still in the array
}

func (s *scrollback) add(entry *Entry, maxCount, maxWeight int) {
	s.entries, s.weight = append(s.entries, entry), s.weight+entry.Weight
	for len(s.entries) > maxCount || s.weight > maxWeight && len(s.entries) > 1 {
		s.weight, s.fallen = s.weight-s.entries[0].Weight, s.fallen+s.entries[0].Weight
		s.entries = s.entries[1:]
	}
	// Snapshots share the array, so what fell off is let go by moving to a new one.
	if s.fallen > maxWeight/4 {
		s.entries, s.fallen = append([]*Entry(nil), s.entries...), 0
	}
}

func (l *eventLog) add(o source.Observation, e source.Event, verdict Verdict) {
	l.totals.Rows++
	l.totals.Events++
	entry := &Entry{Event: e, Verdict: verdict, Row: l.totals.Rows, Time: o.Time, Source: o.Source, Minion: e.Minion()}
	if e.IsLinkReport() {
		l.totals.Reports++
		l.reports.add(entry, maxReports, Budget(maxReportBytes, l.minions))
		return
	}
	if verdict.Class.IsDuplicate() {
		l.totals.Duplicates++
	}
	if e.Tag == source.ReactorErrorTag {
		l.totals.ReactorErrors++
	}
	if e.Tag == event.OverloadTag && e.ByMaster() {
		l.totals.Overloads++
	}
	l.events.add(entry, maxEvents, Budget(maxEventBytes, l.minions))
}

func (l *eventLog) note(o source.Observation, text string) {
	l.totals.Rows++
	_, gap := o.Fact.(source.Gap)
	l.events.add(&Entry{Row: l.totals.Rows, Time: o.Time, Source: o.Source, Note: text, Gap: gap}, maxEvents, Budget(maxEventBytes, l.minions))
}
