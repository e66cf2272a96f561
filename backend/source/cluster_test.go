package source

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestEachMemberOfAClusterIsSeenOnceAndThroughOneSource(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	c := newCluster([]*watcher{{name: "left"}, {name: "right"}})
	from := func(member string, delay time.Duration) Fact {
		e := event.Stamped("news", value.NewDict(), now.Add(time.Hour))
		event.Attribute(e.Data, member, delay, now)
		return NewEvent(e)
	}
	status := func(master, problem string, state event.MemberState) Fact {
		s := event.ClusterStatus{Master: master, Problem: problem, Members: []event.Member{{ID: "c", State: state}}}
		return NewEvent(event.Event{Tag: event.ClusterStatusTag, Data: s.Data()})
	}
	for _, step := range []struct {
		source string
		fact   Fact
		want   string
	}{
		{"left", Description{Member: "a"}, "left:Description"},
		{"right", Description{Member: "b"}, "right:Description"},
		{"left", from("b", 0), ""},
		{"left", from("a", time.Minute), "left:news@11:59"},
		{"left", from("c", 2*time.Minute), "c:Description c:Connected c:news@11:58"},
		{"right", from("c", 0), ""},
		{"left", from("c", 2*time.Hour), ""},
		{"left", Pillar{Member: "c"}, "c:Pillar"},
		{"left", Fingerprints{"web1": {{State: KeyAccepted}}, "odd": {{State: KeyDenied}}}, "c:map[web1:accepted] c:Fingerprints left:Fingerprints"},
		{"left", status("a", "", event.MemberSilent), "left:brine/cluster/status@12:00 c:Gap"},
		{"left", status("a", "", event.MemberUp), "left:brine/cluster/status@12:00 c:Connected"},
		{"left", status("a", "no route", event.MemberUp), "left:Notice left:brine/cluster/status@12:00 c:Gap"},
		{"right", from("c", 0), "c:Description c:Connected c:news@12:00"},
		{"left", status("a", "", event.MemberUp), "left:Notice left:brine/cluster/status@12:00"},
		{"left", from("c", 0), ""},
		{"right", Gap{Down: true, Reason: "closed"}, "right:Gap c:Gap"},
		{"recording", from("c", time.Minute), "recording:news@12:00"},
	} {
		var got []string
		for _, o := range c.spread([]Observation{{step.source, now, step.fact}}, now.Add(-time.Hour)) {
			text := strings.TrimPrefix(fmt.Sprintf("%T", o.Fact), "source.")
			switch fact := o.Fact.(type) {
			case Keys:
				text = fmt.Sprint(fact)
			case Event:
				text = fact.Tag + o.Time.Format("@15:04")
				if stamp, _ := fact.Time(); o.Source == "c" && (fact.Data.Has(event.ClusterKey) || stamp.Hour() != 13) {
					t.Errorf("the event is not as its member had it: %s", value.Repr(fact.Data))
				}
			}
			got = append(got, o.Source+":"+text)
		}
		testfleet.Expect(t, fmt.Sprintf("%s tells %v", step.source, step.fact), strings.Join(got, " "), step.want)
	}
}
