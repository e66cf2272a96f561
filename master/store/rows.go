package store

import (
	"time"
)

const generationsKept = 20

// AddEvent stores an event whose data is packed.
func (t *Tx) AddEvent(at time.Time, tag string, data []byte) error {
	return t.addEvent("INSERT INTO events (time, tag, data) VALUES (?, ?, ?)", at.UnixMicro(), tag, data)
}

func (t *Tx) addEvent(text string, args ...any) error {
	result, err := t.run(text, args...)
	if err == nil {
		t.store.lastEvent, err = result.LastInsertId()
	}
	return err
}

// Remember notes a key and reports whether it is new.
func (t *Tx) Remember(at time.Time, key string) (bool, error) {
	added, err := t.exec("INSERT OR IGNORE INTO seen (key, time) VALUES (?, ?)", key, at.UnixMicro())
	return added > 0, err
}

// JobOfRequest returns the job that a client's request id has made already, or "".
func (t *Tx) JobOfRequest(request string) (string, error) {
	return t.text("SELECT jid FROM jobs WHERE request = ? AND request != ''", request)
}

// AddJob stores a job and reports whether its id was free.
func (t *Tx) AddJob(at time.Time, jid, request string, load []byte) (bool, error) {
	added, err := t.exec("INSERT OR IGNORE INTO jobs (jid, time, request, load) VALUES (?, ?, ?, ?)", jid, at.UnixMicro(), request, load)
	return added > 0, err
}

// AddReturn stores a minion's first return for a job.
func (t *Tx) AddReturn(at time.Time, jid, minion string, data []byte) error {
	_, err := t.exec("INSERT OR IGNORE INTO returns (jid, minion, time, data) VALUES (?, ?, ?, ?)", jid, minion, at.UnixMicro(), data)
	return err
}

// Pillar is a compiled pillar, packed.
type Pillar struct {
	Env, Digest, Revision string
	Data                  []byte
	Member                string // of the cluster, which compiled it; empty for this master
}

// SetGrains stores what a minion says of itself.
func (t *Tx) SetGrains(at time.Time, minion string, grains []byte) error {
	_, err := t.exec(`INSERT INTO minions (id, time, grains) VALUES (?1, ?2, ?3)
		ON CONFLICT (id) DO UPDATE SET time = ?2, grains = ?3`, minion, at.UnixMicro(), grains)
	return err
}

// SetPillar stores the pillar that a minion was given, as a new generation if it differs from the last, or from its member's last.
func (t *Tx) SetPillar(at time.Time, minion string, p Pillar) error {
	last, err := t.text(`SELECT digest FROM (SELECT digest FROM pillars WHERE minion = ?1 AND env = ?2 ORDER BY id DESC LIMIT 1)
		WHERE digest = (SELECT digest FROM pillars WHERE minion = ?1 AND env = ?2 AND ifnull(member, '') = ?3 ORDER BY id DESC LIMIT 1)`, minion, p.Env, p.Member)
	if err == nil && last != p.Digest {
		_, err = t.exec("INSERT INTO pillars (minion, env, time, digest, revision, data, member) VALUES (?, ?, ?, ?, ?, ?, nullif(?, ''))",
			minion, p.Env, at.UnixMicro(), p.Digest, p.Revision, p.Data, p.Member)
		if err == nil {
			_, err = t.exec(`DELETE FROM pillars WHERE minion = ?1
				AND id <= (SELECT id FROM pillars WHERE minion = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)`, minion, generationsKept)
		}
	}
	if err != nil {
		return err
	}
	_, err = t.exec("UPDATE minions SET pillar = (SELECT max(id) FROM pillars WHERE minion = ?1 AND env = ?2) WHERE id = ?1", minion, p.Env)
	return err
}

// ForgetMinion removes the grains, pillar and mine of a minion whose key is gone.
func (t *Tx) ForgetMinion(minion string) error {
	if err := t.forgetMine(minion); err != nil {
		return err
	}
	if _, err := t.exec("DELETE FROM minions WHERE id = ?", minion); err != nil {
		return err
	}
	_, err := t.exec("DELETE FROM pillars WHERE minion = ?", minion)
	return err
}
