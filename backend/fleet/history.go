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
	moments []Moment
	outages []outage
}

// history is worked out in the fold, so that no frame has to go through every minion's story.
type history struct {
	episodes  []Episode
	incidents []Incident
}

// Episode is a moment, and all the minions that it happened to. Deaf is the longest of theirs.
type Episode struct {
	*Moment
	Last    time.Time
	Deaf    time.Duration
	Minions []string // empty where it is the moment alone
}

// Episodes is the story of the whole fleet and its masters with like moments told once, oldest first.
func (s *Snapshot) Episodes() []Episode { return s.history.episodes }

func (s *Snapshot) gatherHistory() *history {
	own := s.masterMoments()
	moments, outages := appendPointers(nil, own), []*outage(nil)
	for i := range s.Minions {
		moments, outages = appendPointers(moments, s.Minions[i].past.moments), appendPointers(outages, s.Minions[i].past.outages)
	}
	sortByTime(moments, func(m *Moment) time.Time { return m.Time })
	return &history{episodesOf(moments), s.incidentsOf(outages)}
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

func episodesOf(moments []*Moment) (episodes []Episode) {
	const lookBack = 10
next:
	for _, m := range moments {
		for i := len(episodes) - 1; i >= max(0, len(episodes)-lookBack); i-- {
			if e := &episodes[i]; e.admits(m) {
				if e.Minions == nil {
					e.Minions = []string{e.Minion}
				}
				e.Last, e.Deaf, e.Minions = m.Time, max(e.Deaf, m.Deaf), append(e.Minions, m.Minion)
				continue next
			}
		}
		episodes = append(episodes, Episode{Moment: m, Last: m.Time, Deaf: m.Deaf})
	}
	return episodes
}

func (e *Episode) admits(m *Moment) bool {
	const checked = 12 // enough to notice one minion flapping
	if m.Certainty != Reported && !m.Earliest.IsZero() {
		return false // an inference keeps its own evidence and time range
	}
	return e.Kind == m.Kind && e.Master == m.Master && e.From == m.From && e.Reason == m.Reason && e.Certainty == m.Certainty &&
		m.Time.Sub(e.Last) <= togetherWithin && m.Minion != "" && m.Minion != e.Minion &&
		!slices.Contains(e.Minions[:min(len(e.Minions), checked)], m.Minion)
}
