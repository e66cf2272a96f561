package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Rates are taken over this long, or over as much of it as the scrollback holds.
const rateWindow = time.Minute

// Recent is the latest events, without link reports.
type Recent struct {
	Over    time.Duration
	entries []*Entry
	count   int
}

// Loud is a tag or a minion, and its share of the recent events.
type Loud struct {
	Name              string
	Count, Duplicates int
}

// Recent returns the events of the last minute.
func (s *Snapshot) Recent() Recent {
	r, first, since := Recent{Over: rateWindow}, len(s.Events), s.Now.Add(-rateWindow)
	for ; first > 0 && s.Events[first-1].Time.After(since); first-- {
		if s.Events[first-1].Note == "" {
			r.count++
		}
	}
	r.entries = s.Events[first:]
	if first == 0 && len(s.Events) > 0 && uint64(len(s.Events)) < s.Totals.Rows-s.Totals.Reports {
		r.Over = max(time.Millisecond, s.Now.Sub(s.Events[0].Time))
	}
	return r
}

// Count is how many events there were.
func (r Recent) Count() int { return r.count }

// Noisiest ranks the tags, with * for job ids and for the sender, and the minions.
func (r Recent) Noisiest() (tags, minions []Loud) {
	return r.rank(tagPattern), r.rank(func(e *Entry) string { return e.Minion })
}

func (r Recent) rank(nameOf func(*Entry) string) (ranked []Loud) {
	places := map[string]int{}
	for _, e := range r.entries {
		name := nameOf(e)
		if name == "" {
			continue
		}
		i, known := places[name]
		if !known {
			i, places[name], ranked = len(ranked), len(ranked), append(ranked, Loud{Name: name})
		}
		if ranked[i].Count++; e.Verdict.Class.IsDuplicate() {
			ranked[i].Duplicates++
		}
	}
	slices.SortFunc(ranked, func(a, b Loud) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Name, b.Name)) })
	return ranked
}

func tagPattern(e *Entry) string {
	const jidLength = 20
	parts := strings.Split(e.Tag, "/")
	for i, part := range parts {
		if part != "" && part == e.Minion || len(part) >= jidLength && strings.Trim(part, "0123456789_") == "" {
			parts[i] = "*"
		}
	}
	return strings.Join(parts, "/")
}
