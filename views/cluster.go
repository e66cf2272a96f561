package views

import "brine/internal/event"

func clusterSummary(e event.Event) line {
	status, isStatus := event.ParseClusterStatus(e)
	switch {
	case !isStatus:
		return ink(warn, pairs(e.Data))
	case status.Problem != "":
		return ink(bad, "cut off: "+shorten(status.Problem, maxSummaryBytes))
	}
	parts := []line{ink(dim, "in the cluster")}
	for _, m := range status.Members {
		style := warn
		if m.State == event.MemberUp {
			style = dim
		}
		parts = append(parts, ink(style, m.ID+" "+string(m.State)))
	}
	return spaced(", ", parts...)
}
