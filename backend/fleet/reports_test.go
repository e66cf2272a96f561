package fleet

import (
	"testing"
	"time"

	"brine/backend/source"
	"brine/internal/event"
)

func TestKilledMasterThenFailback(t *testing.T) {
	s := newScript(t)
	m := s.onPrimary()
	s.expect("ok: up/reported standby/reported")
	s.at(10).observe("a", source.Gap{Down: true})
	s.expect("unknown: unknown/unknown unknown/unknown")
	m.lose(10, "a", event.ReasonClosed, 9.5).change(10.5, "b", event.LinkUp, event.ReasonFailover).tell("b")
	s.expect("degraded: down/reported up/reported")
	s.at(20).observe("a", source.Connected{})
	m.change(21, "a", event.LinkProbing, event.ReasonFailback).tell("b")
	m.change(24, "a", event.LinkUp, event.ReasonFailback).change(24, "b", event.LinkStandby, event.ReasonFailback).tell("a")
	s.at(25).presence("b", false)
	s.expect("ok: up/reported standby/reported")
	s.expectStory("0 started; 1 joined a; 10 lost a; 10.5 failed-over a b deaf 1s; 21 probing a; 24 failed-back b a",
		"0 starting; 1 ok a; 9.5 deaf; 10.5 ok b; 24 ok a")
}

func TestDeafnessIsToldAfterwardsAndReplacesWhatWasUnknown(t *testing.T) {
	s := newScript(t)
	m := s.onPrimary()
	s.at(15).presence("a", false)
	s.expect("gone: gone/reported unknown/unknown")
	s.expectStory("0 started; 1 joined a; 15 vanished", "0 starting; 1 ok a; 15 gone")
	m.lose(15, "a", event.ReasonPublishSilent, 10).change(16, "b", event.LinkDown, event.ReasonResolve)
	s.at(40).presence("a", true)
	m.change(40, "a", event.LinkUp, event.ReasonReconnect).tell("a")
	s.expectStory("0 started; 1 joined a; 15 lost a; 16 failed b; 40 reconnected a deaf 30s", "0 starting; 1 ok a; 10 deaf; 40 ok a")
}

func TestHotMinionIsNotDeafWhileItHoldsOneMaster(t *testing.T) {
	s := newScript(t)
	m := s.minion("one", "a", "b").change(1, "a", event.LinkUp, event.ReasonStart).change(1, "b", event.LinkUp, event.ReasonStart).tell("a", "b")
	s.at(5).observe("a", source.Gap{Down: true})
	s.expect("ok: up/reported up/reported") // a change would still be heard through b
	m.lose(9, "a", event.ReasonRequestSilent, 4).tell("b")
	m.change(20, "a", event.LinkUp, event.ReasonReconnect).tell("b")
	s.expectStory("1 started; 1 joined a; 1 joined b; 9 lost a; 20 reconnected a", "1 ok a b; 4 ok b; 20 ok b a")
}

func TestNoNameResolvesAtStart(t *testing.T) {
	s := newScript(t)
	s.minion("one", "a", "b").change(0, "a", event.LinkDown, event.ReasonResolve).change(0, "b", event.LinkDown, event.ReasonResolve).
		change(30, "a", event.LinkUp, event.ReasonStart).tell("a")
	s.expectStory("0 started; 0 failed a; 0 failed b; 30 joined a deaf 30s", "0 deaf; 30 ok a")
}

func TestCleanStopNeverExpires(t *testing.T) {
	s := newScript(t)
	s.onPrimary().change(5, "a", event.LinkStopped, event.ReasonShutdown).change(5, "b", event.LinkStopped, event.ReasonShutdown).tell("a")
	s.at(6).presence("a", false)
	s.at(9000).expect("stopped: stopped/reported stopped/reported")
	s.expectStory("0 started; 1 joined a; 5 shut-down", "0 starting; 1 ok a; 5 stopped")
}

func TestKilledMinionThenRestart(t *testing.T) {
	for name, want := range map[string][2]string{
		"brine master": {"0 started; 1 joined a; 5 vanished; 20 started; 20 joined a", "0 starting; 1 ok a; 5 gone; 20 ok a"},
		"stock master": {"0 started; 1 joined a; 1 replaced inferred; 20 started; 20 joined a", "0 starting; 1 unknown; 20 ok a"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			old := s.onPrimary()
			if name == "brine master" {
				s.at(5).presence("a", false)
				s.at(20).presence("a", true)
			}
			s.at(20).minion("two", "a", "b").change(20, "a", event.LinkUp, event.ReasonStart).tell("a")
			old.tell("a") // held up on the way
			s.at(21).expectStory(want[0], want[1])
		})
	}
}

func TestExpiredReportIsUnknown(t *testing.T) {
	s := newScript(t)
	s.onPrimary()
	s.at(150).expect("ok: up/reported standby/reported")
	s.at(152).expect("unknown: unknown/unknown unknown/unknown")
	s.expectStory("0 started; 1 joined a; 151 lapsed unknown", "0 starting; 1 ok a; 151 unknown")
}

func TestMissedTransitionsLeaveUnknownTime(t *testing.T) {
	s := newScript(t)
	m := s.onPrimary()
	s.at(5)
	m.tell("a").lose(10, "a", event.ReasonClosed, 10).change(11, "b", event.LinkUp, event.ReasonFailover).change(50, "a", event.LinkProbing, event.ReasonFailback)
	m.report.Transitions = m.report.Transitions[4:]
	m.tell("b")
	s.expectStory("0 started; 1 joined a; 50 probing a", "0 starting; 1 ok a; 5 unknown; 50 ok b")
}

func TestWrongClockIsCorrected(t *testing.T) {
	s := newScript(t)
	m := s.minion("one", "a")
	m.skew = -time.Hour
	m.change(1, "a", event.LinkUp, event.ReasonStart).tell("a")
	s.at(2).expect("ok: up/reported /reported")
	s.expectStory("1 started; 1 joined a", "1 ok a")
}

func TestMastersAreMatchedByViaOrAddressOrGetAColumn(t *testing.T) {
	s := newScript(t)
	s.observe("b", source.Description{Addresses: []string{"192.0.2.2:4506"}})
	m := s.minion("one", "alpha.example.com", "192.0.2.2", "elsewhere")
	m.change(1, "alpha.example.com", event.LinkUp, event.ReasonStart).change(1, "elsewhere", event.LinkPending, event.ReasonKeyPending).tell("alpha.example.com")
	s.expect("degraded: up/reported standby/reported pending/reported")
	if third := s.fleet.Snapshot(s.now).Masters[2]; third.Name != "elsewhere" || third.Watched {
		t.Errorf("the third column is %+v", third)
	}
}

func TestMinionCannotSpeakForAnother(t *testing.T) {
	s := newScript(t)
	m := s.onPrimary()
	s.at(2).event("a", "brine/presence/web", `{"id": "db", "cmd": "_minion_event", "connected": false}`)
	m.change(3, "a", event.LinkStopped, event.ReasonShutdown).report.Sequence++
	forged := reportEvent(m.report)
	forged.Data.SetStr("id", "db")
	s.observe("a", forged)
	s.expect("ok: up/reported standby/reported")
}

func TestRestartInTheHistoryIsAGap(t *testing.T) {
	s := newScript(t)
	s.onPrimary()
	s.at(30).event("a", source.MasterStartTag, `{"id": "a"}`)
	s.expect("unknown: unknown/unknown unknown/unknown")
}

func TestSnapshotsDoNotChange(t *testing.T) {
	s := newScript(t)
	m := s.onPrimary()
	before := s.fleet.Snapshot(s.now)
	for i := range 200 {
		m.lose(float64(2+i), "a", event.ReasonClosed, 1).change(float64(2+i), "a", event.LinkUp, event.ReasonReconnect).tell("a")
		s.observe("a", source.Gap{Down: true})
		s.observe("a", source.Connected{})
	}
	if story := before.Story(before.Minion("web")); len(story.Moments) != 2 || len(before.Masters[0].Gaps) != 0 || len(before.Reports) != 1 {
		t.Errorf("the old snapshot now tells %+v", story)
	}
	if after := s.fleet.Snapshot(s.now); len(after.Minion("web").record.steps) != maxHistory || len(after.Masters[0].Gaps) != maxHistory {
		t.Error("the history is not bounded")
	}
}
