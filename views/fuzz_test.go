package views

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
)

// Whatever two events say, every view fits its screen and holds nothing that a terminal would act on.
func FuzzEvents(f *testing.F) {
	const job = "salt/job/20270115080000000000/"
	now := time.Unix(1_800_000_000, 0)
	report := event.LinkReport{
		Minion: "a", Epoch: "e", Sequence: 1, Time: now, TTL: time.Minute, Via: "m", Links: []event.Link{{Master: "m", State: event.LinkUp, Since: now}},
		Transitions: []event.Transition{{Sequence: 1, Time: now, Master: "m", From: event.LinkUp, To: event.LinkDown, Reason: event.ReasonClosed}},
	}
	f.Add(job+"new", `{"jid": "20270115080000000000", "fun": "state.apply", "arg": ["x"], "minions": ["a", "b"], "tgt": "*"}`,
		job+"ret/a", `{"id": "a", "fun": "state.apply", "retcode": 2, "return": {"a_|-b_|-c_|-d": {"result": false, "comment": "\u001b[2J", "changes": {"diff": "x"}, "duration": 1}}}`)
	f.Add("salt/auth", `{"id": "a", "act": "pend", "pub": "k"}`, "salt/presence/change", `{"new": ["a"], "lost": ["b"]}`)
	f.Add("salt/run/1/new", `{"fun": "runner.state.orch", "jid": "1"}`, "salt/run/1/ret", `{"fun": "runner.state.orch", "jid": "1", "return": {"data": {"m": {}}}}`)
	f.Add("salt/minion/a/start", `{"id": "a", "_stamp": "2027-01-15T08:00:00"}`, report.Tag(), `{"id": "a", "data": `+value.JSON(report.Data())+`}`)
	f.Fuzz(func(t *testing.T, firstTag, firstData, secondTag, secondData string) {
		folded := fleet.New()
		facts := []source.Fact{source.Description{Where: "m"}, source.Connected{}, source.Keys{"a": "accepted"}}
		for _, written := range [][2]string{{firstTag, firstData}, {secondTag, secondData}} {
			data, err := value.RequireDict(value.DecodeJSON(written[1]))
			if err != nil {
				return
			}
			facts = append(facts, source.NewEvent(event.Event{Tag: written[0], Data: data}))
		}
		for _, fact := range facts {
			folded.Apply(source.Observation{Source: "m", Time: now, Fact: fact})
		}
		snapshot := folded.Snapshot(now)
		for view := range 2 * ViewCount {
			state := State{Width: 80, Height: 24, Zone: time.UTC, View: view / 2, Expanded: view%2 == 1, InDetail: view%2 == 1}
			lines := strings.Split(Render(snapshot, &state).Text, "\n")
			for i, line := range lines {
				if i >= state.Height || ansi.StringWidth(line) > state.Width || Clean(line) != line {
					t.Fatalf("%s, line %d: %q", state.View, i+1, line)
				}
			}
		}
	})
}
