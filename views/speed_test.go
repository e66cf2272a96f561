package views

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"brine/backend"
	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
)

const largeSize = 10_000

// largeFleet is 10,000 minions of 3 masters, which all fail over in each round.
type largeFleet struct {
	*fleet.Fleet
	now      time.Time
	rounds   int64
	observed func() // if set, it follows each observation
}

func newLargeFleet() *largeFleet {
	f := &largeFleet{Fleet: fleet.New(), now: time.Now()}
	for _, name := range []string{"a", "b", "c"} {
		f.observe(name, source.Connected{})
	}
	for n := range largeSize {
		grains := value.NewDict().SetStr("os", []string{"Debian", "Rocky"}[n%2])
		for i := range 70 {
			text := "a value that the whole fleet shares"
			if i < 12 {
				text = fmt.Sprint("an address or a serial number ", n)
			}
			grains.SetStr(fmt.Sprint("grain", i), text)
		}
		f.observe("a", source.Grains{Minion: largeID(n), Data: grains})
	}
	f.round()
	return f
}

func largeID(n int) string { return fmt.Sprintf("minion-%05d", n) }

func (f *largeFleet) observe(from string, fact source.Fact) {
	f.Apply(source.Observation{Source: from, Time: f.now, Fact: fact})
	if f.observed != nil {
		f.observed()
	}
}

func (f *largeFleet) fire(from, tag string, data *value.Dict) {
	f.observe(from, source.NewEvent(event.Event{Tag: tag, Data: data}))
}

// round has each minion fail over, get a new pillar of 2 KiB, and answer a job.
func (f *largeFleet) round() {
	f.rounds++
	f.now = f.now.Add(2 * time.Minute)
	from, to, jid := "abc"[(f.rounds-1)%3:][:1], "abc"[f.rounds%3:][:1], fmt.Sprintf("%020d", f.rounds)
	for n := range largeSize {
		id := largeID(n)
		report := event.LinkReport{Minion: id, Epoch: "e", Sequence: f.rounds, Time: f.now, TTL: time.Hour, Via: to, Transitions: []event.Transition{
			{Sequence: 2 * f.rounds, Time: f.now.Add(-time.Duration(n) * time.Microsecond), Master: from, From: event.LinkUp, To: event.LinkDown},
			{Sequence: 2*f.rounds + 1, Time: f.now, Master: to, To: event.LinkUp, Reason: event.ReasonFailover},
		}}
		for _, master := range []string{"a", "b", "c"} {
			state := map[bool]event.LinkState{true: event.LinkUp, false: event.LinkDown}[master == to]
			report.Links = append(report.Links, event.Link{Master: master, State: state, Since: f.now, Reason: event.ReasonClosed})
		}
		f.fire(to, report.Tag(), value.NewDict().SetStr("id", id).Set("data", report.Data()))
		f.fire(to, "salt/job/"+jid+"/ret/"+id, value.NewDict().SetStr("id", id).SetStr("fun", "cmd.run").SetStr("return", strings.Repeat("x", 500)))
		pillar := value.NewDict().SetStr("id", id).SetStr("round", jid).SetStr("key", strings.Repeat("x", 2000))
		f.observe(to, source.Pillar{Minion: id, Compiled: f.now, Digest: value.Digest(pillar), Data: pillar})
	}
}

// BenchmarkFrame draws the first frame of a snapshot at 200x50, with every story full.
func BenchmarkFrame(b *testing.B) {
	f := newLargeFleet()
	for range 4 {
		f.round()
	}
	states := map[string]State{
		"ByCause": {Grouping: Grouping{On: true}}, "ByGrain": {Grouping: Grouping{On: true, Grain: "os"}}, "MinionPage": {Expanded: true},
		"Filtered": {Places: [ViewCount]Place{{Filter: "99 closed"}}}, "Folded": {View: Events, Stream: StreamState{Folded: true}},
		"Noisiest": {View: Events, Stream: StreamState{Noise: true}}, "Incidents": {View: Timeline, OnlyIncidents: true},
	}
	for view := range ViewCount {
		states[view.String()] = State{View: view}
	}
	for name, state := range states {
		state.Width, state.Height, state.Palette, state.Zone = 200, 50, Colors256, time.UTC
		b.Run(name, func(b *testing.B) {
			least := time.Hour // on a busy machine, this says more than the mean
			for b.Loop() {
				snapshot, start := f.Snapshot(f.now), time.Now()
				Render(snapshot, &state)
				least = min(least, time.Since(start))
			}
			b.ReportMetric(least.Seconds()*1000, "least-ms")
		})
	}
}

// BenchmarkSnapshot is the fold's work for one frame: with no news, and after a failover of every minion.
func BenchmarkSnapshot(b *testing.B) {
	f := newLargeFleet()
	f.Snapshot(f.now)
	b.Run("Idle", func(b *testing.B) {
		for b.Loop() {
			f.Snapshot(f.now)
		}
	})
	b.Run("Failover", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			f.round()
			b.StartTimer()
			f.Snapshot(f.now)
		}
	})
}

// BenchmarkMemory is the live heap once every bound is reached and after as long again, and the
// process's peak resident memory. As in the console, snapshots are taken and drawn all along, under its
// memory limit, and the screen holds each until it has the next. Run it alone: the peak is the process's.
func BenchmarkMemory(b *testing.B) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for b.Loop() {
		f := newLargeFleet()
		state := State{Width: 200, Height: 50, Palette: Colors256, Zone: time.UTC}
		var onScreen *fleet.Snapshot
		var shown time.Time
		show := func() {
			next := f.Snapshot(f.now)
			runtime.KeepAlive(onScreen)
			onScreen = next
			backend.HoldMemory()
			state.View = (state.View + 1) % ViewCount
			Render(onScreen, &state)
			shown = time.Now()
		}
		f.observed = func() {
			if time.Since(shown) >= backend.BusyPace {
				show()
			}
		}
		for _, unit := range []string{"MiB", "MiB-later"} {
			for range 15 {
				f.round()
			}
			show()
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			b.ReportMetric(float64(stats.HeapAlloc)/(1<<20), unit)
		}
		runtime.KeepAlive(f)
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		b.Log("the peak is not known:", err)
		return
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(line, &kib); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(kib/1024, "MiB-peak-resident")
}
