package fleet

import (
	"context"
	"slices"
	"time"

	"brine/backend/source"
)

// Archive is a source, as far as searching it goes.
type Archive interface {
	Names() []string
	Stored(context.Context, source.Query) ([]source.Observation, error)
}

// Recalled is the answer to a search.
type Recalled struct {
	Entries []*Entry // oldest first, classed among themselves
	Lacks   []error  // why only the scrollback was searched, for each source where that is so
	More    bool     // older ones match too
}

// Recall searches what the sources have stored, and the scrollback for the others.
// Gaps are kept: they may hide the very events that are looked for.
func (s *Snapshot) Recall(ctx context.Context, archives []Archive, q source.Query) (r Recalled) {
	var found []source.Observation
	var searched []string
	for _, archive := range archives {
		stored, err := archive.Stored(ctx, q)
		if err != nil {
			r.Lacks = append(r.Lacks, err)
			continue
		}
		found, searched, r.More = append(found, s.attribute(stored)...), append(searched, s.withMembers(archive.Names())...), r.More || len(stored) == source.MaxFound
	}
	for _, e := range slices.Concat(s.Events, s.Reports) {
		if e.Time.Before(q.Since) || !q.Before.IsZero() && !e.Time.Before(q.Before) {
			continue
		}
		fact := e.Event
		if fact.Class = string(e.Verdict.Class); e.Gap {
			found = append(found, source.Observation{Source: e.Source, Time: e.Time, Fact: source.Gap{Reason: e.Note}})
		} else if e.Note == "" && !slices.Contains(searched, e.Source) && q.Picks(fact) {
			found = append(found, source.Observation{Source: e.Source, Time: e.Time, Fact: fact})
		}
	}
	slices.SortStableFunc(found, func(a, b source.Observation) int { return a.Time.Compare(b.Time) })
	if over := len(found) - source.MaxFound; over > 0 {
		found, r.More = found[over:], true
	}
	classifier := NewClassifier()
	for i, o := range found {
		entry := &Entry{Row: uint64(i + 1), Time: o.Time, Source: o.Source}
		switch fact := o.Fact.(type) {
		case source.Event:
			entry.Event, entry.Minion, entry.Verdict = fact, fact.Minion(), classifier.Classify(o.Source, o.Time, fact)
		case source.Gap:
			entry.Gap, entry.Note = true, fact.Reason
		}
		r.Entries = append(r.Entries, entry)
	}
	return r
}

// MomentMargin is how much is shown on each side of an incident's moment.
const MomentMargin = 10 * time.Second

// Around is the query for the events of an incident's moment.
func (i *Incident) Around() source.Query {
	const longest = 2 * time.Minute
	return source.Query{Since: i.Start.Add(-MomentMargin), Before: i.Start.Add(min(i.End.Sub(i.Start), longest) + MomentMargin)}
}
