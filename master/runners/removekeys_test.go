package runners

import (
	"strings"
	"testing"

	"brine/internal/event"
)

func TestWhoseKeyIsKept(t *testing.T) {
	report := func(failover bool, states ...event.LinkState) map[string]event.LinkReport {
		r := event.LinkReport{Via: "m1", Failover: failover}
		for i, state := range states {
			r.Links = append(r.Links, event.Link{Master: []string{"m1", "m2"}[i], State: state})
		}
		return map[string]event.LinkReport{"web": r}
	}
	seen := map[string][]string{"web": nil}
	for name, c := range map[string]struct {
		known whereabouts
		want  string
	}{
		"its only master":           {whereabouts{reports: report(false, event.LinkUp), others: "db has several"}, ""},
		"hot, and up elsewhere":     {whereabouts{reports: report(false, event.LinkUp, event.LinkUp)}, "connected to the master m2"},
		"hot, the other was down":   {whereabouts{reports: report(false, event.LinkUp, event.LinkDown)}, "may be on m2"},
		"hot, and stopped":          {whereabouts{reports: report(false, event.LinkStopped, event.LinkStopped)}, ""},
		"a standby to fail over to": {whereabouts{reports: report(true, event.LinkUp, event.LinkStandby)}, "may be on m2"},
		"gone home":                 {whereabouts{reports: report(true, event.LinkStandby, event.LinkUp)}, "connected to the master m2"},
		"failover, and stopped":     {whereabouts{reports: report(true, event.LinkStopped, event.LinkStopped)}, "may be on m2"},
		"on another member":         {whereabouts{reports: report(false, event.LinkUp), elsewhere: map[string]string{"web": "m3"}}, "the master m3"},
		"slow":                      {whereabouts{reports: report(false, event.LinkUp), here: map[string]string{"web": "::1"}}, "connected to this master"},
		"stock, one master":         {whereabouts{configured: seen}, ""},
		"stock, two masters":        {whereabouts{configured: map[string][]string{"web": {"m1", "m2"}}}, "m1, m2"},
		"stock, among others":       {whereabouts{configured: seen, others: "db has several"}, "db has several"},
		"never seen":                {whereabouts{answering: true}, ""},
		"never seen, on a standby":  {whereabouts{}, "may be a standby"},
	} {
		if got := c.known.reasonToKeep("web"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
