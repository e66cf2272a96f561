package schedule

import (
	"testing"
	"time"

	"brine/internal/value"
	"brine/internal/yaml"
)

// A line that is accepted always has a next time, and passes over none.
func FuzzCron(f *testing.F) {
	f.Add("*/5 1-3,22 l jan-jun fri-mon 30", uint32(1_800_000_000))
	f.Add("0 0 ? feb 1#5,l2", uint32(0))
	f.Fuzz(func(t *testing.T, line string, seconds uint32) {
		c, err := parseCron(line)
		if err != nil {
			return
		}
		from := time.Unix(int64(seconds), 0).UTC()
		next := c.following(from)
		if halfway := from.Add(next.Sub(from) / 2); !next.After(from) || !c.following(halfway).Equal(next) {
			t.Errorf("after %s comes %s, but after %s comes %s", from, next, halfway, c.following(halfway))
		}
	})
}

// No job makes the scheduler spin, or starts twice in one moment.
func FuzzJob(f *testing.F) {
	f.Add("seconds: 5\nsplay: {start: 1, end: 3}\nrange: {start: 8:00am, end: 5:00pm, invert: true}\nuntil: 2030-01-01 10:00")
	f.Add("when: [Monday 5:00pm, 'Jan 3 2027 10:00 UTC', 2027-01-15T08:00:00+01:00]\nrun_explicit: [{time: '2027', time_fmt: '%Y'}]")
	f.Add("once: 2027-01-15T09:00:00\nonce_fmt: '%Y-%m-%dT%H:%M:%S'\nskip_during_range: {start: 1pm, end: 2pm}\nrun_after_skip_range: true")
	f.Fuzz(func(t *testing.T, text string) {
		fields, err := value.RequireDict(yaml.Load([]byte(text)))
		if err != nil {
			return
		}
		table, now := NewTable(func(n int) int { return n - 1 }), Moment{Wall: time.Unix(1_800_000_000, 0).UTC()}
		table.Set(Schedule{Entries: value.NewDict().Set("job", fields.SetStr("function", "test.ping"))}, now)
		for range 5 {
			table.Due(now)
			table.Done("job")
			again, wait := table.Due(now)
			if len(again) > 0 || wait <= 0 {
				t.Fatalf("at %s: %d more runs, then a wait of %s", now.Wall, len(again), wait)
			}
			wait = min(wait, 365*day)
			now = Moment{now.Wall.Add(wait), now.Elapsed + wait}
		}
	})
}
