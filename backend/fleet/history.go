package fleet

import (
	"cmp"
	"slices"
	"time"
)

// The same thing happening to several minions, each this soon after the last, is one episode.
const togetherWithin = 3 * time.Second

// past is what one minion adds to the fleet's history.
type past struct {
	moments []pastMoment
	outages []outage
}

type pastMoment struct {
	packedMoment
	minion string
}

func (m *pastMoment) time() time.Time { return m.at.time() }

func appendPacked(packed []pastMoment, moments []Moment) []pastMoment {
	for i := range moments {
		packed = append(packed, pastMoment{moments[i].pack(), moments[i].Minion})
	}
	return packed
}

// history is worked out in the fold, so that no frame has to go through every minion's story.
type history struct {
	episodes  []Episode
	incidents []Incident
}

// Episode is a moment, and all the minions that it happened to.
type Episode struct {
	Minions []string // empty where it is the moment alone

	first *pastMoment
	last  instant
	deaf  time.Duration
}

// Moment is the first of the episode's moments, with the longest Deaf of them all.
func (e *Episode) Moment() Moment {
	moment := e.first.unpack(e.first.minion)
	moment.Deaf = e.deaf
	return moment
}

// Span is the times of its first and last moments.
func (e *Episode) Span() (first, last time.Time) { return e.first.time(), e.last.time() }

// Kind is that of all its moments.
func (e *Episode) Kind() Kind { return e.first.what.Value().kind }

// Master is that of all its moments.
func (e *Episode) Master() string { return e.first.what.Value().master }

// Concerns reports whether the master is the episode's Master or From.
func (e *Episode) Concerns(master string) bool {
	what := e.first.what.Value()
	return what.master == master || what.from == master
}

// Episodes is the story of the whole fleet and its masters with like moments told once, oldest first.
func (s *Snapshot) Episodes() []Episode { return s.history.episodes }

func (s *Snapshot) gatherHistory() *history {
	moments, outages := s.pastMoments(), []*outage(nil)
	for i := range s.Minions {
		outages = appendPointers(outages, s.Minions[i].past.outages)
	}
	sortByTime(moments, (*pastMoment).time)
	return &history{episodesOf(moments), s.incidentsOf(outages)}
}

// pastMoments are the masters' moments, then each minion's.
func (s *Snapshot) pastMoments() []*pastMoment {
	own := appendPacked(nil, s.masterMoments())
	count := len(own)
	for i := range s.Minions {
		count += len(s.Minions[i].past.moments)
	}
	moments := appendPointers(make([]*pastMoment, 0, count), own)
	for i := range s.Minions {
		moments = appendPointers(moments, s.Minions[i].past.moments)
	}
	return moments
}

func appendPointers[T any](pointers []*T, items []T) []*T {
	for i := range items {
		pointers = append(pointers, &items[i])
	}
	return pointers
}

// sortByTime is stable. It sorts small keys, since the items are many.
func sortByTime[T any](items []*T, at func(*T) time.Time) {
	type key struct {
		time  int64
		index int
		item  *T
	}
	keys := make([]key, len(items))
	for i, item := range items {
		keys[i] = key{at(item).UnixMicro(), i, item}
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Or(cmp.Compare(a.time, b.time), a.index-b.index) })
	for i := range keys {
		items[i] = keys[i].item
	}
}

func episodesOf(moments []*pastMoment) (episodes []Episode) {
	const lookBack = 10
next:
	for _, m := range moments {
		for i := len(episodes) - 1; i >= max(0, len(episodes)-lookBack); i-- {
			if e := &episodes[i]; e.admits(m) {
				if e.Minions == nil {
					e.Minions = []string{e.first.minion}
				}
				e.last, e.deaf, e.Minions = m.at, max(e.deaf, m.deaf), append(e.Minions, m.minion)
				continue next
			}
		}
		episodes = append(episodes, Episode{first: m, last: m.at, deaf: m.deaf})
	}
	return episodes
}

func (e *Episode) admits(m *pastMoment) bool {
	const checked = 12 // enough to notice one minion flapping
	if e.first.what != m.what {
		return false
	}
	if m.what.Value().certainty != Reported && !m.earliest.time().IsZero() {
		return false // an inference keeps its own evidence and time range
	}
	return m.time().Sub(e.last.time()) <= togetherWithin && m.minion != "" && m.minion != e.first.minion &&
		!slices.Contains(e.Minions[:min(len(e.Minions), checked)], m.minion)
}
