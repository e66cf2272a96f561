package fleet

import (
	"fmt"
	"slices"
	"time"
)

// stayEnd is when a stay stopped being believed, or zero.
func (s *Snapshot) stayEnd(st *stay) time.Time {
	master := &s.Masters[st.source]
	gap, interrupted := master.gapAfter(st.heard)
	switch {
	case !st.ended.IsZero():
		return st.ended
	case interrupted && (st.moved.IsZero() || gap.From.Before(st.moved)):
		return gap.From
	case st.left(s.Now) && !master.Filtered:
		return st.heard.Add(time.Nanosecond) // it left at some time after this
	}
	return gap.From
}

// staySpans cuts the time at each start and end of a stay, oldest first.
func (s *Snapshot) staySpans(m *minion) []Span {
	var cuts []time.Time
	ends := make([]time.Time, len(m.stays))
	for i := range m.stays {
		cuts = append(cuts, m.stays[i].began)
		if ends[i] = s.stayEnd(&m.stays[i]); !ends[i].IsZero() {
			cuts = append(cuts, ends[i])
		}
	}
	slices.SortFunc(cuts, time.Time.Compare)
	spans := make([]Span, len(cuts))
	for n, cut := range cuts {
		span := Span{From: cut, Condition: Unheard}
		for i, st := range m.stays {
			switch {
			case !cut.Before(st.began) && (ends[i].IsZero() || cut.Before(ends[i])):
				span.Condition, span.Columns = Connected, append(span.Columns, st.source)
			case cut.Equal(st.ended) && span.Condition == Unheard:
				span.Condition = Gone
			default:
				continue
			}
			span.Certainty = max(span.Certainty, st.certainty())
		}
		slices.Sort(span.Columns)
		spans[n] = span
	}
	return spans
}

func (s *stay) certainty() Certainty {
	if s.vouched {
		return Reported
	}
	return Inferred
}

func (s *Snapshot) appendStayMoments(moments []Moment, m *minion) []Moment {
	for i := range m.stays {
		st := &m.stays[i]
		name := s.Masters[st.source].Name
		moved := slices.ContainsFunc(m.stays, func(from stay) bool { return from.left(s.Now) && from.moved.Equal(st.began) })
		if st.opening.joins() && !moved {
			moments = append(moments, Moment{
				Kind: Joined, Time: st.began, Minion: m.id, Master: name, Certainty: st.certainty(), Evidence: "from " + string(st.opening),
			})
		}
		if !st.ended.IsZero() {
			gone := Moment{Kind: Vanished, Time: st.ended, Minion: m.id, Master: name, Certainty: st.certainty()}
			if !st.vouched {
				gone.Evidence = "from " + string(byGuess)
			}
			moments = append(moments, gone)
		}
		if st.left(s.Now) {
			moments = append(moments, s.move(m, st))
		}
	}
	return moments
}

// move is the failover that a stay ended in. Silence is no evidence where nobody was listening.
func (s *Snapshot) move(m *minion, st *stay) Moment {
	from, to := &s.Masters[st.source], &s.Masters[st.movedTo]
	moment := Moment{
		Kind: FailedOver, Time: st.moved, Earliest: st.heard, Minion: m.id, Master: to.Name, From: from.Name, Certainty: Inferred,
		Evidence: fmt.Sprintf("%s on %s, and silence on %s", st.movedBy, to.Name, from.Name),
	}
	if gap, found := from.gapAfter(st.heard); from.Filtered || found && gap.From.Before(st.moved.Add(SilenceWindow)) {
		moment.Kind, moment.Certainty = TurnedUp, Unknown
		moment.Evidence = fmt.Sprintf("%s on %s; %s's events have a gap, so its silence proves nothing", st.movedBy, to.Name, from.Name)
	}
	return moment
}
