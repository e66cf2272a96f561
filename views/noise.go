package views

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/backend/fleet"
)

func rate(n int, over time.Duration) string {
	perSecond := float64(n) / over.Seconds()
	if perSecond < 1 {
		return fmt.Sprintf("%.0f/min", perSecond*60)
	}
	return fmt.Sprintf("%.0f/s", perSecond)
}

// noisePage ranks the tags and the minions of the latest events.
func (s screen) noisePage() page {
	const shown, rateWidth, barWidth = 10, 9, 12
	recent := s.Recent()
	tags, minions := recent.Noisiest()
	keep := func(all []fleet.Loud) []fleet.Loud {
		all = slices.DeleteFunc(all, func(l fleet.Loud) bool { return !s.filter.matches(func() []string { return []string{l.Name} }) })
		return all[:min(len(all), shown, max(3, (s.Height-10)/2))]
	}
	total := len(tags) + len(minions)
	tags, minions = keep(tags), keep(minions)
	rows := slices.Concat(tags, minions)
	kind := func(row int) string { return [...]string{"tag", "minion"}[min(1, max(0, row-len(tags)+1))] }
	return page{
		name: "Noisiest", total: total, rows: len(rows), maxShare: 100, empty: s.nothing("No events in the last minute."),
		status: ink(dim, rate(recent.Count(), recent.Over)+" over the last "+lasting(recent.Over)),
		key:    func(row int) string { return kind(row) + " " + rows[row].Name },
		draw: func(int, int) (line, func(int) line) {
			return join(ink(dim, "RATE").fit(rateWidth), ink(dim, "SHARE").fit(barWidth+1), ink(dim, "KIND    NAME")), func(row int) line {
				l := rows[row]
				bar := ink(accent, strings.Repeat("▆", max(1, l.Count*barWidth/recent.Count())))
				return join(ink(plain, rate(l.Count, recent.Over)).fit(rateWidth), bar.fit(barWidth+1), ink(dim, kind(row)).fit(8), ink(plain, shorten(l.Name, 400)))
			}
		},
		detail: func(row, _ int, frame *Frame) detail {
			l := rows[row]
			if frame.Words = strings.Join(strings.FieldsFunc(l.Name, func(r rune) bool { return r == '*' }), " "); row >= len(tags) {
				frame.Minion = s.Minion(l.Name)
			}
			text := fmt.Sprintf("%d of %s, with %s. Enter shows them.", l.Count, count(recent.Count(), "event"), count(l.Duplicates, "duplicate"))
			return detail{title: ink(strong, shorten(l.Name, 400)), rows: []line{ink(plain, text)}}
		},
	}
}
