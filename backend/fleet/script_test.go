package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
)

var dawn = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)

// script feeds a fleet with two sources, a and b. Its times are seconds after dawn.
type script struct {
	*testing.T
	fleet *Fleet
	now   time.Time
}

func newScript(t *testing.T) *script {
	s := &script{t, New(), dawn}
	for _, name := range []string{"a", "b"} {
		s.observe(name, source.Description{})
		s.observe(name, source.Connected{})
	}
	return s
}

func seconds(n float64) time.Time { return dawn.Add(time.Duration(n * float64(time.Second))) }

func (s *script) at(n float64) *script {
	s.now = seconds(n)
	return s
}

func (s *script) observe(from string, fact source.Fact) {
	s.fleet.Apply(source.Observation{Source: from, Time: s.now, Fact: fact})
}

func parse(t testing.TB, text string) *value.Dict {
	data, err := value.RequireDict(value.DecodeJSON(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func (s *script) event(from, tag, data string) {
	s.observe(from, source.NewEvent(event.Event{Tag: tag, Data: parse(s, data)}))
}

func (s *script) presence(from string, connected bool) {
	s.event(from, "brine/presence/web", fmt.Sprintf(`{"id": "web", "connected": %v}`, connected))
}

// expect compares the minion web's condition and cells, each as state/certainty.
func (s *script) expect(want string) {
	s.Helper()
	m := s.fleet.Snapshot(s.now).Minion("web")
	got := m.Condition.String() + ":"
	for _, cell := range m.Cells {
		got += fmt.Sprintf(" %s/%s", cell.State, cell.Certainty)
	}
	if got != want {
		s.Errorf("at %v:\n got %s\nwant %s", s.now.Sub(dawn), got, want)
	}
}

// expectStory compares the minion web's moments and spans.
func (s *script) expectStory(moments, spans string) {
	s.Helper()
	snapshot := s.fleet.Snapshot(s.now)
	story := snapshot.Story(snapshot.Minion("web"))
	var told, drawn []string
	for _, m := range story.Moments {
		words := []string{fmt.Sprint(m.Time.Sub(dawn).Seconds()), string(m.Kind), m.From, m.Master}
		if m.Deaf > 0 {
			words = append(words, "deaf "+m.Deaf.String())
		}
		if m.Certainty != Reported {
			words = append(words, m.Certainty.String())
		}
		told = append(told, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	for _, span := range story.Spans {
		text := fmt.Sprintf("%v %s", span.From.Sub(dawn).Round(time.Millisecond).Seconds(), span.Condition)
		for _, column := range span.Columns {
			text += " " + snapshot.Masters[column].Name
		}
		drawn = append(drawn, text)
	}
	if got := strings.Join(told, "; "); got != moments {
		s.Errorf("moments:\n got %s\nwant %s", got, moments)
	}
	if got := strings.Join(drawn, "; "); got != spans {
		s.Errorf("spans:\n got %s\nwant %s", got, spans)
	}
}

// reporter is one process of a brine minion called web.
type reporter struct {
	*script
	report event.LinkReport
	skew   time.Duration
}

func (s *script) minion(epoch string, masters ...string) *reporter {
	r := &reporter{script: s, report: event.LinkReport{Minion: "web", Epoch: epoch, TTL: 150 * time.Second}}
	for _, master := range masters {
		r.report.Links = append(r.report.Links, event.Link{Master: master, State: event.LinkStandby, Since: s.now})
	}
	return r
}

func (r *reporter) change(at float64, master string, to event.LinkState, reason event.Reason) *reporter {
	r.at(at)
	link := &r.report.Links[slices.IndexFunc(r.report.Links, func(l event.Link) bool { return l.Master == master })]
	sequence := int64(1)
	if n := len(r.report.Transitions); n > 0 {
		sequence = r.report.Transitions[n-1].Sequence + 1
	}
	r.report.Transitions = append(r.report.Transitions, event.Transition{
		Sequence: sequence, Time: r.now.Add(r.skew), Master: master, From: link.State, To: to, Reason: reason,
	})
	link.State, link.Reason, link.Since = to, reason, r.now.Add(r.skew)
	return r
}

func (r *reporter) lose(at float64, master string, reason event.Reason, lastHeard float64) *reporter {
	r.change(at, master, event.LinkDown, reason)
	r.report.Transitions[len(r.report.Transitions)-1].LastHeard = seconds(lastHeard).Add(r.skew)
	return r
}

// tell sends a report to each master, which arrives at the source named by its first letter.
func (r *reporter) tell(masters ...string) *reporter {
	r.report.Sequence++
	r.report.Time = r.now.Add(r.skew)
	for _, r.report.Via = range masters {
		r.observe(r.report.Via[:1], reportEvent(r.report))
	}
	return r
}

func reportEvent(report event.LinkReport) source.Event {
	data := value.NewDict().SetStr("id", report.Minion).SetStr("cmd", "_minion_event").Set("data", report.Data())
	return source.NewEvent(event.Event{Tag: report.Tag(), Data: data})
}

// onPrimary is a failover minion that came up on a at second 1.
func (s *script) onPrimary() *reporter {
	return s.minion("one", "a", "b").change(0, "a", event.LinkConnecting, event.ReasonStart).change(1, "a", event.LinkUp, event.ReasonStart).tell("a")
}
