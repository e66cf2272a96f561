package master

import (
	"cmp"
	"context"
	"errors"
	"time"

	"brine/internal/metrics/fleet"
	"brine/internal/pki"
)

// Probe returns once it has been through the keys, the publisher, presence and the
// history's writer, and never if one of them is stuck. A full disk is no reason for a restart.
func (m *Master) Probe() {
	m.guardKeys(time.Now())
	m.presence.countBesides("")
	_ = m.store.Check()
}

// Reloaded takes up the settings that a reload has put in force.
func (m *Master) Reloaded() {
	m.freshness.sourcesChanged()
	m.SetSchedule(m.config.Current().Schedule)
	m.serveTokenListeners()
	if m.api != nil {
		if err := m.api.LoadCertificate(); err != nil {
			m.log.Error("the API keeps its old certificate", "error", err)
		}
	}
	accounts, err := m.guestAccounts(m.ctx)
	if err != nil {
		m.log.Error("the master will not start again with this publisher_acl", "error", err)
	}
	for _, account := range accounts {
		if m.guests.byName[account.Name] == nil {
			m.log.Warn("a new user of publisher_acl gets a key only after a restart", "user", account.Name)
		}
	}
}

// describe adds the master's own metrics and health checks.
func (m *Master) describe() {
	r := m.metrics
	m.tally = fleet.New(r, time.Now)
	r.Gauge("brine_minions_connected", "Minions with a live connection to this master.", func() float64 { return float64(m.presence.countBesides("")) })
	for state, folder := range map[string]pki.Folder{"accepted": pki.Accepted, "pending": pki.Pending, "rejected": pki.Rejected, "denied": pki.Denied} {
		r.Gauge("brine_keys", "Minions' keys.", func() float64 {
			ids, _ := pki.List(m.config.PKIDir, folder) // the check of keys reports a failure
			return float64(len(ids))
		}, "state", state)
	}
	const depth, depthHelp = "brine_queue_depth", "Work that waits in the master."
	r.Gauge(depth, depthHelp, func() float64 { return float64(m.reactor.Unfinished()) }, "queue", "reactor")
	r.Gauge(depth, depthHelp, m.freshness.suspects, "queue", "pillar_checks")
	r.Gauge(depth, depthHelp, func() float64 { return float64(m.store.Waiting()) }, "queue", "history")
	r.Gauge(depth, depthHelp, m.doorway.accepted.length, "queue", "sign_ins")
	m.store.Describe(r)

	r.Check("master", func(context.Context) error {
		if m.Probe(); m.stopping.Load() {
			return errors.New("it is stopping")
		}
		return nil
	})
	r.Check("history", func(context.Context) error { return m.store.Check() })
	r.Check("keys", func(context.Context) error {
		_, err := pki.List(m.config.PKIDir, pki.Pending)
		return cmp.Or(err, m.doorway.trouble.Check(m.config.PKIDir))
	})
}

func (t *turnstile) length() float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return float64(len(t.waiting))
}

func (f *freshness) suspects() float64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return float64(len(f.suspect))
}
