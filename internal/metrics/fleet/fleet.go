// Package fleet turns one master's events into metrics, for the master itself or for whoever watches it.
package fleet

import (
	"slices"
	"strings"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/metrics"
	"brine/internal/value"
)

// Tally counts a master's events. It is safe for concurrent use.
type Tally struct {
	events, jobs, duplicates *metrics.Counter
	returns, signIns         map[string]*metrics.Counter
	reactions                map[string]*metrics.Counter
	now                      func() time.Time

	mu    sync.Mutex
	links links
}

// New adds the fleet's metrics to registry. Labels go on every series. Without a registry it returns nil, which counts nothing.
func New(registry *metrics.Registry, now func() time.Time, labels ...string) *Tally {
	if registry == nil {
		return nil
	}
	by := func(name, help, label string, values ...string) map[string]*metrics.Counter {
		counters := map[string]*metrics.Counter{}
		for _, v := range values {
			counters[v] = registry.Counter(name, help, slices.Concat(labels, []string{label, v})...)
		}
		return counters
	}
	t := &Tally{
		now:        now,
		events:     registry.Counter("brine_events_total", "Events on the master's bus.", labels...),
		jobs:       registry.Counter("brine_jobs_total", "Jobs published.", labels...),
		duplicates: registry.Counter("brine_duplicates_total", "Events and returns that arrived again.", labels...),
		returns:    by("brine_returns_total", "Returns of jobs.", "result", "ok", "failed"),
		signIns:    by("brine_key_checks_total", "Sign-ins by what became of the key, while auth_events is on.", "result", "accept", "pend", "reject", "denied", "full"),
		reactions:  by("brine_reactor_problems_total", "Reactions that failed, and events held back as probable duplicates.", "kind", "error", "held"),
		links:      links{since: now(), minions: map[string]minion{}},
	}
	t.describeLinks(registry, labels)
	return t
}

// Observe counts one event. It never blocks for long.
func (t *Tally) Observe(e event.Event) {
	if t == nil {
		return
	}
	t.events.Inc()
	switch {
	case strings.HasPrefix(e.Tag, "salt/job/"):
		t.observeJob(e)
	case strings.HasPrefix(e.Tag, event.LinkTagPrefix):
		if report, ok := event.ParseLinkReport(e); ok {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.links.observe(report, t.now())
		}
	case e.Tag == event.DuplicateTag && !e.Data.Has("id"):
		t.Duplicate()
	case e.Tag == "salt/auth":
		count(t.signIns, e.Data.Str("act"))
	case strings.HasPrefix(e.Tag, "brine/reactor/"):
		count(t.reactions, strings.TrimPrefix(e.Tag, "brine/reactor/"))
	}
}

// Duplicate counts one that no event tells of, as on a stock master.
func (t *Tally) Duplicate() {
	if t != nil {
		t.duplicates.Inc()
	}
}

func count(counters map[string]*metrics.Counter, label string) {
	if counter, known := counters[label]; known {
		counter.Inc()
	}
}

func (t *Tally) observeJob(e event.Event) {
	switch {
	case e.Data.Str("fun") == "saltutil.find_job": // how clients wait, and nobody's work
	case strings.Contains(e.Tag, "/ret/"):
		if e.Data.Int("retcode") != 0 || e.Data.Get("success") == value.Bool(false) {
			t.returns["failed"].Inc()
		} else {
			t.returns["ok"].Inc()
		}
	case strings.HasSuffix(e.Tag, "/new") && !e.Data.Has("id"):
		t.jobs.Inc()
	}
}
