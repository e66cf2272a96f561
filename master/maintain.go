package master

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"brine/internal/client"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/value"
	"brine/master/store"
)

const (
	maintainEvery = 500 * time.Millisecond
	pruneEvery    = time.Minute
)

// every calls work on a timer until the master stops.
func (m *Master) every(interval time.Duration, work func(now time.Time)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-ticker.C:
			work(time.Now())
		}
	}
}

func (m *Master) maintain() {
	lastRollCall, repairs := time.Now(), m.store.Repairs()
	m.every(maintainEvery, func(now time.Time) {
		m.guardKeys(now)
		m.quiet.Tick(now)
		m.reportOverloads(now)
		m.restoreSecret()
		if made := m.store.Repairs(); made != repairs {
			repairs = made
			m.freshness.sourcesChanged() // which has the minions whose grains were lost send them again
		}
		m.summonQuietMinions(now)
		for _, id := range m.presence.expire(now) {
			m.firePresence(id, false)
		}
		if m.config.PresenceEvents && now.Sub(lastRollCall) >= m.config.LoopInterval {
			lastRollCall = now
			m.fireRollCall()
		}
	})
}

// restoreSecret lets local commands in again after someone has cleared the cachedir.
func (m *Master) restoreSecret() {
	if _, err := os.Stat(client.KeyPath(m.config.CacheDir, "root")); errors.Is(err, fs.ErrNotExist) {
		if err := m.writeSecret(); err != nil {
			m.noise.Warn("the cachedir was cleared, and cannot be filled again", "error", err)
		}
	}
}

// guardKeys acts on keys that were removed, by whatever means. It also runs
// before each publish, so a removed minion can read no later job.
func (m *Master) guardKeys(now time.Time) {
	var removed []string
	rotated := m.publisher.rotate(func() bool {
		removed = m.keyring.audit(now)
		return m.keyring.rotateIfDue(keys.NeedRotation(m.config.CacheDir, removed, now), now)
	})
	if rotated {
		m.log.Info("rotated the shared key")
		m.fire("key", value.NewDict().Set("rotate_aes_key", value.Bool(true)))
	}
	if len(removed) > 0 {
		m.forgetRemovedMinions()
	}
}

// forgetRemovedMinions deletes the grains, pillar and mine of ids that have no accepted key.
func (m *Master) forgetRemovedMinions() {
	if m.config.Opts.Bool("preserve_minion_cache") {
		return
	}
	known, err := m.store.MinionTimes(m.ctx)
	accepted, listErr := pki.List(m.config.PKIDir, pki.Accepted)
	mined, mineErr := m.store.MineTimes(m.ctx)
	gone := without(slices.AppendSeq(slices.Collect(maps.Keys(known)), maps.Keys(mined)), accepted)
	if err = errors.Join(err, listErr, mineErr); err == nil && len(gone) > 0 {
		err = m.store.Write(func(tx *store.Tx) (err error) {
			for _, id := range gone {
				m.freshness.forget(id)
				err = errors.Join(err, tx.ForgetMinion(id))
			}
			return err
		})
	}
	if err != nil && m.ctx.Err() == nil {
		m.log.Error("cannot forget the data of removed minions", "error", err)
	}
}

func (m *Master) revokeKey(id string) (value.Value, error) {
	if !m.config.AllowMinionKeyRevoke {
		m.noise.Warn("a minion asked to revoke its key, and allow_minion_key_revoke is off", "minion", id)
		return value.Bool(false), nil
	}
	deleted, err := m.keyring.dir.Delete(keys.Entry{Folder: pki.Accepted, ID: id})
	if err != nil {
		return nil, err
	}
	m.fire(deleted.Tag, deleted.Data)
	m.guardKeys(time.Now())
	return value.Bool(true), nil
}

func (m *Master) prune() {
	keep := store.Retention{MaxAge: m.config.Brine.HistoryMaxAge, MaxEvents: int64(m.config.Brine.HistoryMaxEvents), JobAge: m.config.KeepJobs}
	keep.MaxUnshared = m.cluster.MaxUnshared()
	m.every(pruneEvery, func(now time.Time) {
		m.forgetRemovedMinions()
		err := errors.Join(m.store.Prune(m.ctx, now, keep), keys.PruneWaivers(m.config.CacheDir, now))
		if keep.JobAge > 0 {
			err = errors.Join(err, pruneJobCache(m.config.CacheDir, now.Add(-keep.JobAge)))
		}
		if err != nil {
			m.log.Error("cannot prune the history", "error", err)
		}
	})
}
