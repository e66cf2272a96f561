package views

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/backend/fleet"
)

const (
	maxMomentRows = 300
	// The same thing happening to several minions, each this soon after the last, is told once.
	togetherWithin = 3 * time.Second
	namesShown     = 12
)

// shared is a moment, and all the minions that it happened to.
type shared struct {
	fleet.Moment
	minions []string
}

func (g *shared) admits(m *fleet.Moment) bool {
	if m.Certainty != fleet.Reported && !m.Earliest.IsZero() {
		return false // an inference keeps its own evidence and time range
	}
	return g.Kind == m.Kind && g.Master == m.Master && g.From == m.From && g.Reason == m.Reason && g.Certainty == m.Certainty &&
		m.Minion != "" && !slices.Contains(g.minions[:min(len(g.minions), namesShown)], m.Minion)
}

// share folds moments together, newest first, and says how many older ones are left out.
func share(moments []fleet.Moment) (groups []shared, older int) {
next:
	for i := len(moments) - 1; i >= 0; i-- {
		m := &moments[i]
		for j := len(groups) - 1; j >= max(0, len(groups)-10); j-- {
			if g := &groups[j]; g.Time.Sub(m.Time) <= togetherWithin && g.admits(m) {
				g.Time, g.Deaf, g.minions = m.Time, max(g.Deaf, m.Deaf), append(g.minions, m.Minion)
				continue next
			}
		}
		if len(groups) == maxMomentRows {
			older = i + 1
			break
		}
		groups = append(groups, shared{*m, []string{m.Minion}})
	}
	slices.SortStableFunc(groups, func(a, b shared) int { return b.Time.Compare(a.Time) })
	return groups, older
}

// momentRows tells moments newest first. With a subject width, each row says whom it is about.
func (s screen) momentRows(moments []fleet.Moment, subject int) (rows []line) {
	groups, older := share(moments)
	for _, g := range groups {
		if subject > 0 && len(g.minions) > 1 {
			subject = max(subject, len(count(len(g.minions), "minion")))
		}
	}
	for _, g := range groups {
		text, look := tell(g.Moment)
		row := join(ink(dim, s.clock(g.Time)+" "), ink(look, certaintyMark(g.Certainty)+" "))
		notes := []string{s.timeRange(g.Moment), shorten(g.Evidence, 1000)}
		switch {
		case len(g.minions) > 1:
			row, notes = join(row, ink(strong, count(len(g.minions), "minion")).fit(subject+1)), []string{listed(g.minions, s.Width/16)}
		case subject > 0 && g.Minion != "":
			row = join(row, fitEnds(plain, g.Minion, subject), blank(1))
		case subject > 0:
			row = join(row, fitEnds(s.sourceStyle(g.Master), g.Master, subject), blank(1))
		}
		if look == good {
			look = plain // only trouble catches the eye
		}
		parts := []line{ink(look, text)}
		for _, note := range notes {
			parts = append(parts, ink(dim, note))
		}
		rows = append(rows, join(row, spaced(" · ", parts...)))
	}
	if older > 0 {
		rows = append(rows, ink(dim, fmt.Sprintf("… and %d earlier", older)))
	}
	return rows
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
