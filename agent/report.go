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

// localReport is for a console on this machine, and holds every transition that is kept.
func (a *Agent) localReport() event.LinkReport {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.reportViaLocked("", 0)
}

func (a *Agent) reportLocked(p *peer) event.LinkReport {
	return a.reportViaLocked(p.master.Name, p.toldUpTo)
}

func (a *Agent) reportViaLocked(via string, toldUpTo int64) event.LinkReport {
	now := time.Now()
	first := max(0, slices.IndexFunc(a.transitions, func(t event.Transition) bool {
		return t.Sequence >= toldUpTo || now.Sub(t.Time) < transitionsRepeated
	}))
	waiting, dropped := a.box.Status()
	return event.LinkReport{
		Minion: a.config.ID, Epoch: a.epoch, Sequence: a.reports, Time: now,
		TTL: time.Duration(reportsMissed * float64(a.config.Brine.LinkReportInterval)), Failover: a.failsOver(), Via: via,
		Links: a.linksLocked(), Transitions: slices.Clone(a.transitions[first:]), Pillar: a.pillar.status(),
		Outbox: event.OutboxStatus{Waiting: int64(waiting), Dropped: dropped.Total(), Unsaved: a.box.Unsaved()},
	}
}
