package fleet

import (
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"brine/internal/event"
	"brine/internal/metrics"
)

const (
	// A minion whose report has expired is counted as silent for this long, and then forgotten.
	forgetAfter = time.Hour
	maxMinions  = 200_000
	// A minion says how long its report lasts and how long it was deaf, so neither is believed past this.
	longestClaim = 30 * 24 * time.Hour
)

func linkStates() [9]event.LinkState {
	return [...]event.LinkState{
		event.LinkUp, event.LinkStandby, event.LinkConnecting, event.LinkProbing, event.LinkDown,
		event.LinkPending, event.LinkRejected, event.LinkUntrusted, event.LinkStopped,
	}
}

// minion is what is kept of a link report: 64 bytes.
type minion struct {
	epoch                uint64
	report, counted      int64 // the sequence numbers of the last report, and of the last transition counted
	expires              int64 // in Unix seconds, by our clock
	deafSince            int64 // in Unix milliseconds, by the minion's clock; 0 unless it holds no master
	waiting, dropped     uint32
	links                [9]uint8 // how many are in each of linkStates
	stale, away, unsaved bool
}

type links struct {
	since   time.Time
	minions map[string]minion

	failovers, failbacks, losses, dropped, deafSeconds float64
}

func (l *links) observe(r event.LinkReport, now time.Time) {
	before, known := l.minions[r.Minion]
	if !known && len(l.minions) >= maxMinions {
		return
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(r.Epoch))
	if before.epoch != hash.Sum64() {
		before = minion{epoch: hash.Sum64(), counted: -1}
	} else if r.Sequence < before.report {
		return
	}
	m := minion{
		epoch: before.epoch, report: r.Sequence, counted: before.counted, deafSince: before.deafSince,
		expires: now.Add(min(r.TTL, longestClaim)).Unix(), stale: r.Pillar.Stale, unsaved: r.Outbox.Unsaved,
		waiting: clamp(r.Outbox.Waiting), dropped: clamp(r.Outbox.Dropped),
	}
	states := linkStates()
	for i, link := range r.Links {
		if state := slices.Index(states[:], link.State); state >= 0 && m.links[state] < math.MaxUint8 {
			m.links[state]++
		}
		m.away = m.away || r.Failover && i > 0 && link.State == event.LinkUp
	}
	if m.dropped > before.dropped {
		l.dropped += float64(m.dropped - before.dropped)
	}
	l.countTransitions(&m, r, now)
	if slices.ContainsFunc(r.Links, func(link event.Link) bool { return link.State == event.LinkStopped }) {
		delete(l.minions, r.Minion) // a minion that says goodbye is not silent
		return
	}
	l.minions[strings.Clone(r.Minion)] = m
}

func clamp(n int64) uint32 { return uint32(min(max(n, 0), math.MaxUint32)) }

// countTransitions counts those that are new. A minion is deaf from when it last heard its last master until a link is up.
func (l *links) countTransitions(m *minion, r event.LinkReport, now time.Time) {
	up := int(m.links[0]) // wound back to what it was before the first of the transitions
	for _, t := range r.Transitions {
		up -= change(t)
	}
	for _, t := range r.Transitions {
		if up += change(t); t.Sequence <= m.counted {
			continue
		}
		m.counted = t.Sequence
		// Reports repeat recent transitions, which the process before this one may have counted.
		isNews := r.Time.Sub(t.Time) <= now.Sub(l.since)
		if !t.LastHeard.IsZero() && up <= 0 {
			m.deafSince = t.LastHeard.UnixMilli()
		}
		if isNews {
			l.count(t, m.deafSince)
		}
		if t.To == event.LinkUp {
			m.deafSince = 0
		}
	}
}

func change(t event.Transition) int {
	switch {
	case t.From == t.To:
		return 0
	case t.To == event.LinkUp:
		return 1
	case t.From == event.LinkUp:
		return -1
	}
	return 0
}

func (l *links) count(t event.Transition, deafSince int64) {
	if t.From == event.LinkUp && t.To.Failing() {
		l.losses++
	}
	if t.To != event.LinkUp {
		return
	}
	if deafSince != 0 {
		l.deafSeconds += min(max(t.Time.Sub(time.UnixMilli(deafSince)), 0), longestClaim).Seconds()
	}
	switch t.Reason {
	case event.ReasonFailover:
		l.failovers++
	case event.ReasonFailback:
		l.failbacks++
	}
}

// census sums the minions whose reports are current.
type census struct {
	reporting, silent, stale, away, unsaved, waiting, deepest float64
	links                                                     [9]float64
}

func (t *Tally) census() (c census) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	forgotten := now.Add(-forgetAfter).Unix()
	maps.DeleteFunc(t.links.minions, func(_ string, m minion) bool { return m.expires < forgotten })
	for _, m := range t.links.minions {
		if m.expires < now.Unix() {
			c.silent++
			continue
		}
		c.reporting++
		c.waiting, c.deepest = c.waiting+float64(m.waiting), max(c.deepest, float64(m.waiting))
		if m.stale {
			c.stale++
		}
		if m.unsaved {
			c.unsaved++
		}
		if m.away {
			c.away++
		}
		for state, count := range m.links {
			c.links[state] += float64(count)
		}
	}
	return c
}

func (t *Tally) describeLinks(registry *metrics.Registry, labels []string) {
	gauge := func(name, help string, read func(census) float64) {
		registry.Gauge(name, help, func() float64 { return read(t.census()) }, labels...)
	}
	gauge("brine_minions_reporting", "Minions whose link report is current.", func(c census) float64 { return c.reporting })
	gauge("brine_minions_silent", "Minions whose link report expired within the last hour.", func(c census) float64 { return c.silent })
	gauge("brine_minions_on_standby", "Failover minions that hold a master other than their first.", func(c census) float64 { return c.away })
	gauge("brine_minions_stale_pillar", "Minions whose last pillar refresh failed.", func(c census) float64 { return c.stale })
	gauge("brine_minions_outbox_unsaved", "Minions that cannot write their outbox.", func(c census) float64 { return c.unsaved })
	gauge("brine_outbox_waiting", "Returns and events in minions' outboxes.", func(c census) float64 { return c.waiting })
	gauge("brine_outbox_deepest", "Returns and events in the fullest outbox.", func(c census) float64 { return c.deepest })
	registry.Collect(metrics.KindGauge, "brine_links", "Links of reporting minions to each of their masters.", func(emit metrics.Emit) {
		c := t.census()
		for i, state := range linkStates() {
			emit(c.links[i], slices.Concat(labels, []string{"state", string(state)})...)
		}
	})
	counter := func(name, help string, total *float64) {
		registry.Collect(metrics.KindCounter, name, help, func(emit metrics.Emit) {
			t.mu.Lock()
			defer t.mu.Unlock()
			emit(*total, labels...)
		})
	}
	counter("brine_failovers_total", "Times that a minion took another master because one was lost.", &t.links.failovers)
	counter("brine_failbacks_total", "Times that a minion went back to its first master.", &t.links.failbacks)
	counter("brine_link_losses_total", "Links that were up and failed.", &t.links.losses)
	counter("brine_deaf_seconds_total", "Time for which minions heard no master, counted once they hear one again.", &t.links.deafSeconds)
	counter("brine_outbox_dropped_total", "Returns and events that minions gave up.", &t.links.dropped)
}
