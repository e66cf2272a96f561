package fleet

import (
	"fmt"
	"testing"

	"brine/internal/testfleet"
)

func TestAnOrchestrationIsAJobOfItsMaster(t *testing.T) {
	s := newScript(t)
	expect := func(jid, want string) {
		t.Helper()
		snapshot := s.fleet.Snapshot(s.now)
		o, _ := snapshot.Outcome(snapshot.Job(jid), "a")
		testfleet.Expect(t, jid, fmt.Sprint(len(snapshot.Jobs), " ", o.State, " ", len(o.Job.Orchestration.Steps), " ", o.Run != nil && o.Run.Failed == 1), want)
	}
	s.event("a", "salt/run/0/new", `{"fun": "runner.manage.up"}`)
	s.event("a", "salt/run/1/new", `{"fun": "runner.state.orch", "fun_args": ["up", {"orchestration_jid": "1"}]}`)
	s.event("a", "salt/run/1/args", `{"type": "state", "name": "roll", "tgt": "*", "args": {"batch": "2"}}`)
	s.event("a", "salt/run/1/args", `{"id": "web", "cmd": "_minion_event", "name": "sent by a minion"}`)
	s.at(600)
	expect("1", "1 running 1 false")
	s.event("a", "salt/run/1/ret", `{"fun": "runner.state.orch", "success": false, "return": {"retcode": 1, "data": {"m": {"salt_|-roll_|-roll_|-state": {"result": false}}}}}`)
	s.event("a", "salt/run/2/new", `{"fun": "runner.state.orchestrate"}`)
	s.event("a", "brine/master/start", `{"id": "a"}`)
	expect("1", "2 failed 1 true")
	expect("2", "2 no answer 0 false")
}
