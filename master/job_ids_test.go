package master

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/value"
	"brine/internal/wire"
)

func TestMastersThatReactInTheSameMicrosecondMakeDifferentIDs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(room time.Duration) time.Duration { return time.Duration(random.Int64N(int64(room))) }
	var one, other jobIDs
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for range 1000 {
		now = now.Add(time.Second)
		jid := one.scattered(now, draw)
		if jid == other.scattered(now, draw) {
			t.Fatalf("both made %s", jid)
		}
		if at, _ := wire.JobTime(jid); at.After(now) || now.Sub(at) > scatter {
			t.Fatalf("%s was made at %v", jid, now)
		}
	}
}

func TestScatteredIDsKeepTheOrderOfJobs(t *testing.T) {
	var ids jobIDs
	now, last := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), ""
	for _, step := range []time.Duration{0, 0, time.Microsecond, time.Millisecond, time.Hour, -time.Minute} {
		now = now.Add(step)
		for _, jid := range []string{ids.scattered(now, func(room time.Duration) time.Duration { return room }), ids.next(now)} {
			if jid <= last {
				t.Errorf("%s after %s", jid, last)
			}
			last = jid
		}
	}
}

func TestUniqueJIDEndsTheMastersIDsWithItsPID(t *testing.T) {
	b := newBench(t, reactToDeploy+"unique_jid: true")
	b.write("react.sls", "echo: {local.test.ping: [{tgt: web1}]}")
	b.minion("web1").request("{cmd: _minion_event, tag: deploy/app, data: {}}")
	reaction := b.next("salt/job/*/new").Data.Str("jid")
	publish := func(jid string) string {
		published, err := b.client.Publish(t.Context(), client.Job{Target: value.Str("web1"), Fun: value.Str("test.ping"), JID: jid})
		expectError(t, "publishing", err, nil)
		return published.JID
	}
	for _, jid := range []string{reaction, publish("")} {
		expect(t, "the suffix", jid[20:], "_"+strconv.Itoa(os.Getpid()))
		expect(t, "typed as an argument", value.Tuple(function.ParseArgs([]string{jid})), "('"+jid+"',)")
	}
	expect(t, "an id that was asked for", publish("mine"), "mine")
}
