package fleet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"brine/backend/source"
	"brine/internal/value"
)

// expectReactions compares the group of the first event.
func (s *script) expectReactions(want string) {
	s.Helper()
	snapshot := s.fleet.Snapshot(s.now)
	members, _ := snapshot.Members(snapshot.Events[0], snapshot.Events)
	var got []string
	for _, m := range members {
		text := m.Source + " " + string(m.Verdict.Class)
		for _, r := range m.Reactions {
			text += fmt.Sprintf(" [%s %s ran=%v]", r.Certainty, r.Data.Str("jid"), r.Ran())
		}
		got = append(got, text)
	}
	if strings.Join(got, "; ") != want {
		s.Errorf("got  %s\nwant %s", strings.Join(got, "; "), want)
	}
}

func (s *script) publish(jid, fun, target, user string) {
	s.event("a", "salt/job/"+jid+"/new", fmt.Sprintf(`{"jid": %q, "fun": %q, "tgt": %q, "user": %q}`, jid, fun, target, user))
}

func TestStockReactionsAreInferredFromMoreThanTiming(t *testing.T) {
	s := newScript(t)
	s.stock("a", "deploy", "web", `{"__pub_jid": "9"}`)
	s.stock("a", "deploy", "web", `{"__pub_jid": "9"}`)
	s.at(0.2).publish("1", "cmd.run", "lb*", "root")
	s.publish("2", "test.ping", "web", "root")
	s.publish("3", "test.echo", "web", "sudo_ann")
	s.publish("4", "cmd.run", "lb*", "root")
	s.at(9).publish("5", "test.arg", "web", "root")
	s.expectReactions("a unique [inferred 1 ran=true]; a probable-duplicate [inferred 4 ran=true]")
}

func TestReportedReactionsGoToTheirOwnEvents(t *testing.T) {
	s := newScript(t)
	s.stock("a", "deploy", "web", `{"__pub_jid": "9"}`)
	s.stock("a", "deploy", "web", `{"__pub_jid": "another"}`)
	s.stock("a", "deploy", "web", `{"__pub_jid": "9"}`)
	s.stock("b", "deploy", "web", `{"__pub_jid": "9"}`)
	for _, report := range [][3]string{{"a", "fired", "1"}, {"a", "fired", "2"}, {"a", "held", ""}, {"b", "fired", "3"}} {
		s.event(report[0], source.ReactorPrefix+report[1], fmt.Sprintf(`{"tag": "deploy", "minion": "web", "file": %q, "jid": %q}`, report[1], report[2]))
	}
	s.publish("4", "test.ping", "web", "root")
	s.expectReactions("a unique [reported 1 ran=true]; a probable-duplicate [reported  ran=false]; b copy [reported 3 ran=true]")
}

func TestAStockMinionIsBehindOnlyOnItsOwnWord(t *testing.T) {
	s := newScript(t)
	expect := func(want PillarState) {
		t.Helper()
		if got := s.fleet.Snapshot(s.now).Minion("web").Pillar; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	answer := func(fun, result string) {
		s.event("a", "salt/job/1/ret/web", fmt.Sprintf(`{"id": "web", "fun": %s, "return": %s}`, fun, result))
	}
	const both = `["pillar.raw", "pillar.items"]`
	answer(both, `{"pillar.raw": {"k": "old"}, "pillar.items": {"k": "**********"}}`)
	expect(PillarUnknown)
	answer(both, `{"pillar.raw": {"k": "old"}, "pillar.items": {"k": "new"}}`)
	expect(PillarBehind)
	served := parse(t, `{"k": "new"}`)
	s.observe("a", source.Pillar{Minion: "web", Digest: value.Digest(served), Data: served})
	expect(PillarBehind)
	answer(`"saltutil.refresh_pillar"`, `true`)
	expect(PillarSteady)
	answer(`"pillar.raw"`, `{"k": "**********"}`)
	expect(PillarSteady)
	answer(`"pillar.raw"`, `{"k": "older"}`)
	expect(PillarBehind)
	s.event("b", "salt/job/2/ret/web", `{"id": "web", "fun": "pillar.raw", "return": {"k": "new"}}`)
	expect(PillarBehind)
}

func TestSkewLeavesCloseTimesUnordered(t *testing.T) {
	s := newScript(t)
	s.observe("b", source.Skew{Ahead: time.Minute, Within: time.Second})
	snapshot := s.fleet.Snapshot(s.now)
	if snapshot.Ordered("a", seconds(1), "b", seconds(1.5)) || !snapshot.Ordered("b", seconds(1), "b", seconds(1.5)) || !snapshot.Ordered("a", seconds(1), "b", seconds(3)) {
		t.Error("an order was invented, or lost")
	}
}
