package schedule

import "time"

// A civil time is a reading of the wall clock, held as a time in UTC so that it has no daylight saving.
func civil(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

func midnight(reading time.Time) time.Time { return reading.Truncate(day) }

const day = 24 * time.Hour

// calendar is a set of readings of the wall clock.
type calendar interface {
	// following returns the first reading after a civil time, or zero.
	following(reading time.Time) time.Time
	// hourly reports whether it has readings in every hour, and so follows real time when the clocks change.
	hourly() bool
}

// nextInstant returns when the clock next shows one of c's readings, in after's zone, or zero. Unless c is
// hourly, a reading that the clocks skip comes as they change, and one that they repeat comes only the first time.
func nextInstant(c calendar, after time.Time) time.Time {
	after = after.Round(0)
	from := civil(after)
	for inside := after; ; {
		start, end := inside.ZoneBounds()
		if !end.IsZero() && !end.After(inside) {
			end = inside.Add(day) // Go ends a leap year's last zone a day early
		}
		if !start.IsZero() && !c.hourly() {
			if shown := civil(start.Add(-time.Nanosecond)); shown.After(from) {
				from = shown
			}
		}
		reading := c.following(from)
		if reading.IsZero() {
			return time.Time{}
		}
		instant := inside.Add(reading.Sub(civil(inside)))
		switch {
		case end.IsZero() || instant.Before(end):
			return instant
		case reading.Before(civil(end)) && !c.hourly():
			return end
		}
		inside, from = end, civil(end).Add(-time.Nanosecond)
	}
}
