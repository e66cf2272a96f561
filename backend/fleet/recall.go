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
	Search(context.Context, source.Query, source.Found) (source.Found, error)
}

// Recalled is the answer to a search.
type Recalled struct {
	Entries []*Entry // oldest first, classed among themselves
	Lacks   []error  // why only the scrollback was searched, for each source where that is so
	More    bool     // older ones match too
	// Paused is zero at the end. Otherwise, some events before it are yet to be searched.
	Paused   time.Time
	archives []archiveSearch
}

// archiveSearch is how far the search of one archive has come.
type archiveSearch struct {
	source.Found
	err error
}

// advance takes each archive's search to its next pause. It reports whether there is news.
func (r *Recalled) advance(ctx context.Context, archives []Archive, q source.Query) (news bool) {
	before := r.archives
	r.archives, r.Paused = make([]archiveSearch, len(archives)), time.Time{}
	copy(r.archives, before)
	for i, archive := range archives {
		a := &r.archives[i]
		if before != nil && a.Paused.IsZero() {
			continue
		}
		had := len(a.Events)
		a.Found, a.err = archive.Search(ctx, q, a.Found)
		if news = news || a.err != nil || len(a.Events) != had; a.Paused.After(r.Paused) {
			r.Paused = a.Paused
		}
	}
	return news || before == nil
}

// Recall searches what the sources have stored, and the scrollback for the others.
// Given its own paused answer, it goes on. Gaps are kept: they may hide the very events that are looked for.
func (s *Snapshot) Recall(ctx context.Context, archives []Archive, q source.Query, r Recalled) Recalled {
	if !r.advance(ctx, archives, q) {
		return r
	}
	r.Entries, r.Lacks = nil, nil
	var found []source.Observation
	var searched []string
	for i, stored := range r.archives {
		if stored.err != nil {
			r.Lacks = append(r.Lacks, stored.err)
			continue
		}
		found, searched = append(found, s.attribute(stored.Events)...), append(searched, s.withMembers(archives[i].Names())...)
		r.More = r.More || len(stored.Events) == source.MaxFound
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
		// Counted from the newest, a row keeps its number while older ones are found.
		entry := &Entry{Row: uint64(source.MaxFound - len(found) + i + 1), Time: o.Time, Source: o.Source}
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
