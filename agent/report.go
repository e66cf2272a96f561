package agent

import (
	"slices"
	"time"

	"brine/internal/event"
)

const (
	transitionsKept = 64
	// A report repeats the transitions of this long, for consoles that missed an earlier one.
	transitionsRepeated = 10 * time.Minute
	// A report expires once this many have failed to follow it.
	reportsMissed = 2.5
)

// reportSoon has a fresh link report go to every master that is held.
func (a *Agent) reportSoon() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reportSoonLocked()
}

func (a *Agent) reportSoonLocked() {
	a.reports++
	a.wakeDeliveries()
}

func (a *Agent) reportLocked(p *peer) event.LinkReport {
	now := time.Now()
	first := slices.IndexFunc(a.transitions, func(t event.Transition) bool {
		return t.Sequence >= p.toldUpTo || now.Sub(t.Time) < transitionsRepeated
	})
	waiting, dropped := a.box.Status()
	return event.LinkReport{
		Minion: a.config.ID, Epoch: a.epoch, Sequence: a.reports, Time: now,
		TTL: time.Duration(reportsMissed * float64(a.config.Brine.LinkReportInterval)), Failover: a.failsOver(), Via: p.master.Name,
		Links: a.linksLocked(), Transitions: slices.Clone(a.transitions[first:]), Pillar: a.pillar.status(),
		Outbox: event.OutboxStatus{Waiting: int64(waiting), Dropped: dropped.Total()},
	}
}
