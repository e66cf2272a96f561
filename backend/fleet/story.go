package fleet

import (
	"iter"
	"slices"
	"time"

	"brine/internal/event"
)

// Kind is what happened at a moment.
type Kind string

// The kinds of moment.
const (
	Started     Kind = "started"
	Joined      Kind = "joined" // Master, for the first time
	Reconnected Kind = "reconnected"
	FailedOver  Kind = "failed-over" // to Master; From may be empty
	FailedBack  Kind = "failed-back"
	Probing     Kind = "probing"
	Lost        Kind = "lost"   // a link that was up
	Failed      Kind = "failed" // an attempt on a link that was not up
	ShutDown    Kind = "shut-down"
	Vanished    Kind = "vanished"  // from Master, or from all
	Replaced    Kind = "replaced"  // the last word of a process that ended without saying so
	TurnedUp    Kind = "turned-up" // on Master, but a gap hides whether it left From
	Lapsed      Kind = "lapsed"    // its latest report stopped holding
	BusLost     Kind = "bus-lost"
	BusBack     Kind = "bus-back"
	Restarted   Kind = "restarted" // a master, by its own history
)

// Moment is one line of a story.
type Moment struct {
	Kind         Kind
	Time         time.Time
	Earliest     time.Time // where set, it happened between this and Time
	Minion       string    // empty for a master's own moments
	Master, From string
	Reason       event.Reason
	Deaf         time.Duration // the longest that the minion can have been without a master
	Certainty    Certainty
	Evidence     string
}

// Span is a time in which a minion's condition stayed the same.
type Span struct {
	From, To  time.Time
	Condition Condition
	Columns   []int // the masters that it held
	Certainty Certainty
}

// Story is what happened to one minion, oldest first. Time outside every span is unknown.
type Story struct {
	Spans   []Span
	Moments []Moment
}

// Story tells one minion's story up to the snapshot's time.
func (s *Snapshot) Story(m *Minion) Story {
	var story Story
	for st := range s.steps(m) {
		span := Span{From: st.since, Condition: st.condition, Certainty: Reported}
		for _, master := range st.up {
			span.Columns = append(span.Columns, m.Column(master))
		}
		story.begin(span, s.Now)
	}
	for _, span := range s.staySpans(m.record) {
		story.begin(span, s.Now)
	}
	if since := m.silentSince(); !since.IsZero() {
		story.begin(Span{From: since, Condition: Deaf, Certainty: Inferred}, s.Now)
	}
	story.Moments = inOrder(appendPointers(nil, m.past.moments))
	return story
}

// begin adds a span that lasts until the next. It may reach back over earlier ones.
func (story *Story) begin(span Span, now time.Time) {
	spans := story.Spans
	for len(spans) > 0 && !spans[len(spans)-1].From.Before(span.From) {
		spans = spans[:len(spans)-1]
	}
	if n := len(spans); n > 0 {
		last := &spans[n-1]
		if last.Condition == span.Condition && last.Certainty == span.Certainty && slices.Equal(last.Columns, span.Columns) {
			last.To, story.Spans = now, spans
			return
		}
		last.To = span.From
	}
	span.To = now
	story.Spans = append(spans, span) //nolint:gocritic // spans is story.Spans, cut short
}

// steps are the reported steps, then what has become of the minion since its last report.
func (s *Snapshot) steps(m *Minion) iter.Seq[step] {
	return func(yield func(step) bool) {
		for i := range m.record.steps {
			if p := &m.record.steps[i]; !yield(step{p.unpack(""), p.since.time(), p.condition, p.up}) {
				return
			}
		}
		r := m.record.run
		if r == nil {
			return
		}
		switch since, why := s.lapse(r); {
		case why == "":
		case !r.vanished.IsZero() && m.Condition == Gone:
			yield(r.vanishing())
		default:
			yield(step{since: since, condition: Unheard, Moment: Moment{Kind: Lapsed, Time: since, Reason: why}})
		}
	}
}

func (s *Snapshot) appendMoments(moments []pastMoment, m *Minion) []pastMoment {
	for st := range s.steps(m) {
		if st.Kind != "" {
			st.Master, st.From = s.MasterName(m, st.Master), s.MasterName(m, st.From)
			moments = append(moments, pastMoment{st.pack(), m.ID})
		}
	}
	return appendPacked(moments, s.appendStayMoments(nil, m.record))
}

// Moments is the story of the whole fleet and its masters, oldest first.
func (s *Snapshot) Moments() []Moment { return s.moments() }

func (s *Snapshot) gatherMoments() []Moment {
	return inOrder(s.pastMoments())
}

func (s *Snapshot) masterMoments() (moments []Moment) {
	for _, master := range s.Masters {
		for _, gap := range master.Gaps {
			if gap.Restart {
				moments = append(moments, Moment{Kind: Restarted, Time: gap.To, Earliest: gap.From, Master: master.Name, Certainty: Reported})
				continue
			}
			moments = append(moments, Moment{Kind: BusLost, Time: gap.From, Master: master.Name, Certainty: Reported, Evidence: gap.Reason})
			if gap.To.After(gap.From) {
				moments = append(moments, Moment{Kind: BusBack, Time: gap.To, Earliest: gap.From, Master: master.Name, Certainty: Reported})
			}
		}
	}
	return moments
}

// inOrder unpacks the moments in a stable order of time.
func inOrder(moments []*pastMoment) []Moment {
	sortByTime(moments, (*pastMoment).time)
	sorted := make([]Moment, len(moments))
	for i, m := range moments {
		sorted[i] = m.unpack(m.minion)
	}
	return sorted
}
