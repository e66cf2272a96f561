package views

import (
	"fmt"
	"time"

	"brine/backend/fleet"
)

const nothingHappened = "Nothing is known to have happened."

func incidentKey(i *fleet.Incident) string {
	return fmt.Sprint("incident ", i.Master, " ", i.Start.UnixNano())
}

// incidents are those that pass the filter, newest first, up to a limit. A minion's id finds its incidents.
func (s screen) incidents(limit int) (found []*fleet.Incident) {
	all := s.Incidents()
	for n := len(all) - 1; n >= 0 && len(found) < limit; n-- {
		if incident := &all[n]; s.filter.matches(func() []string {
			fields := []string{incident.Headline(s.clock)}
			for _, a := range incident.Affected {
				fields = append(fields, a.Minion)
			}
			return fields
		}) {
			found = append(found, incident)
		}
	}
	return found
}

func (s screen) incidentsPage() page {
	incidents := s.incidents(len(s.Incidents()))
	const lastedWidth = 9
	return page{
		name: "Incidents", total: len(s.Incidents()), rows: len(incidents), maxShare: 50, status: ink(dim, "newest first"),
		empty: s.nothing("No incident: no master was lost and no minion vanished, as far as is known."),
		key:   func(row int) string { return incidentKey(incidents[row]) },
		draw: func(int, int) (line, func(int) line) {
			return join(ink(dim, "LASTED").fit(lastedWidth), ink(dim, "  INCIDENT")), func(row int) line {
				return join(lasted(incidents[row]).fit(lastedWidth), s.headline(incidents[row]))
			}
		},
		detail: func(row, width int, frame *Frame) detail { return s.incidentDetail(incidents[row], width, frame) },
	}
}

func lasted(i *fleet.Incident) line {
	if i.Ongoing {
		return ink(bad, "ongoing")
	}
	return ink(dim, lasting(max(i.End.Sub(i.Start), i.Deaf()))) // deafness begins before it is noticed
}

func (s screen) headline(i *fleet.Incident) line {
	look := warn
	if i.Ongoing {
		look = bad
	} else if i.Kind == fleet.Failback {
		look = plain
	}
	return ink(look, certaintyMark(i.Certainty)+" "+i.Headline(s.clock))
}

func (s screen) incidentDetail(i *fleet.Incident, width int, frame *Frame) detail {
	frame.Incident, frame.Window = i, s.window()
	d := detail{title: ink(strong, "Incident at "+s.clock(i.Start)), status: lasted(i), rows: []line{s.headline(i)}}
	if gap := i.Gap; !gap.From.IsZero() {
		end := "and is not over"
		if !gap.To.IsZero() {
			end = "and lasted " + lasting(gap.To.Sub(gap.From))
		}
		d.rows = append(d.rows, ink(dim, fmt.Sprintf("A gap in %s's events began at %s %s: %s.", i.Master, s.clock(gap.From), end, gap.Reason)))
	}
	shown := i.Affected[:min(len(i.Affected), maxMomentRows)]
	id := 0
	for _, a := range shown {
		id = min(width/3, max(id, cells(Clean(a.Minion))))
	}
	for _, a := range shown {
		d.rows = append(d.rows, join(ink(dim, s.clock(a.At)+" "+certaintyMark(a.Certainty)+" "), fitEnds(plain, a.Minion, id), blank(2), s.fate(a)))
	}
	if over := len(i.Affected) - len(shown); over > 0 {
		d.rows = append(d.rows, ink(dim, "… and "+count(over, "more minion")))
	}
	return d
}

func (s screen) fate(a *fleet.Affected) line {
	deaf := ""
	if a.Deaf > 0 {
		deaf = ", deaf up to " + lasting(a.Deaf)
	}
	switch {
	case a.Fate == fleet.Stranded:
		return ink(bad, "without a master for "+age(s.Now.Sub(a.At)))
	case a.Fate == fleet.NotHeard:
		return ink(warn, "not heard for "+age(s.Now.Sub(a.At)))
	case a.Fate == fleet.Kept:
		return ink(dim, "kept another master")
	case a.Certainty == fleet.Unknown:
		return ink(plain, "heard on "+a.To+" at "+s.clock(a.Back)+deaf)
	case a.Fate == fleet.Returned:
		return ink(plain, "back on "+a.To+" at "+s.clock(a.Back)+deaf)
	}
	return ink(plain, "moved to "+a.To+" at "+s.clock(a.Back)+deaf)
}

// MomentTitle names the events of an incident's moment.
func MomentTitle(i *fleet.Incident, zone *time.Location) string {
	q := i.Around()
	return q.Since.In(zone).Format(time.TimeOnly) + " to " + q.Before.In(zone).Format(time.TimeOnly)
}
