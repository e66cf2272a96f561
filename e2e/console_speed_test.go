package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
)

const crowd = 10_000

// BenchmarkConsole runs the real console at 200x50 on three event sockets that speak for 10,000 minions.
func BenchmarkConsole(b *testing.B) {
	for b.Loop() {
		args, dir := []string{"console"}, b.TempDir()
		var listeners []net.Listener
		for _, name := range []string{"a", "b", "c"} {
			listener, err := net.Listen("unix", filepath.Join(dir, name))
			testfleet.Must(b, err)
			b.Cleanup(func() { _ = listener.Close() })
			args, listeners = append(args, name+"="+listener.Addr().String()), append(listeners, listener)
		}
		start := time.Now()
		term := openTerminal(b, 200, 50, nil, args...)
		b.ReportMetric(term.millisecondsUntil("Connections", start), "first-frame-ms")
		var buses []net.Conn
		for _, listener := range listeners {
			bus, err := listener.Accept()
			testfleet.Must(b, err)
			buses = append(buses, bus)
		}
		_, err := buses[1].Write(crowdEvents(b, failedOver))
		testfleet.Must(b, err)
		term.shows(`10000 degraded`)
		b.ReportMetric(term.idlePercent(), "idle-%cpu")
		b.ReportMetric(term.slowestKeyInAStorm(buses), "storm-key-ms")
		peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(term.proc("status"))
		kib, _ := strconv.ParseFloat(peak[1], 64)
		b.ReportMetric(kib/1024, "peak-MiB")
	}
}

func failedOver(id string) event.Event {
	now := time.Now()
	report := event.LinkReport{Minion: id, Epoch: "e", Time: now, TTL: time.Hour, Via: "b", Links: []event.Link{
		{Master: "a", State: event.LinkDown, Since: now}, {Master: "b", State: event.LinkUp, Since: now}, {Master: "c", State: event.LinkStandby},
	}, Transitions: []event.Transition{
		{Sequence: 1, Time: now, Master: "a", From: event.LinkUp, To: event.LinkDown},
		{Sequence: 2, Time: now, Master: "b", To: event.LinkUp, Reason: event.ReasonFailover},
	}}
	return event.Event{Tag: report.Tag(), Data: value.NewDict().SetStr("id", id).Set("data", report.Data())}
}

// crowdEvents is one event from each minion, as a bus carries them.
func crowdEvents(t testing.TB, from func(id string) event.Event) (stream []byte) {
	for n := range crowd {
		encoded, err := from(fmt.Sprintf("minion-%05d", n)).Encode()
		testfleet.Must(t, err)
		stream = append(stream, encoded...)
	}
	return stream
}

func (term *terminal) millisecondsUntil(text string, start time.Time) float64 {
	for ; time.Since(start) < testfleet.Patience; time.Sleep(time.Millisecond) {
		if screen, _ := term.output(); strings.Contains(screen, text) {
			return time.Since(start).Seconds() * 1000
		}
	}
	term.t.Fatalf("the screen never showed %q", text)
	return 0
}

func (term *terminal) proc(file string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", term.process.Process.Pid, file))
	testfleet.Must(term.t, err)
	return string(text)
}

func (term *terminal) idlePercent() float64 {
	const settle, watched, userField, ticksPerSecond = 3 * time.Second, time.Minute, 13, 100
	used := func() (seconds float64) {
		for _, field := range strings.Fields(term.proc("stat"))[userField:][:2] {
			ticks, _ := strconv.ParseFloat(field, 64)
			seconds += ticks / ticksPerSecond
		}
		return seconds
	}
	time.Sleep(settle)
	before := used()
	time.Sleep(watched)
	return 100 * (used() - before) / watched.Seconds()
}

// slowestKeyInAStorm changes view while every bus is written to as fast as the console reads.
func (term *terminal) slowestKeyInAStorm(buses []net.Conn) (slowest float64) {
	stream := crowdEvents(term.t, func(id string) event.Event {
		return event.Event{Tag: "app/tick", Data: value.NewDict().SetStr("id", id).SetStr("cmd", "_minion_event")}
	})
	var storm sync.WaitGroup
	defer storm.Wait()
	for _, bus := range buses {
		defer bus.Close() // which ends the storm
		storm.Go(func() {
			for err := error(nil); err == nil; {
				_, err = bus.Write(stream)
			}
		})
	}
	for range 20 {
		for _, view := range [][2]string{{"2", "─ Events"}, {"4", "─ Timeline"}, {"1", "─ Minions"}} {
			start := time.Now()
			slowest = max(slowest, term.press(view[0]).millisecondsUntil(view[1], start))
		}
	}
	return slowest
}
