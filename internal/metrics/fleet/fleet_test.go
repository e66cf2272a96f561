package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"brine/internal/event"
	"brine/internal/metrics"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func eventOf(r event.LinkReport) event.Event {
	return event.Event{Tag: r.Tag(), Data: value.NewDict().SetStr("id", r.Minion).Set("data", r.Data())}
}

func expectSeries(t *testing.T, registry *metrics.Registry, lines ...string) {
	t.Helper()
	text := string(registry.Text())
	for _, line := range lines {
		testfleet.ExpectText(t, "the metrics", text, "\n"+line+"\n")
	}
}

func TestTransitionsCountOnceAndOnlyDeafnessToEveryMasterCounts(t *testing.T) {
	start := time.Unix(1e9, 0)
	now, at := start, func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	registry := metrics.New()
	tally := New(registry, func() time.Time { return now })
	outage := func(sequence int64, heard, lost, back int, reason event.Reason) []event.Transition {
		return []event.Transition{
			{Sequence: sequence, Time: at(lost), From: event.LinkUp, To: event.LinkDown, LastHeard: at(heard)},
			{Sequence: sequence + 1, Time: at(back), From: event.LinkConnecting, To: event.LinkUp, Reason: reason},
		}
	}
	now = at(100)
	failover := event.LinkReport{
		Minion: "a", Epoch: "e", Sequence: 2, Time: now, TTL: time.Minute, Failover: true, Links: []event.Link{{State: event.LinkDown}, {State: event.LinkUp}},
		Transitions: append(outage(0, -90, -80, -70, event.ReasonFailover), outage(2, 10, 15, 17, event.ReasonFailover)...), // the first was before our time
		Pillar:      event.PillarStatus{Stale: true}, Outbox: event.OutboxStatus{Waiting: 4, Dropped: 2},
	}
	hot := event.LinkReport{
		Minion: "b", Epoch: "e", Time: now, TTL: time.Hour, Links: []event.Link{{State: event.LinkUp}, {State: event.LinkUp}},
		Transitions: outage(0, 10, 15, 60, event.ReasonReconnect), Outbox: event.OutboxStatus{Waiting: 1},
	}
	older := failover
	older.Sequence, older.Pillar.Stale = 1, false
	for _, report := range []event.LinkReport{failover, hot, failover, hot, older} {
		tally.Observe(eventOf(report))
	}
	expectSeries(t, registry, "brine_failovers_total 1", "brine_link_losses_total 2", "brine_deaf_seconds_total 7", "brine_outbox_dropped_total 2",
		`brine_links{state="up"} 3`, "brine_minions_on_standby 1", "brine_minions_stale_pillar 1", "brine_outbox_waiting 5", "brine_outbox_deepest 4")

	now = at(200)
	expectSeries(t, registry, "brine_minions_reporting 1", "brine_minions_silent 1", "brine_minions_stale_pillar 0")
	hot.Links[0].State = event.LinkStopped
	tally.Observe(eventOf(hot))
	now = at(4000)
	expectSeries(t, registry, "brine_minions_reporting 0", "brine_minions_silent 0", "brine_failovers_total 1")
}

func TestLabelsAreBoundedAndEscaped(t *testing.T) {
	registry := metrics.New()
	tally := New(registry, time.Now, "source", "a\"b\\\n")
	tally.Observe(event.Event{Tag: "salt/auth", Data: value.NewDict().SetStr("act", "made up")})
	tally.Observe(event.Event{Tag: "salt/job/1/new", Data: value.NewDict().SetStr("fun", "saltutil.find_job")})
	tally.Observe(event.Event{Tag: "salt/job/2/new", Data: value.NewDict().SetStr("fun", "test.ping")})
	registry.Counters("x_total", "X.", "kind", "known").With("made up").Add(2)
	took := registry.Histogram("y_seconds", "Y.", time.Second)
	took.Observe(time.Second)
	took.Observe(2500 * time.Millisecond)
	expectSeries(t, registry, `brine_jobs_total{source="a\"b\\\n"} 1`, `x_total{kind="known"} 0`, `x_total{kind="other"} 2`,
		`y_seconds_bucket{le="1"} 1`, `y_seconds_bucket{le="+Inf"} 2`, "y_seconds_sum 3.5", "y_seconds_count 2")
	testfleet.Expect(t, "a peer's text in a label", strings.Contains(string(registry.Text()), "made up"), "false")
}

func TestHealthFailsForAProblemAndForADaemonThatIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry, stuck := metrics.New(), make(chan error, 1)
		defer close(stuck)
		registry.Check("disk", func(context.Context) error { return <-stuck })
		ask := func() string {
			answer := httptest.NewRecorder()
			registry.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/healthz", nil))
			return fmt.Sprint(answer.Code, " ", answer.Body)
		}
		stuck <- nil
		testfleet.Expect(t, "well", ask(), "200 disk: ok\n")
		stuck <- errors.New("full")
		testfleet.Expect(t, "failing", ask(), "503 disk: failing: full\n")
		testfleet.Expect(t, "stuck", ask(), "503 failing: the daemon does not answer\n")
	})
}

func TestMinionsPastTheLimitAreNotTracked(t *testing.T) {
	l, now := links{minions: map[string]minion{}}, time.Now()
	for i := range maxMinions + 1 {
		l.observe(event.LinkReport{Minion: fmt.Sprint(i)}, now)
	}
	l.observe(event.LinkReport{Minion: "0", Sequence: 7}, now)
	testfleet.Expect(t, "minions, and the latest report of a known one", fmt.Sprint(len(l.minions), l.minions["0"].report), "200000 7")
}

func BenchmarkAScrapeOf10000Minions(b *testing.B) {
	const minions = 10000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	registry := metrics.New()
	tally, before := New(registry, time.Now), heap()
	for i := range minions {
		tally.Observe(eventOf(event.LinkReport{Minion: fmt.Sprintf("web%05d.example.org", i), TTL: time.Hour, Links: []event.Link{{State: event.LinkUp}}}))
	}
	held := heap() - before
	for b.Loop() {
		registry.Text()
	}
	b.ReportMetric(held/minions, "B/minion")
}
