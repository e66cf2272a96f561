package fleet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
)

func TestClasses(t *testing.T) {
	// Each line is: class, first, source, second, tag, data.
	for name, lines := range map[string]string{
		"origin id": `
			unique    0 a 0  x {"id": "web", "brine_origin": "e-1", "data": 1}
			copy      1 b 0  x {"id": "web", "brine_origin": "e-1", "data": 1}
			duplicate 1 a 99 x {"id": "web", "brine_origin": "e-1", "data": 2}
			duplicate 1 b 99 x {"id": "web", "brine_origin": "e-1", "data": 1}
			unique    0 a 99 x {"id": "web", "brine_origin": "e-2", "data": 1}
			unique    0 a 99 x {"id": "db", "brine_origin": "e-1", "data": 1}`,
		"returns": `
			unique    0 a 0  salt/job/1/ret/web {"id": "web", "return": 1}
			duplicate 1 a 60 salt/job/1/ret/web {"id": "web", "return": 2}
			copy      1 b 60 salt/job/1/ret/web {"id": "web", "return": 1}
			unique    0 a 60 salt/job/1/ret/db {"id": "db", "return": 1}
			unique    0 a 60 salt/job/2/ret/web {"id": "web", "brine_origin": "e-1"}
			duplicate 5 a 60 salt/job/3/ret/web {"id": "web", "brine_origin": "e-1"}
			duplicate 5 a 60 salt/job/2/ret/web {"id": "web", "brine_origin": "e-2"}`,
		"salt-call": `
			unique             0 a 0  x {"id": "web", "ts": 1, "data": {"__pub_jid": "1", "v": 1}}
			probable-duplicate 1 a 10 x {"ts": 2, "data": {"v": 1, "__pub_jid": "1"}, "id": "web"}
			repeat             1 a 21 x {"id": "web", "ts": 3, "data": {"__pub_jid": "1", "v": 1}}
			copy               1 b 40 x {"id": "web", "ts": 3, "data": {"__pub_jid": "1", "v": 1}}
			unique             0 a 40 x {"id": "web", "ts": 3, "data": {"__pub_jid": "2", "v": 1}}`,
		"the master's stamp measures the window": `
			unique 0 a 0 x {"id": "web", "data": {"__pub_jid": "1"}, "_stamp": "2026-01-02T03:00:00"}
			repeat 1 a 0 x {"id": "web", "data": {"__pub_jid": "1"}, "_stamp": "2026-01-02T03:00:11+00:00"}`,
		"starts": `
			unique             0 a 0 minion_start {"id": "web", "data": "at noon"}
			unique             0 a 0 salt/minion/web/start {"id": "web", "data": "at noon"}
			probable-duplicate 2 a 1 salt/minion/web/start {"id": "web", "data": "at noon"}
			unique             0 a 2 salt/minion/web/start {"id": "web", "data": "at one"}
			unique             0 a 3 minion_start {"id": "db", "brine_origin": "e-1"}
			unique             0 a 3 salt/minion/db/start {"id": "db", "brine_origin": "e-1"}`,
		"beacons": `
			unique 0 a 0 salt/beacon/web/load/ {"load": 1}
			copy   1 b 0 salt/beacon/web/load/ {"load": 1}
			repeat 1 a 1 salt/beacon/web/load/ {"load": 1}
			repeat 1 b 1 salt/beacon/web/load/ {"load": 1}
			unique 0 a 2 salt/beacon/web/load/ {"load": 1.0}
			unique 0 a 3 x {"id": "web", "data": {"ts": 1}}
			unique 0 a 3 x {"id": "web", "data": {"ts": 2}}
			repeat 7 b 30 x {"id": "web", "data": {"ts": 2}}`,
		"each master's own": `
			unique 0 a 0 salt/auth {"id": "web", "act": "accept"}
			unique 0 b 0 salt/auth {"id": "web", "act": "accept"}
			repeat 1 a 1 salt/auth {"id": "web", "act": "accept"}`,
		"dropped by a brine master": `
			duplicate 0 a 0 brine/duplicate {"tag": "x", "data": {"id": "web", "brine_origin": "e-1"}}
			unique    0 a 0 x {"id": "web", "brine_origin": "e-2"}
			duplicate 2 a 0 brine/duplicate {"tag": "x", "data": {"id": "web", "brine_origin": "e-2"}}`,
	} {
		classifier := NewClassifier()
		for line := range strings.Lines(strings.TrimSpace(lines)) {
			var class Class
			var first uint64
			var from, tag string
			var second float64
			if _, err := fmt.Sscan(line, &class, &first, &from, &second, &tag); err != nil {
				t.Fatal(err)
			}
			_, data, _ := strings.Cut(line, "{")
			e := source.NewEvent(event.Event{Tag: tag, Data: parse(t, "{"+data)})
			if got := classifier.Classify(from, seconds(second), e); got.Class != class || got.First != first {
				t.Errorf("%s: got %s of %d for %s", name, got.Class, got.First, strings.TrimSpace(line))
			}
		}
	}
}

func numbered(n, minions int) source.Event {
	data := value.NewDict().SetStr("id", fmt.Sprint("minion-", n%minions)).SetStr("cmd", "_minion_event").
		SetStr("_stamp", event.FormatTime(dawn)).Set("data", value.NewDict().Set("n", value.Int(n)).SetStr("text", "some words"))
	return source.NewEvent(event.Event{Tag: "app/tick", Data: data})
}

func TestMemoryIsBounded(t *testing.T) {
	s := newScript(t)
	for n := range 2*rememberedEvents + 10 {
		s.fleet.classifier.remember(uint64(n), nil)
	}
	if kept := len(s.fleet.classifier.recent) + len(s.fleet.classifier.older); kept != rememberedEvents+10 {
		t.Errorf("%d events are remembered", kept)
	}
	for n := range maxEvents + 10 {
		s.observe("a", numbered(n, 10))
	}
	if kept := len(s.fleet.Snapshot(s.now).Events); kept != maxEvents {
		t.Errorf("%d events are in the scrollback", kept)
	}
	huge := numbered(0, 1)
	huge.Weight = maxEventBytes
	s.observe("a", huge)
	if kept := len(s.fleet.Snapshot(s.now).Events); kept != 1 {
		t.Errorf("%d events are in the scrollback with a huge one", kept)
	}
}

func BenchmarkFold(b *testing.B) {
	events := make([]source.Event, 200_000)
	for n := range events {
		events[n] = numbered(n, 10_000)
	}
	f := New()
	for n := 0; b.Loop(); n++ {
		f.Apply(source.Observation{Source: "abc"[n%3:][:1], Time: dawn.Add(time.Duration(n)), Fact: events[n%len(events)]})
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
