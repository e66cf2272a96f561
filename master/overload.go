package master

import (
	"slices"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/metrics"
	"brine/internal/value"
)

const (
	overloadReportEvery = 10 * time.Second
	overloadCulprits    = 5
)

// overloads counts what the master slowed or refused to protect itself, and tells of each kind now and then.
type overloads struct {
	counters *metrics.Counters

	mu       sync.Mutex
	episodes map[event.OverloadKind]*episode
}

type episode struct {
	count    int64
	culprits []string
	reported time.Time
}

func newOverloads(registry *metrics.Registry) *overloads {
	var kinds []string
	for _, kind := range event.OverloadKinds() {
		kinds = append(kinds, string(kind))
	}
	return &overloads{
		counters: registry.Counters("brine_master_overload_total", "Requests slowed or refused, and readers dropped, to protect the master.", "kind", kinds...),
		episodes: map[event.OverloadKind]*episode{},
	}
}

// note counts one case. culprit is a minion's id or a peer's address, or empty. It never blocks.
func (o *overloads) note(kind event.OverloadKind, culprit string) {
	o.counters.With(string(kind)).Inc()
	o.mu.Lock()
	defer o.mu.Unlock()
	e := o.episodes[kind]
	if e == nil {
		e = &episode{}
		o.episodes[kind] = e
	}
	if e.count++; culprit != "" && len(e.culprits) < overloadCulprits && !slices.Contains(e.culprits, culprit) {
		e.culprits = append(e.culprits, culprit)
	}
}

// due returns the data of the events to fire now.
func (o *overloads) due(now time.Time) (reports []*value.Dict) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for kind, e := range o.episodes {
		if e.count > 0 && now.Sub(e.reported) >= overloadReportEvery {
			reports = append(reports, value.NewDict().SetStr("kind", string(kind)).SetStr("what", kind.Describe()).
				Set("count", value.Int(e.count)).Set("from", value.FromStrings(e.culprits)))
			*e = episode{reported: now}
		}
	}
	return reports
}

func (m *Master) reportOverloads(now time.Time) {
	for _, report := range m.overloads.due(now) {
		m.log.Warn("overload: "+report.Str("what"), "count", report.Int("count"), "from", value.Strings(report.Get("from")))
		m.fire(event.OverloadTag, report)
	}
}
