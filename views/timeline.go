package views

import (
	"fmt"
	"slices"
	"time"

	"brine/backend/fleet"
)

// Windows are the spans of time that the timeline can show.
func Windows() []time.Duration {
	const m, h = time.Minute, time.Hour
	return []time.Duration{30 * time.Second, m, 90 * time.Second, 2 * m, 3 * m, 5 * m, 10 * m, 15 * m, 30 * m, h, 2 * h, 3 * h, 6 * h, 12 * h, 24 * h, 7 * 24 * h}
}

// window fits what is known: all of a recording, and up to an hour of a live fleet.
func (s screen) window() time.Duration {
	if s.Window > 0 {
		return s.Window
	}
	var known time.Duration
	for _, master := range s.Masters {
		if !master.First.IsZero() {
			known = max(known, s.Now.Sub(master.First))
		}
	}
	if !s.replaying() {
		known = min(known, time.Hour)
	}
	windows := Windows()
	i, _ := slices.BinarySearch(windows, known)
	return windows[min(i, len(windows)-1)]
}

func windowLabel(window time.Duration) string {
	if window%time.Minute != 0 {
		return fmt.Sprintf("%.0fs", window.Seconds())
	}
	return age(window)
}

// LaneKey is the key of a minion's row in the timeline.
func LaneKey(m *fleet.Minion) string { return "minion " + m.ID }

// laneRef is the whole fleet, a master, an incident or a minion.
type laneRef struct {
	column   int // -1 unless it is a master
	minion   *fleet.Minion
	incident *fleet.Incident
}

func (s screen) timelinePage() page {
	if s.OnlyIncidents {
		return s.incidentsPage()
	}
	lanes := make([]laneRef, 0, len(s.Minions)+len(s.Masters)+s.Height)
	if len(s.filter.words) == 0 && len(s.Masters) > 0 {
		lanes = append(lanes, laneRef{column: -1})
	}
	for column, master := range s.Masters {
		if s.filter.matches(func() []string { return []string{master.Name} }) {
			lanes = append(lanes, laneRef{column: column})
		}
	}
	incidents := s.incidents(s.Height / 10)
	for _, incident := range incidents {
		lanes = append(lanes, laneRef{column: -1, incident: incident})
	}
	for _, m := range s.minions(linkFields()) {
		lanes = append(lanes, laneRef{column: -1, minion: m})
	}
	window := s.window()
	return page{
		name: "Timeline", total: min(1, len(s.Masters)) + len(s.Masters) + len(s.Minions), rows: len(lanes),
		matching: len(lanes) - len(incidents), maxShare: 68,
		status: ink(dim, "last "+windowLabel(window)), empty: s.nothing(), legend: s.laneLegend,
		key: func(row int) string {
			if m := lanes[row].minion; m != nil {
				return LaneKey(m)
			}
			if incident := lanes[row].incident; incident != nil {
				return incidentKey(incident)
			}
			return fmt.Sprint("master ", lanes[row].column)
		},
		draw: func(width, _ int) (line, func(int) line) {
			label := max(len("incident"), s.idWidth(width/4))
			for _, master := range s.Masters {
				label = max(label, min(width/4, 2+cells(Clean(master.Name))))
			}
			axis := newAxis(s.Now, window, width-label-1)
			return join(blank(label+1), axis.labels(s.Zone)), func(row int) line { return s.laneRow(lanes[row], axis, label) }
		},
		detail: func(row, width int, frame *Frame) detail {
			if incident := lanes[row].incident; incident != nil {
				return s.incidentDetail(incident, width, frame)
			}
			frame.Minion, frame.Window = lanes[row].minion, window
			return s.laneDetail(lanes[row])
		},
	}
}

func (s screen) laneRow(ref laneRef, axis axis, label int) line {
	switch {
	case ref.incident != nil:
		return join(ink(dim, "incident").fit(label), blank(1), s.headline(ref.incident))
	case ref.minion != nil:
		return join(fitEnds(plain, ref.minion.ID, label), blank(1), axis.minionLane(s.Story(ref.minion).Spans))
	case ref.column >= 0:
		name := fitEnds(masterStyle(ref.column), masterLetter(ref.column)+" "+s.Masters[ref.column].Name, label)
		return join(name, blank(1), axis.masterLane(&s.Masters[ref.column], ref.column, s.Episodes(), s.Now))
	}
	return join(ink(strong, "all").fit(label), blank(1), axis.fleetLane(s.Episodes()))
}

func (s screen) laneDetail(ref laneRef) detail {
	d := detail{title: ink(strong, "The whole fleet"), status: ink(dim, "newest first"), indent: len("15:04:05 ● ")}
	switch {
	case ref.minion != nil:
		story := s.Story(ref.minion)
		d.title, d.rows = ink(strong, ref.minion.ID), s.momentRows(story.Moments)
		if deaf := timeDeaf(story.Spans); deaf > 0 {
			d.status = spaced(" · ", ink(warn, "deaf up to "+lasting(deaf)+" in all"), d.status)
		}
	case ref.column >= 0:
		name := s.Masters[ref.column].Name
		d.title, d.rows = ink(strong, name), s.episodeRows(name)
	default:
		d.rows = s.episodeRows("")
	}
	if len(d.rows) == 0 {
		d.rows = []line{ink(dim, nothingHappened)}
	}
	return d
}

func timeDeaf(spans []fleet.Span) (total time.Duration) {
	for _, span := range spans {
		if span.Condition == fleet.Deaf {
			total += span.To.Sub(span.From)
		}
	}
	return total
}
