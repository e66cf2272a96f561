package fleet

import (
	"fmt"
	"strings"
	"testing"

	"brine/backend/source"
	"brine/internal/event"
)

func (s *script) announce(from, jid, fun, arg string) {
	s.event(from, "salt/job/"+jid+"/new", fmt.Sprintf(`{"jid": %q, "fun": %q, "arg": [%s], "tgt": "*", "minions": ["web"]}`, jid, fun, arg))
}

func (s *script) returns(from, jid, fun, arg, rest string) {
	s.event(from, "salt/job/"+jid+"/ret/web", fmt.Sprintf(`{"id": "web", "jid": %q, "fun": %q, "fun_args": [%s], %s}`, jid, fun, arg, rest))
}

// poll asks after job 1, and web answers unless the answer is empty.
func (s *script) poll(answer string) {
	jid := "poll" + s.now.Format("0405")
	if s.announce("a", jid, FindJob, `"1"`); answer != "" {
		s.returns("a", jid, FindJob, `"1"`, `"return": `+answer)
	}
}

func (s *script) expectJob(want JobState, evidence JobEvidence) {
	s.Helper()
	snapshot := s.fleet.Snapshot(s.now)
	o, _ := snapshot.Outcome(snapshot.Job("1"), "web")
	if o.State != want || o.Evidence != evidence || len(snapshot.Jobs) != 1 || snapshot.Tally(o.Job)[want] != 1 {
		s.Errorf("at %v: %s by %d in %d jobs, want %s by %d in one", s.now.Sub(dawn), o.State, o.Evidence, len(snapshot.Jobs), want, evidence)
	}
}

func TestSilenceAloneIsNeverCalledNeverReceived(t *testing.T) {
	s := newScript(t)
	s.announce("a", "1", "test.sleep", "")
	s.at(5).expectJob(JobWaiting, BySilence)
	s.at(16).expectJob(JobNoAnswer, BySilence)
	s.poll("")
	s.at(27).expectJob(JobNoAnswer, ByIgnoredPoll)
	s.poll("{}") // too late to tell from a lost return
	s.at(40).expectJob(JobNoAnswer, ByDenial)
}

func TestPollsFoldIntoTheirJob(t *testing.T) {
	s := newScript(t)
	s.announce("a", "1", "test.sleep", "")
	s.at(5).poll(`{"fun": "test.sleep"}`)
	s.at(20).expectJob(JobRunning, ByPoll)
	s.at(40).expectJob(JobNoAnswer, ByPoll)
	s.poll(`{"fun": "test.sleep"}`)
	s.at(50).poll("{}")
	s.at(51).expectJob(JobRunning, ByPoll) // the return may be just behind
	s.at(55).expectJob(JobNoAnswer, ByEnding)
	before := s.fleet.Snapshot(s.now)
	s.returns("a", "1", "test.sleep", "", `"return": true, "retcode": 0`)
	s.expectJob(JobDone, BySilence)
	if job := before.Jobs[0]; job.Polls != 3 || before.Tally(job)[JobNoAnswer] != 1 {
		t.Errorf("an earlier snapshot now has %d polls and %v", job.Polls, before.Tally(job))
	}
}

func TestNeverReceivedNeedsEvidence(t *testing.T) {
	s := newScript(t)
	s.announce("a", "1", "test.sleep", "")
	s.at(5).poll("{}")
	s.at(9).expectJob(JobNeverReceived, ByDenial)

	s = newScript(t)
	s.onPrimary()
	s.at(2).announce("b", "1", "test.ping", "")
	s.expectJob(JobNeverReceived, ByAbsence)
	s.announce("a", "1", "test.ping", "") // the same job, on the master that it holds
	s.expectJob(JobWaiting, BySilence)
	s.returns("a", "1", "test.ping", "", `"return": true`)
	s.returns("b", "1", "test.ping", "", `"return": true`)
	s.expectJob(JobDone, BySilence)
}

func TestAGapMayHideAReturn(t *testing.T) {
	s := newScript(t)
	s.announce("a", "1", "test.sleep", "")
	s.at(1).observe("b", source.Gap{Down: true})
	s.expectJob(JobWaiting, BySilence)
	s.at(2).observe("a", source.Gap{Missed: 3})
	s.at(5).poll("{}")
	s.at(60).expectJob(JobUnknown, ByGap)
}

func TestWhatCountsAsFailed(t *testing.T) {
	const states = `{"file_|-a_|-/a_|-managed": {"result": true, "changes": {"diff": "x"}}, "cmd_|-b_|-b_|-run": {"result": %s, "changes": {}}}`
	for _, c := range []struct {
		fun, rest string
		want      JobState
		run       string
	}{
		{"cmd.run", `"return": "", "retcode": 1, "success": true`, JobFailed, ""},
		{"no.such", `"return": "", "success": false`, JobFailed, ""},
		{"a.b", `"return": {}, "retcode": {"a.b": 0, "c.d": 2}`, JobFailed, ""},
		{"a.b", `"return": {}, "retcode": {"a.b": 0}, "success": {"a.b": true}`, JobDone, ""},
		{"state.apply", `"return": ` + fmt.Sprintf(states, "false"), JobFailed, "2 1 1 false false"},
		{"state.apply", `"return": ` + fmt.Sprintf(states, "null"), JobDone, "2 2 0 true false"},
		{"state.apply", `"return": ["No matching sls"]`, JobFailed, "0 0 0 false true"},
		{"state.high", `"return": {}, "retcode": 2`, JobFailed, "0 0 0 false true"},
		{"state.show_sls", `"return": {}`, JobDone, ""},
	} {
		s, got := newScript(t), ""
		s.returns("a", "1", c.fun, "", c.rest)
		s.expectJob(c.want, BySilence)
		if r := s.fleet.Snapshot(s.now).Minion("web").LastStateRun(); r != nil {
			got = fmt.Sprint(r.States, r.Changed, r.Failed, r.Test, r.Refused)
		}
		if got != c.run {
			t.Errorf("%s: the last run is %q, want %q", c.rest, got, c.run)
		}
	}
}

func TestJobsAreBoundedAndTheLastStateRunOutlivesThem(t *testing.T) {
	s := newScript(t)
	s.returns("a", "0", "state.apply", "", `"return": {"a_|-b_|-c_|-d": {"result": false}}`)
	large := parse(t, `{"id": "web", "fun": "cmd.run"}`).SetStr("return", strings.Repeat("x", 64<<10))
	for i := range maxJobs {
		s.fleet.applyJobEvent(0, s.now, source.Event{Event: event.Event{Tag: event.ReturnTag(fmt.Sprint(i+1), "web"), Data: large}})
	}
	snapshot := s.fleet.Snapshot(s.now)
	newest, _ := snapshot.Outcome(snapshot.Jobs[0], "web")
	oldest, _ := snapshot.Outcome(snapshot.Job("1"), "web")
	if len(snapshot.Jobs) != maxJobs || s.fleet.jobs.weight > maxReturnBytes || newest.Return.Data == nil || oldest.Return.Data != nil || oldest.State != JobDone {
		t.Errorf("%d jobs of %d bytes; the oldest is %s", len(snapshot.Jobs), s.fleet.jobs.weight, oldest.State)
	}
	if run := snapshot.Minion("web").LastStateRun(); run == nil || run.Failed != 1 {
		t.Errorf("the last state run is %+v", run)
	}
}

func TestMastersDisagreeOnlyOnWhatBothKnow(t *testing.T) {
	s := newScript(t)
	hold := func(from string, state source.KeyState, sum string) {
		s.observe(from, source.Keys{"web": state})
		s.observe(from, source.Fingerprints{"web": {{State: state, Sum: sum}}})
	}
	expect := func(want Dispute, compared int) {
		t.Helper()
		snapshot := s.fleet.Snapshot(s.now)
		if got := snapshot.Disputes(snapshot.Minion("web")); got != want || snapshot.Agreement.KeysCompared != compared {
			t.Errorf("disputes %b, want %b; %+v", got, want, snapshot.Agreement)
		}
	}
	hold("a", source.KeyAccepted, "aa")
	expect(0, 0)
	s.observe("b", source.Keys{})
	expect(OnKeyState, 1)
	hold("b", source.KeyPending, "bb")
	expect(OnKeyState|OnFingerprint, 1)
	hold("b", source.KeyAccepted, "aa")
	s.announce("a", "1", "test.ping", "")
	s.announce("b", "2", "test.ping", "")
	s.returns("a", "1", "test.ping", "", `"return": true`)
	expect(0, 1)
	s.at(20)
	expect(OnPresence, 1)
	s.minion("one", "a", "b").change(21, "a", event.LinkUp, event.ReasonStart).tell("a") // b is its standby
	expect(0, 1)
}
