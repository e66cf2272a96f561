package cluster

import (
	"context"
	"slices"
	"time"

	"brine/internal/event"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/value"
)

const (
	keysInBatch = 1000
	// Each new key is synced to disk, so a round spends only this long on them.
	keyWriting = time.Second
	// A deleted key is remembered for this long.
	tombstoneLife = 365 * 24 * time.Hour
)

// keyRow is the cluster's word on an id. Without a folder, its key was deleted.
type keyRow struct {
	ID               string
	Folder           pki.Folder
	PEM              string
	Version, Removed int64
}

// keyFeed is a session's progress with keys.
type keyFeed struct {
	serial int64
	begun  bool
	inbox  map[string]keyRow
	unsent bool // some changes have yet to be sent
}

// prevails reports whether a change made here stands against one that the cluster got
// meanwhile. Neither knew of the other, so what keeps a key out wins over what lets it in.
func (e *entry) prevails(theirs holding, removed int64) bool {
	replaced := e.Dropped != "" && e.Dropped == theirs.Sum
	switch {
	case theirs.Folder == pki.Rejected:
		return false
	case e.Folder == pki.Accepted:
		return removed <= e.Version && (theirs.Folder != pki.Accepted || replaced)
	case e.Folder == pki.Rejected:
		return theirs.Folder != pki.Accepted || theirs.Sum == e.Sum || replaced
	}
	return replaced
}

func (s *session) exchangeKeys(ctx context.Context) error {
	if err := s.fetchKeys(ctx); err != nil {
		return err
	}
	began := time.Now()
	for id, row := range s.keyFeed.inbox {
		// Whatever may take an accepted key away is done before any job is passed on.
		if e := s.keys.Entries[id]; time.Since(began) > keyWriting && (e == nil || e.Folder != pki.Accepted) {
			s.more = true
			continue
		}
		if err := s.merge(row); err != nil {
			return err
		}
		delete(s.keyFeed.inbox, id)
	}
	if err := s.keys.save(); err != nil {
		return err
	}
	if !s.keys.owing {
		return nil
	}
	return s.sendKeys(ctx)
}

// fetchKeys reads what has changed or, at first, everything.
func (s *session) fetchKeys(ctx context.Context) error {
	feed := &s.keyFeed
	if feed.begun && feed.serial == s.keySerial {
		return nil
	}
	rows, err := read[keyRow](ctx, s, "SELECT id, folder, pem, version, removed FROM brine_keys WHERE serial > $1", feed.serial)
	if err != nil {
		return err
	}
	if !feed.begun {
		feed.inbox = map[string]keyRow{}
	}
	for _, row := range rows {
		feed.inbox[row.ID] = row
	}
	if !feed.begun {
		s.findForgottenKeys()
	}
	feed.serial, feed.begun, s.keys.owing = s.keySerial, true, true
	return nil
}

func (s *session) findForgottenKeys() {
	for id, e := range s.keys.Entries {
		_, held := s.keyFeed.inbox[id]
		if e.forgotten = !held && e.Version > 0; !held && e.Folder == "" && !e.Unsent && s.age(e.Version) > tombstoneLife {
			delete(s.keys.Entries, id)
		}
	}
}

func (s *session) merge(row keyRow) error {
	if e := s.keys.Entries[row.ID]; e != nil && row.Version <= e.Version {
		e.forgotten = row.Version < e.Version
		return nil
	}
	theirs, _, err := holdingOf(row.Folder, row.PEM)
	if folders := sharedFolders(); err != nil || pki.CheckID(row.ID) != nil || row.Folder != "" && !slices.Contains(folders[:], row.Folder) {
		s.Log.Error("passed over a damaged key in the cluster's database", "minion", row.ID)
		e := s.keys.entry(row.ID)
		e.Version, e.forgotten = row.Version, e.Folder != ""
		return nil
	}
	pem, readable := s.keys.look(row.ID)
	e := s.keys.entry(row.ID)
	s.keys.changed, e.forgotten = true, false
	// A database that was restored may have gone on without a removal that this master knows of.
	unaware := row.Removed < e.Removed && theirs.Folder == pki.Accepted && e.Folder != pki.Accepted
	if e.holding != theirs && (unaware || e.Unsent && readable && e.prevails(theirs, row.Removed)) {
		e.Version, e.Removed, e.Unsent = row.Version, max(e.Removed, row.Removed), true
		return nil
	}
	if e.holding != theirs || !readable {
		if err := s.giveWay(row, e, theirs, pem); err != nil {
			return err
		}
	}
	*e = entry{holding: theirs, Version: row.Version, Removed: max(e.Removed, row.Removed)}
	return nil
}

// giveWay stores the cluster's key. A rival that was offered here becomes a denied key.
func (s *session) giveWay(row keyRow, e *entry, theirs holding, pem string) error {
	if err := s.keys.put(row.ID, row.Folder, row.PEM); err != nil || !e.Unsent {
		return err
	}
	rival := pem != "" && theirs.Sum != "" && theirs.Sum != e.Sum
	if rival || e.Folder != pki.Pending {
		s.counts.conflicts.Inc()
		s.Log.Warn("the cluster overruled a change to a key here", "minion", row.ID, "here", stateName(e.Folder), "cluster", stateName(row.Folder), "other_key", rival)
		s.Fire(event.ClusterPrefix+"conflict", value.NewDict().SetStr("minion", row.ID).
			SetStr("here", stateName(e.Folder)).SetStr("cluster", stateName(row.Folder)).Set("other_key", value.Bool(rival)))
	}
	if rival {
		return s.keys.write(keys.Entry{Folder: pki.Denied, ID: row.ID}, pem)
	}
	return nil
}

func stateName(folder pki.Folder) string {
	return map[pki.Folder]string{"": "deleted", pki.Accepted: "accepted", pki.Pending: "pending", pki.Rejected: "rejected"}[folder]
}

// offer returns the row that would bring the cluster up to date on an id. What the database has only forgotten keeps its version.
func (s *session) offer(id string, e *entry) (_ keyRow, wanted bool) {
	if _, unmerged := s.keyFeed.inbox[id]; unmerged {
		return keyRow{}, false
	}
	pem, readable := s.keys.look(id)
	row := keyRow{id, e.Folder, pem, e.Version, e.Removed}
	if e.Unsent {
		row.Version = max(e.Version+1, s.clock.earliest())
		if e.Dropped != "" || e.Folder == pki.Rejected {
			row.Removed = row.Version
		}
	}
	return row, readable
}

// sendKeys changes only rows that are no newer than this master knows. The others come back in the next round, to be merged.
func (s *session) sendKeys(ctx context.Context) error {
	var ids, folders, pems []string
	var versions, removals []int64
	offered, known := map[string]keyRow{}, []int64{}
	owing := len(s.keyFeed.inbox) > 0
	for id, e := range s.keys.Entries {
		if !e.Unsent && !e.forgotten {
			continue
		}
		owing = true
		if row, wanted := s.offer(id, e); wanted {
			offered[id], ids, folders, pems = row, append(ids, id), append(folders, string(row.Folder)), append(pems, row.PEM)
			versions, removals, known = append(versions, row.Version), append(removals, row.Removed), append(known, e.Version)
		}
		if len(ids) == keysInBatch {
			break
		}
	}
	if s.keyFeed.unsent, s.keys.owing = false, owing; len(ids) == 0 {
		return nil
	}
	if err := s.keys.save(); err != nil {
		return err
	}
	taken, err := read[struct{ ID, Notified string }](ctx, s, `WITH
		drawn AS (UPDATE brine_serials SET serial = serial + 1 WHERE name = 'keys' RETURNING serial),
		sent AS (SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[]) AS sent (id, folder, pem, version, removed, known)),
		taken AS (INSERT INTO brine_keys AS k SELECT id, folder, pem, version, removed, serial FROM sent, drawn
			ON CONFLICT (id) DO UPDATE SET folder = excluded.folder, pem = excluded.pem, version = excluded.version,
				removed = greatest(k.removed, excluded.removed), serial = excluded.serial
			WHERE k.version <= (SELECT known FROM sent WHERE sent.id = k.id) RETURNING id)
		SELECT id, pg_notify('brine', $7)::text FROM taken`, ids, folders, pems, versions, removals, known, s.run)
	if err != nil {
		return err
	}
	for _, row := range taken {
		e := s.keys.Entries[row.ID]
		*e = entry{holding: e.holding, Version: offered[row.ID].Version, Removed: offered[row.ID].Removed, modified: e.modified}
	}
	s.keyFeed.unsent = len(taken) < len(ids) || len(ids) == keysInBatch
	s.keys.changed, s.more = true, s.more || s.keyFeed.unsent
	return s.keys.save()
}
