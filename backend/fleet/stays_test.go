package fleet

import (
	"testing"

	"brine/backend/source"
)

func (s *script) start(on string) {
	s.event(on, "salt/auth", `{"id": "web", "act": "accept"}`)
	s.event(on, "salt/minion/web/start", `{"id": "web", "cmd": "_minion_event", "data": "started"}`)
}

func (s *script) answer(on string) { s.event(on, "salt/job/1/ret/web", `{"id": "web"}`) }

func TestStockFailoverIsInferredAfterSilence(t *testing.T) {
	s := newScript(t)
	s.at(1).start("a")
	s.expect("ok: seen/inferred unknown/unknown")
	s.at(20).answer("a")
	s.at(60).start("b")
	s.at(69).expect("ok: seen/inferred seen/inferred")
	s.at(70).expect("ok: left/inferred seen/inferred")
	s.at(100).start("a")
	s.at(110).expect("ok: seen/inferred left/inferred")
	s.expectStory("1 joined a inferred; 60 failed-over a b inferred; 100 failed-over b a inferred", "1 ok a; 20 unknown; 60 ok b; 60 unknown; 100 ok a")
}

func TestHearingFromTheOldMasterTakesAFailoverBack(t *testing.T) {
	s := newScript(t)
	s.at(1).answer("a")
	s.at(60).start("b")
	s.at(90).answer("a")
	s.expectStory("60 joined b inferred", "1 ok a; 60 ok a b")
}

func TestHotStockMinionNeverFailsOver(t *testing.T) {
	s := newScript(t)
	s.at(1).start("a")
	s.at(2).start("b")
	s.at(100).start("a") // as salt-call signs in
	s.at(200).observe("b", source.Gap{Down: true})
	s.at(210).observe("b", source.Connected{})
	s.at(220).start("b")
	s.at(300).expect("ok: seen/inferred seen/inferred")
	s.expectStory("1 joined a inferred; 2 joined b inferred; 220 joined b inferred", "1 ok a; 2 ok a b; 200 ok a; 220 ok a b")
}

func TestNothingIsInferredAcrossAGap(t *testing.T) {
	s := newScript(t)
	s.at(1).start("a")
	s.at(30).observe("a", source.Gap{Missed: 3})
	s.expect("unknown: unknown/unknown unknown/unknown")
	s.at(60).start("b")
	s.at(80).expect("ok: unknown/unknown seen/inferred")
	s.expectStory("1 joined a inferred; 60 turned-up a b unknown", "1 ok a; 30 unknown; 60 ok b")
}

func TestBrineMasterVouchesForAStockMinion(t *testing.T) {
	s := newScript(t)
	s.at(1).presence("a", true)
	s.expect("ok: up/reported unknown/unknown")
	s.at(5).presence("a", false)
	s.expect("gone: gone/reported unknown/unknown")
	s.at(8).presence("b", true)
	s.at(20).expect("ok: left/inferred up/reported")
	s.expectStory("1 joined a; 5 vanished a; 8 failed-over a b inferred", "1 ok a; 5 gone; 8 ok b")
}

func TestStockPresenceIsOnlyAGuess(t *testing.T) {
	s := newScript(t)
	s.at(1).event("a", source.StockPresentTag, `{"present": ["web"]}`)
	s.expect("ok: seen/inferred unknown/unknown")
	s.at(61).event("a", source.StockChangeTag, `{"new": [], "lost": ["web"]}`)
	s.expect("gone: gone/inferred unknown/unknown")
}

func TestKeys(t *testing.T) {
	s := newScript(t)
	s.observe("a", source.Keys{"web": source.KeyPending})
	s.observe("b", source.Keys{})
	s.expect("deaf: pending/reported /reported")
	s.event("a", "salt/key", `{"id": "web", "act": "accepted"}`)
	s.event("a", "salt/auth", `{"id": "web", "act": "denied"}`)
	s.expect("unknown: unknown/unknown /reported")
	s.observe("a", source.Keys{})
	if left := s.fleet.Snapshot(s.now).Minions; len(left) != 0 {
		t.Errorf("a minion known only by a deleted key stays: %+v", left)
	}
}

func TestAnUnansweredPingShowsAStockMinionDeaf(t *testing.T) {
	s := newScript(t)
	ping := func(from, jid string) {
		s.event(from, "salt/job/"+jid+"/new", `{"jid": "`+jid+`", "fun": "test.ping", "tgt_type": "glob", "minions": ["web"]}`)
	}
	s.stock("a", "hello", "web", "1")
	ping("b", "0")
	s.at(10).expect("ok: seen/inferred unknown/unknown") // b may be its standby
	s.event("b", "salt/job/0/ret/web", `{"id": "web"}`)
	ping("a", "1")
	ping("b", "1")
	s.event("a", "salt/job/1/ret/web", `{"id": "web"}`) // one job id is run once
	s.at(30).expect("ok: seen/inferred seen/inferred")
	ping("b", "2")
	s.at(39).expect("ok: seen/inferred seen/inferred")
	s.at(40).expect("degraded: seen/inferred silent/inferred")
	ping("a", "3")
	s.at(50).expect("deaf: silent/inferred silent/inferred")
	s.observe("a", source.Gap{})
	s.event("b", "salt/job/4/ret/web", `{"id": "web"}`)
	s.expect("ok: unknown/unknown seen/inferred")
}
