package views

import (
	"fmt"
	"strings"
	"time"

	"brine/backend/fleet"
)

// age is a duration in its largest unit.
func age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, d/time.Second))
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

func lasting(d time.Duration) string { return fleet.Lasting(d) }

func signed(d time.Duration) string {
	if d < 0 {
		return "-" + lasting(-d)
	}
	return "+" + lasting(d)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func conditionStyle(c fleet.Condition) style {
	switch c {
	case fleet.Deaf, fleet.Gone:
		return bad
	case fleet.Degraded:
		return warn
	case fleet.Connected:
		return good
	}
	return dim
}

func certaintyMark(c fleet.Certainty) string { return [...]string{"?", "~", "●"}[c] }

// Sentence says what happened at a moment, without its time and its minion.
func Sentence(m fleet.Moment) string {
	text, _ := tell(m)
	return Clean(text)
}

func tell(m fleet.Moment) (string, style) {
	_, why := fleet.Explain(m.Reason)
	from, deaf := "", ""
	if m.From != "" {
		from = " from " + m.From
	}
	if m.Deaf > 0 {
		deaf = ", deaf up to " + lasting(m.Deaf)
	}
	switch m.Kind {
	case fleet.Joined:
		return "connected to " + m.Master + deaf, good
	case fleet.Reconnected:
		return "reconnected to " + m.Master + deaf, good
	case fleet.FailedOver:
		if m.From == "" {
			return "connected to " + m.Master + " as a fallback" + deaf, warn
		}
		return "failed over" + from + " to " + m.Master + deaf, warn
	case fleet.FailedBack:
		return "failed back" + from + " to " + m.Master + deaf, good
	case fleet.Probing:
		return "began testing " + m.Master + " before failing back", plain
	case fleet.Lost:
		return "lost " + m.Master + ": " + why, bad
	case fleet.Failed:
		return "could not use " + m.Master + ": " + why, plain
	case fleet.ShutDown:
		return "stopped cleanly", plain
	case fleet.Vanished:
		if m.Master != "" {
			return "vanished from " + m.Master, bad
		}
		return "vanished, with no clean stop", bad
	case fleet.Replaced:
		return "ended after this, with no word of a clean stop", warn
	case fleet.TurnedUp:
		return "turned up on " + m.Master + ", perhaps by failover" + from, warn
	case fleet.Lapsed:
		return "became unknown: " + why, dim
	case fleet.BusLost:
		return "gap in its events", bad
	case fleet.BusBack:
		return "came back after " + lasting(m.Time.Sub(m.Earliest)), good
	case fleet.Restarted:
		return "restarted", warn
	}
	return strings.ReplaceAll(string(m.Kind), "-", " "), plain
}
