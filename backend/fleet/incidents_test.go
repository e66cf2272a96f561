package fleet

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"brine/backend/source"
	"brine/internal/event"
)

func (s *script) expectIncidents(want ...string) {
	s.Helper()
	var got []string
	for _, i := range s.fleet.Snapshot(s.now).Incidents() {
		got = append(got, i.Certainty.String()+" "+i.Headline(func(t time.Time) string { return fmt.Sprint(t.Sub(dawn).Seconds()) }))
	}
	if !slices.Equal(got, want) {
		s.Errorf("got  %q\nwant %q", got, want)
	}
}

func (s *script) named(id string) *reporter {
	r := s.minion("one", "a", "b")
	r.report.Minion = id
	return r.change(1, "a", event.LinkUp, event.ReasonStart).tell("a")
}

func (s *script) stock(from, tag, id, data string) {
	s.event(from, tag, fmt.Sprintf(`{"id": %q, "cmd": "_minion_event", "data": %s}`, id, data))
}

func TestALostMasterIsOneIncident(t *testing.T) {
	s := newScript(t)
	quick, slow, stuck, hot := s.named("quick"), s.named("slow"), s.named("stuck"), s.named("hot")
	hot.change(2, "b", event.LinkUp, event.ReasonStart).tell("a", "b")
	s.at(20).observe("a", source.Gap{Down: true})
	s.expectIncidents("reported events from a stopped at 20; 3 minions not heard since")

	hot.lose(20, "a", event.ReasonClosed, 20).tell("b")
	quick.lose(20, "a", event.ReasonClosed, 20).change(20.5, "b", event.LinkUp, event.ReasonFailover).tell("b")
	slow.lose(20.1, "a", event.ReasonClosed, 19).change(21.8, "b", event.LinkUp, event.ReasonFailover).tell("b")
	s.expectIncidents("reported a lost at 20; 2 minions moved in 1.8s; 1 kept another master; 1 not heard since")
	incident := s.fleet.Snapshot(s.now).Incidents()[0]
	if first, second := incident.Affected[0], incident.Affected[1]; !incident.Ongoing || first.Minion != "stuck" || second.Minion != "slow" || second.Deaf != 2800*time.Millisecond {
		t.Errorf("ongoing %v, with %+v and %+v first", incident.Ongoing, first, second)
	}

	s.at(40).observe("a", source.Connected{})
	stuck.lose(20, "a", event.ReasonClosed, 20).change(41, "a", event.LinkUp, event.ReasonReconnect).tell("a")
	quick.change(50, "a", event.LinkUp, event.ReasonFailback).change(50, "b", event.LinkStandby, event.ReasonFailback).tell("a")
	quick.lose(55, "a", event.ReasonPublishSilent, 52).tell("a")
	s.expectIncidents("reported a lost at 20; 2 minions moved in 1.8s; 1 came back in 21.0s; 1 kept another master",
		"reported 1 minion failed back to a at 50", "reported quick lost a at 55; 1 minion not back")
}

func TestStockIncidentsClaimNoMoreThanIsKnown(t *testing.T) {
	for gap, want := range map[bool]string{
		false: "inferred a lost by 30; 1 minion moved, by inference",
		true:  "reported events from a stopped at 20; 1 minion turned up elsewhere within 10.0s; 1 not heard since",
	} {
		s := newScript(t)
		s.stock("a", "salt/minion/web/start", "web", `"up"`)
		s.stock("a", "salt/minion/db/start", "db", `"up"`)
		if gap {
			s.at(20).observe("a", source.Gap{Down: true})
		}
		s.at(30).stock("b", "salt/minion/web/start", "web", `"again"`)
		s.fleet.Snapshot(s.now)
		s.at(41).expectIncidents(want) // by time alone
	}
}

func TestKeptRowsEqualFreshOnes(t *testing.T) {
	var snapshots []*Snapshot
	for _, looking := range []bool{true, false} {
		s := newScript(t)
		web := s.named("web")
		for _, act := range []func(){
			func() { s.stock("a", "salt/minion/db/start", "db", `"up"`) },
			func() { s.minion("one", "b", "elsewhere").change(2, "b", event.LinkUp, event.ReasonStart).tell("b") },
			func() { web.lose(3, "a", event.ReasonClosed, 3).tell("a") },
			func() { s.observe("c", source.Keys{"new": source.KeyPending}) },
			func() { s.at(30).stock("b", "salt/minion/db/start", "db", `"again"`) },
			func() { s.observe("c", source.Keys{}) },
			func() { s.at(500) },
		} {
			if act(); looking {
				s.fleet.Snapshot(s.now)
			}
		}
		snapshots = append(snapshots, s.fleet.Snapshot(s.now))
	}
	told := func(s *Snapshot) (all []any) {
		for _, m := range s.Minions {
			all = append(all, m.ID, m.Cells, m.Condition)
		}
		return append(all, s.Masters, s.Moments(), s.Episodes(), s.Incidents())
	}
	if kept, fresh := told(snapshots[0]), told(snapshots[1]); !reflect.DeepEqual(kept, fresh) {
		t.Errorf("kept  %+v\nfresh %+v", kept, fresh)
	}
}

func TestDiagnosisPutsOnlyAPlainIDInACommand(t *testing.T) {
	const leftOut = "ID" + oddID
	for id, want := range map[string]string{"web-1.example": "web-1.example", "it's; rm": leftOut, "*": leftOut, "a,db1": leftOut, "-D": leftOut} {
		s := newScript(t)
		s.named(id).change(2, "b", event.LinkPending, event.ReasonKeyPending).tell("a")
		snapshot := s.fleet.Snapshot(s.now)
		d := snapshot.Diagnose(&snapshot.Minions[0])
		if d.Summary != "It takes jobs from a, but is deaf to b." || len(d.Findings) != 1 || !strings.HasSuffix(d.Findings[0].Try, "on b: salt-key -a "+want) {
			t.Errorf("%s: got %+v", id, d)
		}
	}
}
