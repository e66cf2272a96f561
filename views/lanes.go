package views

import (
	"slices"
	"strings"
	"time"

	"brine/backend/fleet"
)

// axis maps time to the cells of a lane.
type axis struct {
	start time.Time
	cell  time.Duration
	width int
}

// newAxis ends on a whole cell, so that the past does not shimmer as time moves on.
func newAxis(now time.Time, window time.Duration, width int) axis {
	cell := window / time.Duration(max(1, width-1))
	return axis{start: now.Truncate(cell).Add(-cell * time.Duration(width-1)), cell: cell, width: width}
}

// at is the cell that holds t: -1 before the first, and never past the last.
func (a axis) at(t time.Time) int {
	if t.Before(a.start) {
		return -1
	}
	return int(min(t.Sub(a.start)/a.cell, time.Duration(a.width-1)))
}

func (a axis) labels(zone *time.Location) line {
	const spacing = 14
	steps := slices.Concat([]time.Duration{5 * time.Second, 10 * time.Second, 15 * time.Second}, Windows())
	steps = slices.DeleteFunc(steps, func(step time.Duration) bool { return step == 90*time.Second })
	i, _ := slices.BinarySearch(steps, a.cell*spacing)
	step, layout := steps[min(i, len(steps)-1)], "15:04"
	if step < time.Minute {
		layout = time.TimeOnly
	} else if step >= 24*time.Hour {
		layout = "Jan 2"
	}
	var row line
	for t := a.start.Truncate(step).Add(step); a.at(t)+1+len(layout) < a.width; t = t.Add(step) {
		row = join(row.fit(a.at(t)), ink(dim, "╷"+t.In(zone).Format(layout)))
	}
	return row
}

// lane is one glyph for each cell.
type lane []run

func (a axis) newLane(glyph string) lane { return slices.Repeat(lane{{glyph, border}}, a.width) }

func (l lane) fill(from, to int, glyph string, look style) {
	for x := max(0, from); x <= to && x < len(l); x++ {
		l[x] = run{glyph, look}
	}
}

// line merges neighbours of one style.
func (l lane) line() line {
	var merged line
	for from := 0; from < len(l); {
		to := from
		for to < len(l) && l[to].style == l[from].style {
			to++
		}
		merged, from = append(merged, run{line(l[from:to]).String(), l[from].style}), to
	}
	return merged
}

func masterLetter(column int) string {
	if column < 0 || column >= 26 {
		return "#"
	}
	return string(rune('A' + column))
}

// laneLegend explains the glyphs that are on the screen, the least obvious first.
func (s screen) laneLegend(drawn []line) line {
	const besideLegend = 15 // corners and the position
	text := join(drawn...).String()
	var legend line
	for _, item := range []struct {
		look         style
		glyph, label string
	}{
		{bad, "▆", "deaf"}, {bad, "▼", "lost"}, {warn, "◆", "failover"}, {good, "▲", "failback"}, {bad, "×", "down"},
		{good, "═", "hot"}, {plain, "╌", "inferred"}, {dim, "▁", "stopped"}, {border, "·", "unknown"}, {plain, "━", "one master"},
	} {
		longer := spaced("  ", legend, join(ink(item.look, item.glyph), ink(dim, " "+item.label)))
		if strings.Contains(text, item.glyph) && longer.width() <= s.Width-besideLegend {
			legend = longer
		}
	}
	return legend
}

func spanGlyph(span fleet.Span) (string, style) {
	switch span.Condition {
	case fleet.Deaf:
		return "▆", bad
	case fleet.Gone:
		return "×", bad
	case fleet.Stopped:
		return "▁", dim
	case fleet.Connected:
	default:
		return "·", border
	}
	glyph, look := "═", good
	if len(span.Columns) == 1 {
		glyph, look = "━", masterStyle(span.Columns[0])
	}
	if span.Certainty == fleet.Inferred {
		glyph = "╌"
	}
	return glyph, look
}

func (a axis) minionLane(spans []fleet.Span) line {
	l := a.newLane("·")
	next := 0 // trouble keeps at least one cell, however short it was
	for _, span := range spans {
		from, to := max(next, a.at(span.From)), a.at(span.To)
		glyph, look := spanGlyph(span)
		if to < 0 {
			continue
		}
		if span.Condition == fleet.Deaf || span.Condition == fleet.Gone {
			from = max(0, a.at(span.From))
			next = from + 1
		}
		if span.Condition == fleet.Unheard {
			from = max(from, a.at(span.From)+1) // what is known outweighs it in a shared cell
		}
		l.fill(from, to, glyph, look)
		for i, column := range slices.Sorted(slices.Values(span.Columns)) {
			if from+i <= to {
				l.fill(from+i, from+i, masterLetter(column), masterStyle(column))
			}
		}
	}
	return l.line()
}

func (a axis) masterLane(master *fleet.Master, column int, episodes []fleet.Episode, now time.Time) line {
	l := a.newLane("·")
	if !master.First.IsZero() {
		l.fill(a.at(master.First), a.width, "─", masterStyle(column))
	}
	for _, gap := range master.Gaps {
		end := gap.To
		if end.IsZero() {
			end = now
		}
		l.fill(a.at(gap.From), a.at(end), "×", bad)
	}
	a.mark(l, episodes, master.Name)
	return l.line()
}

func (a axis) fleetLane(episodes []fleet.Episode) line {
	l := a.newLane(" ")
	a.mark(l, episodes, "")
	return l.line()
}

// mark shows where minions lost a master, failed over or failed back: this master, or without a name any.
func (a axis) mark(l lane, episodes []fleet.Episode, master string) {
	for i := range episodes {
		e := &episodes[i]
		from, to := e.Span()
		if to.Before(a.start) || master != "" && e.Master() != master {
			continue
		}
		var glyph run
		switch e.Kind() {
		case fleet.FailedOver, fleet.TurnedUp:
			glyph = run{"◆", warn}
		case fleet.Lost, fleet.Vanished:
			glyph = run{"▼", bad}
		case fleet.FailedBack:
			glyph = run{"▲", good}
		default:
			continue
		}
		for x, last := max(0, a.at(from)), a.at(to); x <= last; x++ {
			if l[x].text != "◆" {
				l[x] = glyph
			}
		}
	}
}
