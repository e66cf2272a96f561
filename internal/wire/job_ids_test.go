package wire

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestMastersThatReactInTheSameMicrosecondMakeDifferentIDs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(room time.Duration) time.Duration { return time.Duration(random.Int64N(int64(room))) }
	var one, other JobIDs
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for range 1000 {
		now = now.Add(time.Second)
		jid := one.Scattered(now, draw)
		if jid == other.Scattered(now, draw) {
			t.Fatalf("both made %s", jid)
		}
		if at, _ := JobTime(jid); at.After(now) || now.Sub(at) > scatter {
			t.Fatalf("%s was made at %v", jid, now)
		}
	}
}

func TestScatteredIDsKeepTheOrderOfJobs(t *testing.T) {
	var ids JobIDs
	now, last := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), ""
	for _, step := range []time.Duration{0, 0, time.Microsecond, time.Millisecond, time.Hour, -time.Minute} {
		now = now.Add(step)
		for _, jid := range []string{ids.Scattered(now, func(room time.Duration) time.Duration { return room }), ids.Next(now)} {
			if jid <= last {
				t.Errorf("%s after %s", jid, last)
			}
			last = jid
		}
	}
}
