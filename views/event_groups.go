package views

import (
	"fmt"
	"slices"
	"strings"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/event"
)

// folded keeps one row of each group: its latest, in that one's place. It counts the events behind each.
func folded(entries []*fleet.Entry) (rows []*fleet.Entry, sizes map[uint64]int) {
	sizes = map[uint64]int{}
	worst := map[uint64]int{} // a group with a duplicate is shown by it
	for _, e := range slices.Backward(entries) {
		if e.Note == "" {
			if sizes[e.Group()]++; sizes[e.Group()] > 1 {
				if row := &rows[worst[e.Group()]]; e.Verdict.Class.IsDuplicate() && !(*row).Verdict.Class.IsDuplicate() {
					*row = e
				}
				continue
			}
			worst[e.Group()] = len(rows)
		}
		rows = append(rows, e)
	}
	slices.SortFunc(rows, byRow)
	return rows, sizes
}

// groupRows tell the events that are the same as e, and the reactions that each caused.
func (s screen) groupRows(e *fleet.Entry, all []*fleet.Entry) (rows []line) {
	members, total := s.Members(e, all)
	ran, certainty := 0, fleet.Reported
	for _, m := range members {
		mark := blank(2)
		if m.Entry == e && total > 1 {
			mark = ink(accent, "• ")
		}
		row := join(mark, ink(dim, m.Time.In(s.Zone).Format("15:04:05.000 ")), ink(s.sourceStyle(m.Source), m.Source), blank(1), classLabel(m.Verdict.Class, true))
		if m.Dropped {
			row = join(row, ink(dim, ", dropped by the master"))
		}
		rows = append(rows, row)
		for _, r := range m.Reactions {
			if rows = append(rows, join(blank(4), s.reactionRow(m.Entry, r))); r.Ran() {
				ran, certainty = ran+1, min(certainty, r.Certainty)
			}
		}
	}
	if len(rows) <= 1 {
		return nil
	}
	heading := fmt.Sprintf("Seen %s", count(total, "time"))
	if total > len(members) {
		heading += fmt.Sprintf(", %d shown", len(members))
	}
	switch {
	case ran == 0:
		heading += "; no reaction is known to have run"
	case certainty == fleet.Inferred:
		heading += "; ~ " + count(ran, "reaction") + ", inferred"
	default:
		heading += "; " + count(ran, "reaction")
	}
	return slices.Concat([]line{ink(strong, heading)}, whyAgain(members), rows, []line{nil})
}

// whyAgain explains the first reaction to an event that had been reacted to already.
func whyAgain(members []fleet.Member) []line {
	members = slices.DeleteFunc(slices.Clone(members), func(m fleet.Member) bool { return !slices.ContainsFunc(m.Reactions, fleet.Reaction.Ran) })
	if len(members) < 2 {
		return nil
	}
	var rows []line
	if i := slices.IndexFunc(members, func(m fleet.Member) bool { return m.Verdict.Class.IsDuplicate() }); i >= 0 {
		rows = append(rows, ink(warn, members[i].Source+" got the event more than once, and reacted each time."))
	}
	if slices.ContainsFunc(members, func(m fleet.Member) bool { return m.Source != members[0].Source }) {
		rows = append(rows, ink(warn, "It reached more than one master, and each has a reactor for it."))
		if members[0].Data.Has(event.OriginKey) {
			rows = append(rows, ink(dim, "Where brine masters publish the very same job for it, a brine minion runs that once."))
		}
	}
	if rows == nil {
		rows = append(rows, ink(plain, "The same content was sent again, and each event gets its own reaction."))
	}
	return rows
}

func (s screen) reactionRow(cause *fleet.Entry, r fleet.Reaction) line {
	data := r.Data
	switch {
	case r.Certainty == fleet.Inferred:
		what := strings.TrimSuffix(brief(data.Get("fun"))+" on "+data.Str("tgt"), " on ")
		return join(ink(plain, "~ "+what), ink(dim, " "+lasting(r.Time.Sub(cause.Time))+" later: "+r.Evidence))
	case r.Tag == source.ReactorErrorTag:
		return ink(bad, "✕ "+brief(data.Get("file"))+" failed: "+brief(data.Get("error")))
	case r.Tag == source.ReactorPrefix+"yielded":
		return ink(good, "● left "+brief(data.Get("action"))+" to another member")
	case !r.Ran():
		return ink(good, "● held back as a probable duplicate")
	}
	return join(ink(plain, "● "+brief(data.Get("action"))), ink(dim, strings.TrimSuffix(" from "+brief(data.Get("file"))+", job "+data.Str("jid"), ", job ")))
}

// sinceFirst says how long after its group's first an event came, unless two masters' clocks leave that open.
func (s screen) sinceFirst(e *fleet.Entry) string {
	v := e.Verdict
	if !s.Ordered(e.Source, e.Time, v.FirstSource, v.FirstTime) {
		return "too close for their clocks to say which came first"
	}
	return lasting(e.Time.Sub(v.FirstTime)) + " earlier"
}
