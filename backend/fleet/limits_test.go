package fleet

import (
	"fmt"
	"testing"

	"brine/backend/source"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestMinionsPastTheLimitAreNotTracked(t *testing.T) {
	s := newScript(t)
	for i := range MaxMinions + 1 {
		s.observe("a", source.Grains{Minion: fmt.Sprint(i)})
	}
	testfleet.Expect(t, "minions, and whether there are more", fmt.Sprint(len(s.fleet.minions), s.fleet.overflowed), "50000 true")
}

func TestWhatOneMinionOrJobTellsIsBounded(t *testing.T) {
	s, grains := newScript(t), value.NewDict()
	var masters []string
	s.event("a", "salt/run/1/new", `{"fun": "runner.state.orch"}`)
	for i := range maxGrains + 1 {
		name := fmt.Sprint("m", i)
		masters = append(masters, name)
		grains.SetStr(name, "x")
		s.event("a", "salt/run/1/args", `{"type": "state", "name": "`+name+`"}`)
	}
	s.observe("a", source.Grains{Minion: "web", Data: grains})
	s.minion("one", masters...).tell("a")
	snapshot := s.fleet.Snapshot(s.now)
	testfleet.Expect(t, "grains", len(snapshot.Minion("web").Grains()), "300")
	testfleet.Expect(t, "masters besides the sources", len(snapshot.Masters)-2, "16")
	testfleet.Expect(t, "steps", len(snapshot.Job("1").Orchestration.Steps), "200")
}
