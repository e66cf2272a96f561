package outbox

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"brine/internal/event"
)

func TestAnEventGoesOnceToEachConnectedMaster(t *testing.T) {
	r := newRig(t, Config{})
	r.SetRole("a", Active)
	r.SetRole("b", Active)
	r.put(0, "one", "two")
	first, _ := r.Next("a")
	expect(t, "a", r.drain("a"), "one two")
	second, _ := r.Next("b")
	expect(t, "the copy", second, first)
	expect(t, "b", r.drain("b"), "one two")
	r.SetRole("a", Away)
	expect(t, "a once more", r.connect("a"), "")
}

func TestOneAcknowledgementIsEnough(t *testing.T) {
	r := newRig(t, Config{})
	r.put(0, "early")
	r.SetRole("b", Answering)
	expect(t, "a master on probation", r.drain("b"), "")
	r.SetRole("b", Active)
	expect(t, "a", r.connect("a"), "early")
	r.SetRole("b", Away)
	expect(t, "b, back again", r.connect("b"), "")
	expect(t, "after a restart", r.restart().connect("b"), "")
}

func TestARetryKeepsItsOriginAcrossARestart(t *testing.T) {
	r := newRig(t, Config{})
	r.put(0, "one")
	given := eventOf("two", 0).SetStr(event.OriginKey, "call-1")
	must(t, errors.Join(r.PutEvent(given, r.now), r.PutEvent(given, r.now)))
	r.restart().put(0, "three")
	r.SetRole("a", Active)
	var origins []string
	for _, load := range r.take("a") {
		origins = append(origins, load.Str(event.OriginKey))
	}
	expect(t, "origins", origins, []string{"e1-1", "call-1", "e2-1"})
}

func TestWhereAReturnGoes(t *testing.T) {
	for name, c := range map[string]struct {
		failover     bool
		asker        string
		roleOfB      Role
		wantA, wantB string
	}{
		"to the hot master that asked":     {false, "b", Active, "", "1=ok"},
		"to no other hot master":           {false, "b", Away, "", ""},
		"past one that is not configured":  {false, "gone", Away, "1=ok", ""},
		"to the active one after failover": {true, "b", Away, "1=ok", ""},
		"to a primary on probation":        {true, "b", Answering, "", "1=ok"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{Failover: c.failover})
			r.SetRole("a", Active)
			r.SetRole("b", Active)
			r.begin("1", c.asker, "")
			expect(t, "awaited while it runs", r.Awaits(c.asker), true)
			r.end("1", "ok")
			r.SetRole("b", c.roleOfB)
			expect(t, "a", r.drain("a"), c.wantA)
			expect(t, "b", r.drain("b"), c.wantB)
			expect(t, "awaited", r.Awaits(c.asker), c.wantA+c.wantB == "")
		})
	}
}

func TestAReturnOvertakesOnlyABacklog(t *testing.T) {
	r := (&noDisk{}).open(t)
	r.put(0, "before")
	r.job("1", "a", "", "ok")
	r.put(0, "after")
	expect(t, "order", r.connect("a"), "before 1=ok after")
	for i := range overtakeBacklog + 1 {
		r.put(0, strconv.Itoa(i))
	}
	r.job("2", "a", "", "ok")
	expect(t, "order behind a backlog", r.drain("a")[:8], "2=ok 0 1")
}

func TestTheSizeBoundKeepsReturnsBeforeEvents(t *testing.T) {
	r := newRig(t, Config{MaxBytes: 3500})
	large := strings.Repeat("r", 1000)
	r.job("1", "a", "", large)
	r.put(1000, "one", "two", "three")
	expect(t, "dropped", r.lost(), Dropped{Events: 1})
	r.job("2", "a", "", large)
	r.job("3", "a", "", large)
	expect(t, "dropped", r.lost(), Dropped{Events: 3})
	r.put(0, "small")
	if err := r.PutEvent(eventOf("large", 1000), r.now); err == nil || !strings.Contains(err.Error(), "outbox_max_bytes") {
		t.Fatalf("an event with no room: %v", err)
	}
	expect(t, "a refusal drops nothing", r.lost(), Dropped{Events: 3})
	r.job("4", "a", "", large)
	expect(t, "dropped", r.restart().lost(), Dropped{Events: 4, Returns: 1})
	expect(t, "left", r.connect("a"), "2=rrrrrrrrrrr 3=rrrrrrrrrrr 4=rrrrrrrrrrr")
}

func TestWhatCanNeverFitIsRefusedOrExplained(t *testing.T) {
	r := newRig(t, Config{MaxBytes: 1000})
	if err := r.PutEvent(eventOf("large", 1000), r.now); err == nil {
		t.Fatal("an event over the bound was accepted")
	}
	r.job("1", "a", "", strings.Repeat("r", 1000))
	expect(t, "the return", r.connect("a"), "1=the job ran")
}

func TestTheAgeBound(t *testing.T) {
	r := newRig(t, Config{})
	r.put(0, "old")
	r.job("1", "a", "", "ok")
	r.now = r.now.Add(40 * time.Minute)
	r.restart().put(0, "young")
	r.now = r.now.Add(40 * time.Minute)
	r.Maintain(r.now)
	expect(t, "dropped", r.lost(), Dropped{Events: 1, Returns: 1})
	r.now = r.now.Add(-1000 * time.Hour)
	expect(t, "after the clock went back", r.restart().connect("a"), "young")
}

func TestACopyForASlowMasterIsNoLoss(t *testing.T) {
	r := newRig(t, Config{})
	r.SetRole("b", Active)
	r.put(0, "one")
	r.connect("a")
	r.Maintain(r.now.Add(2 * time.Hour))
	expect(t, "dropped", r.lost(), Dropped{})
	expect(t, "b", r.drain("b"), "")
}

func TestDropsAreKeptUntilAMasterKnows(t *testing.T) {
	r := newRig(t, Config{MaxBytes: 1500})
	r.put(1000, "one", "two")
	expect(t, "after two restarts", r.restart().restart().report(), Dropped{Events: 1})
	expect(t, "while the report waits", r.restart().restart().report(), Dropped{})
	r.now = r.now.Add(2 * time.Hour)
	r.Maintain(r.now)
	expect(t, "after the report was dropped", r.restart().report(), Dropped{Events: 2})
	expect(t, "sent", r.connect("a"), "drops")
	expect(t, "afterwards", r.restart().report(), Dropped{})
}

// The work is counted, since time depends on the machine.
func TestABacklogOnAFullDiskIsNotRewrittenForEachEvent(t *testing.T) {
	disk := &noDisk{err: errors.New("full")}
	r := disk.open(t)
	for range 2000 {
		r.put(100, "tag")
	}
	if disk.rewrites > 200 {
		t.Errorf("%d rewrites", disk.rewrites)
	}
	disk.err = nil
	r.Maintain(r.now)
	waiting, _ := disk.open(t).Status()
	expect(t, "saved", waiting, 2000)
}

// BenchmarkBacklog queues events through an outage, restarts, and delivers them to two masters.
func BenchmarkBacklog(b *testing.B) {
	for _, size := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				disk := &noDisk{}
				r := disk.open(b)
				for range size {
					r.put(200, "tag")
				}
				r = disk.open(b)
				r.SetRole("a", Active)
				r.SetRole("b", Active)
				expect(b, "delivered", len(r.take("a"))+len(r.take("b")), 2*size)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/event")
		})
	}
}
