// Package fleet folds observations into what the console knows: links,
// duplicates, pillar generations and each minion's story.
//
// The fold is deterministic. It does no I/O and reads no clock, so the same
// observations and the same moment always give the same snapshot. Every fact in
// a snapshot carries its Certainty.
package fleet

import (
	"slices"
	"strings"
	"time"

	"brine/backend/source"
	"brine/internal/event"
)

// Bounds on memory. Past each, the oldest is forgotten, except where noted.
const (
	MaxMinions = 50_000 // later ones are not tracked, and the snapshot says so
	maxMasters = 16     // that appear only in link reports, and links in one report; later ones are left out
	maxHistory = 64     // steps of one minion's story, and gaps of one source

	// A large fleet shares this many steps, so that memory does not grow with it.
	fleetHistory, minHistory = 60_000, 4
)

// Certainty is how the console came by a fact.
type Certainty uint8

// The certainties.
const (
	Unknown  Certainty = iota
	Inferred           // concluded from what was and was not seen on the buses
	Reported           // stated by a minion or a master
)

func (c Certainty) String() string { return [...]string{"unknown", "inferred", "reported"}[c] }

// Fleet is the state of the fold. It is not safe for concurrent use; its snapshots are.
type Fleet struct {
	sources    []*Master
	minions    map[string]*minion
	byID       []*minion // sorted, unless unsorted
	unsorted   bool
	overflowed bool
	names      names
	classifier *Classifier
	events     eventLog
	jobs       jobLog
	compared   compared
	pillars    pillarBudget
	latest     time.Time
	grains     grainPool
	rows       rowCache
}

// minion is the fold's record of one minion.
type minion struct {
	*facts
	frozen     *minion   // shares the facts with snapshots; thaw before any change
	row        *Minion   // in the last snapshot
	rowExpires time.Time // when time alone changes that; zero for never
}

// facts are all that was observed of one minion.
type facts struct {
	id          string
	keys        []source.KeyState // by source
	run         *run              // the latest that reported; nil for a stock minion
	steps       []packedStep
	stays       []stay
	generations []Generation
	pings       []ping     // by source; never changed in place
	answered    string     // the job that it last returned
	holdings    []*holding // by source, as a hot stock minion holds a pillar for each; never changed in place
	grains      grains
	kept        int // how many steps, and stays, it may have
	lastRun     *StateRun
	prints      []fingerprints // by source; replaced, never changed
}

// New returns a fleet of which nothing is known.
func New() *Fleet {
	return &Fleet{minions: map[string]*minion{}, names: names{index: map[string]int{}}, grains: newGrainPool(), classifier: NewClassifier()}
}

// Apply folds one observation in.
func (f *Fleet) Apply(o source.Observation) {
	index := f.sourceIndex(o.Source)
	master := f.sources[index]
	if _, described := o.Fact.(source.Description); !described && o.Time.After(f.latest) {
		f.latest = o.Time
	}
	f.events.minions, f.jobs.minions, f.pillars.minions = len(f.minions), len(f.minions), len(f.minions)
	switch fact := o.Fact.(type) {
	case source.Description:
		master.Description = fact
		f.names.describe(index, o.Source, fact.Addresses)
	case source.Connected:
		if away, was := master.connect(o.Time); was {
			f.events.note(o, "reconnected after "+away.Round(100*time.Millisecond).String())
		}
	case source.Gap:
		master.interrupt(o.Time, fact)
		f.events.note(o, fact.Reason)
	case source.Notice:
		master.Notice = fact.Text
	case source.Keys:
		f.applyKeys(index, fact)
	case source.Grains:
		f.applyGrains(fact.Masked())
	case source.Skew:
		master.Skew = fact
	case source.Fingerprints:
		f.applyFingerprints(index, fact)
	case source.Pillar:
		f.applyPillar(index, fact)
	case source.Event:
		master.hear(o.Time, fact)
		f.events.add(o, fact, f.classifier.Classify(o.Source, o.Time, fact))
		f.applyEvent(index, o.Time, fact)
		f.applyJobEvent(index, o.Time, fact)
		f.applyOrchestration(index, o.Time, fact)
	}
}

// Clock is the moment that a snapshot should show: now, or the end of the
// recordings where there is nothing else.
func (f *Fleet) Clock(now time.Time) time.Time {
	if f.latest.IsZero() || slices.ContainsFunc(f.sources, func(m *Master) bool { return !m.Recorded }) {
		return now
	}
	return f.latest
}

func (f *Fleet) sourceIndex(name string) int {
	index := slices.IndexFunc(f.sources, func(m *Master) bool { return m.Name == name })
	if index < 0 {
		index, f.sources = len(f.sources), append(f.sources, &Master{Name: name, Watched: true})
	}
	return index
}

// change returns the minion's record for changing, or nil if there is no room for it.
func (f *Fleet) change(id string) *minion {
	m := f.minions[id]
	if m == nil {
		if id == "" {
			return nil
		}
		if len(f.minions) >= MaxMinions {
			f.overflowed = true
			return nil
		}
		m = &minion{facts: &facts{id: id}}
		f.minions[id], f.byID, f.unsorted = m, append(f.byID, m), true
	}
	m.thaw()
	m.kept = min(maxHistory, max(minHistory, fleetHistory/len(f.minions)))
	return m
}

func (f *Fleet) applyEvent(from int, at time.Time, e source.Event) {
	if own := f.sources[from].Minion; own != "" && !e.IsLinkReport() {
		f.change(own) // its own bus shows nothing of what a master has heard
		return
	}
	if e.ByMaster() {
		f.applyMasterEvent(from, at, e)
		return
	}
	report, reported := event.LinkReport{}, false
	if e.IsLinkReport() {
		report, reported = event.ParseLinkReport(e.Event)
	}
	if !reported && !e.ByMinion() {
		f.notePing(from, at, e)
		return
	}
	if m := f.minions[e.Minion()]; m != nil && m.run != nil && !reported && !e.IsStart() && !e.Data.Has("fun") {
		return // it adds nothing to the minion's own reports, so its row can be kept
	}
	m := f.change(e.Minion())
	if m == nil {
		return
	}
	f.noteHolding(m, from, at, e)
	m.noteAnswer(from, e)
	switch {
	case reported:
		f.applyReport(m, from, at, report)
	case e.IsStart():
		if m.run != nil && !e.Data.Has(event.OriginKey) {
			m.endRun(at) // a stock minion has taken its place
		}
		f.sight(m, from, at, byStart)
	default:
		f.sight(m, from, at, byTraffic)
	}
}

func (f *Fleet) applyMasterEvent(from int, at time.Time, e source.Event) {
	switch {
	case e.Tag == source.StockPresentTag:
		f.applyGuess(from, at, e.Data.Get("present"), true)
	case e.Tag == source.StockChangeTag:
		f.applyGuess(from, at, e.Data.Get("new"), true)
		f.applyGuess(from, at, e.Data.Get("lost"), false)
	case e.Tag == source.AuthTag || e.Tag == source.KeyTag:
		f.applyKeyEvent(from, at, e)
	case strings.HasPrefix(e.Tag, source.PresencePrefix):
		if m := f.change(e.Minion()); m != nil {
			f.applyPresence(m, from, at, e.Data.Bool("connected"))
		}
	}
}

func (m *minion) freeze() *minion {
	if m.frozen == nil {
		m.frozen = &minion{facts: m.facts}
	}
	return m.frozen
}

// thaw copies what snapshots share and the fold changes in place.
func (m *minion) thaw() {
	if m.frozen != nil {
		own := *m.facts
		own.keys, own.stays, own.run = slices.Clone(m.keys), slices.Clone(m.stays), m.run.clone()
		m.facts, m.frozen = &own, nil
	}
}

// appendBounded never changes an element of items, which a snapshot may share.
func appendBounded[T any](items []T, item T, limit int) []T {
	return slices.Concat(items[max(0, len(items)-limit+1):], []T{item})
}

// element is items[i], or the zero value past the end.
func element[T any](items []T, i int) (item T) {
	if i < len(items) {
		item = items[i]
	}
	return item
}

// grown returns items, long enough to have an element i.
func grown[T any](items []T, i int) []T {
	if i < len(items) {
		return items
	}
	longer := make([]T, i+1)
	copy(longer, items)
	return longer
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
