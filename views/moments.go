package views

import (
	"fmt"
	"slices"
	"strings"

	"brine/backend/fleet"
)

const maxMomentRows, namesShown = 300, 12

// momentRows tells one minion's moments, newest first.
func (s screen) momentRows(moments []fleet.Moment) (rows []line) {
	for i := len(moments) - 1; i >= 0; i-- {
		rows = append(rows, s.momentRow(moments[i], nil, 0))
	}
	return rows
}

// episodeRows tells the fleet's story newest first, or only what concerns a master.
func (s screen) episodeRows(master string) (rows []line) {
	var shown []*fleet.Episode
	all, older, subject := s.Episodes(), 0, s.idWidth(20)
	for i := len(all) - 1; i >= 0; i-- {
		switch e := &all[i]; {
		case master != "" && !e.Concerns(master):
		case len(shown) == maxMomentRows:
			older++
		default:
			if shown = append(shown, e); len(e.Minions) > 0 {
				subject = max(subject, len(count(len(e.Minions), "minion")))
			}
		}
	}
	for _, master := range s.Masters {
		subject = max(subject, min(20, cells(Clean(master.Name))))
	}
	for _, e := range shown {
		rows = append(rows, s.momentRow(e.Moment(), e.Minions, subject))
	}
	if older > 0 {
		rows = append(rows, ink(dim, fmt.Sprintf("… and %d earlier", older)))
	}
	return rows
}

// momentRow says whom it is about if it is given a width for that.
func (s screen) momentRow(moment fleet.Moment, minions []string, subject int) line {
	text, look := tell(moment)
	row := join(ink(dim, s.clock(moment.Time)+" "), ink(look, certaintyMark(moment.Certainty)+" "))
	notes := []string{s.timeRange(moment), shorten(moment.Evidence, 1000)}
	switch {
	case len(minions) > 0:
		row, notes = join(row, ink(strong, count(len(minions), "minion")).fit(subject+1)), []string{listed(minions, s.Width/16)}
	case subject > 0 && moment.Minion != "":
		row = join(row, fitEnds(plain, moment.Minion, subject), blank(1))
	case subject > 0:
		row = join(row, fitEnds(s.sourceStyle(moment.Master), moment.Master, subject), blank(1))
	}
	if look == good {
		look = plain // only trouble catches the eye
	}
	parts := []line{ink(look, text)}
	for _, note := range notes {
		parts = append(parts, ink(dim, note))
	}
	return join(row, spaced(" · ", parts...))
}

func listed(minions []string, limit int) string {
	if limit = min(limit, namesShown); limit < 8 {
		return "" // on a narrow screen, the lanes above say who
	}
	names := strings.Join(slices.Sorted(slices.Values(minions[:min(len(minions), limit)])), " ")
	if len(minions) > limit {
		return fmt.Sprintf("%s and %d more", names, len(minions)-limit)
	}
	return names
}

func (s screen) timeRange(m fleet.Moment) string {
	switch {
	case m.Earliest.IsZero(), m.Kind == fleet.BusBack:
		return ""
	case m.Kind == fleet.Lost:
		return "last heard " + lasting(m.Time.Sub(m.Earliest)) + " before"
	case m.Certainty == fleet.Inferred:
		return "inferred, between " + s.clock(m.Earliest) + " and " + s.clock(m.Time)
	}
	return "between " + s.clock(m.Earliest) + " and " + s.clock(m.Time)
}
