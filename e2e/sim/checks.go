package sim

import (
	"slices"
	"time"

	"brine/agent/outbox"
	"brine/internal/value"
)

func pingID(m *master) string { return "ping-" + m.name }

func (w *world) ping() {
	for _, m := range w.masters {
		m.publish(pingID(m), "")
	}
}

// checkPings wants an answer on every master if hot, on the primary with failback, and otherwise on any.
func (m *minion) checkPings() {
	answered := func(to *master) bool { return to.stored[message{m, pingID(to)}] != nil }
	for _, to := range m.masters {
		if wanted := !m.failover || m.failback && to.index == 0; wanted && !answered(to) {
			m.violate("deaf: %s did not answer %s %v after the faults ended", m.name, to.name, reachLimit)
		}
	}
	if !slices.ContainsFunc(m.masters, answered) {
		m.violate("deaf: %s answered no master %v after the faults ended", m.name, reachLimit)
	}
}

// checkHome wants a minion in failover mode to hold one master: with failback, its primary.
func (m *minion) checkHome() {
	if !m.failover || m.process == nil {
		return
	}
	if m.failback {
		m.runUntil(stormLength + homeLimit + min(failbackHold<<min(m.flaps, 10), 5*time.Minute))
	}
	if up := m.process.holding(); len(up) != 1 || m.failback && up[0] != 0 {
		m.violate("not home: %s holds the masters at %v in its list", m.name, up)
	}
}

// copies returns a message as each master that has it stored it.
func (m *minion) copies(name string) (loads []*value.Dict) {
	for _, to := range m.masters {
		if load := to.stored[message{m, name}]; load != nil {
			loads = append(loads, load)
		}
	}
	return loads
}

// checkDelivered wants each accepted event and each job's return on some master, or counted in a report of drops that is.
func (m *minion) checkDelivered() {
	var missingEvents, missingReturns []string
	for _, tag := range m.events {
		if len(m.copies(tag)) == 0 {
			missingEvents = append(missingEvents, tag)
		}
	}
	for i, job := range m.taken {
		if slices.IndexFunc(m.taken, func(first outbox.Job) bool { return first.ID == job.ID }) < i {
			continue
		}
		if loads := m.copies(job.ID); len(loads) == 0 {
			missingReturns = append(missingReturns, job.ID)
		} else {
			m.checkReturn(job, loads)
		}
	}
	var told outbox.Dropped
	for _, report := range m.reported {
		told.Events, told.Returns = told.Events+report.Events, told.Returns+report.Returns
	}
	m.totals.Dropped += int(told.Total())
	if len(missingEvents) > int(told.Events) || len(missingReturns) > int(told.Returns) {
		m.violate("lost: no master has %v %v of %s, which reported dropping %+v", missingEvents, missingReturns, m.name, told)
	}
	if told.Total() > 0 && m.maxBytes > 1<<10 && !m.clockStepped {
		m.violate("lost: %s dropped %+v within its bounds", m.name, told)
	}
}

// checkReturn wants one story of a job on all masters: the result of the job that ran for it, or an interruption.
func (m *minion) checkReturn(job outbox.Job, loads []*value.Dict) {
	got, want := loads[0].Str("return"), m.ran[job.ID]
	if job.Once != "" {
		want = m.ran[job.Once]
	}
	if got == outbox.Interrupted && m.starts > 1 {
		m.totals.Interrupted++
	} else if got != want {
		m.violate("wrong return: %s answered %s with %q, not %q", m.name, job.ID, got, want)
	}
	if slices.ContainsFunc(loads, func(load *value.Dict) bool { return load.Str("return") != got }) {
		m.violate("wrong return: masters have different answers of %s to %s", m.name, job.ID)
	}
	// After a crash, the record may lack the master that asked first.
	if asker := m.masters[slices.IndexFunc(m.masters, func(to *master) bool { return to.name == job.Master })]; !m.failover &&
		m.starts == 1 && asker.stored[message{m, job.ID}] == nil {
		m.violate("wrong return: %s did not answer %s to %s, which asked", m.name, job.ID, asker.name)
	}
}
