package cluster

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"brine/internal/value"
	"brine/master/store"
)

const (
	minionsInBatch = 200
	dataMark       = "data"
	// Looking for changes lists every minion, and may take this share of the time.
	scanShare = 50
	// A time that has been to the database and back may be this far off.
	timeBlur = time.Second
)

// bank is one kind of data that is kept for each minion. The latest wins.
// A minion's mark is the time of its data when that was last exchanged.
type bank struct {
	times func(context.Context) (map[string]time.Time, error)
	time  func(tx *store.Tx, minion string) (int64, error)
	read  func(ctx context.Context, minion string) (*value.Dict, error)
	write func(tx *store.Tx, at time.Time, minion string, payload *value.Dict) error
}

func (c *Cluster) banks() map[string]bank {
	return map[string]bank{
		"grains": {c.Store.MinionTimes, (*store.Tx).GrainsTime, c.readGrains, c.writeGrains},
		"mine":   {c.Store.MineTimes, (*store.Tx).MineTime, c.readMine, writeMine},
	}
}

func (c *Cluster) readGrains(ctx context.Context, minion string) (*value.Dict, error) {
	m, err := c.Store.PackedMinion(ctx, minion)
	return value.NewDict().Set("grains", value.Bytes(m.Grains)).Set("pillar", value.Bytes(m.Pillar)).
		SetStr("env", m.Env).SetStr("digest", m.Digest).SetStr("revision", m.Revision).SetStr("member", cmp.Or(m.Member, c.Config.ID)), err
}

func (c *Cluster) writeGrains(tx *store.Tx, at time.Time, minion string, payload *value.Dict) (err error) {
	if grains := raw(payload.Get("grains")); len(grains) > 0 {
		err = tx.SetGrains(at, minion, grains)
	}
	pillar := store.Pillar{Env: payload.Str("env"), Digest: payload.Str("digest"), Revision: payload.Str("revision"), Data: raw(payload.Get("pillar"))}
	if err != nil || len(pillar.Data) == 0 {
		return err
	}
	if member := payload.Str("member"); member != c.Config.ID {
		pillar.Member = member
	}
	return tx.SetPillar(at, minion, pillar)
}

func (c *Cluster) readMine(ctx context.Context, minion string) (*value.Dict, error) {
	entries := value.NewDict()
	for entry, err := range c.Store.MineOf(ctx, minion) {
		packed, packErr := value.Pack(entry.Data)
		if err = cmp.Or(err, packErr); err != nil {
			return nil, err
		}
		entries.Set(entry.Name, value.Bytes(packed))
	}
	return entries, nil
}

func writeMine(tx *store.Tx, at time.Time, minion string, entries *value.Dict) error {
	err := tx.FlushMine(at, minion)
	for name, packed := range entries.All() {
		err = cmp.Or(err, tx.SetMine(at, minion, value.Text(name), raw(packed)))
	}
	return err
}

// dataFeed is a session's progress with minions' data.
type dataFeed struct {
	due     time.Time
	changed []change
}

type change struct {
	bank, minion string
	at           time.Time
}

func markOf(bank, minion string) string { return bank + "/" + minion }

// findChanges lists the data that is not as it was last exchanged, or, at first, that the database lacks.
func (s *session) findChanges(ctx context.Context) error {
	var held map[string]bool
	if s.dataFeed.due.IsZero() {
		rows, err := read[struct{ Bank, Minion string }](ctx, s, "SELECT bank, minion FROM brine_data")
		if err != nil {
			return err
		}
		held = map[string]bool{}
		for _, row := range rows {
			held[markOf(row.Bank, row.Minion)] = true
		}
	}
	began, forgotten := time.Now(), map[string]int64{}
	for name, b := range s.banks() {
		times, err := b.times(ctx)
		if err != nil {
			return err
		}
		for minion, at := range times {
			if mark := markOf(name, minion); s.marks[mark] != at.UnixMicro() || held != nil && !held[mark] {
				s.dataFeed.changed = append(s.dataFeed.changed, change{name, minion, at})
			}
		}
		for mark := range s.marks {
			if of, minion, _ := strings.Cut(mark, "/"); of == name && times[minion].IsZero() {
				forgotten[mark] = 0
			}
		}
	}
	s.dataFeed.due = time.Now().Add(min(max(s.Timing.Poll/2, scanShare*time.Since(began)), s.Timing.Silence))
	return s.writeMarked(forgotten, nil)
}

func (s *session) sendData(ctx context.Context) error {
	feed := &s.dataFeed
	if len(feed.changed) == 0 && time.Now().After(feed.due) {
		if err := s.findChanges(ctx); err != nil {
			return err
		}
	}
	var banks, minions []string
	var times []int64
	var payloads [][]byte
	marks, all := map[string]int64{}, s.banks()
	for size := 0; len(feed.changed) > 0 && len(marks) < minionsInBatch && size < bytesInBatch; feed.changed = feed.changed[1:] {
		next := feed.changed[0]
		data, err := all[next.bank].read(ctx, next.minion)
		payload, packErr := value.Pack(data)
		if err = cmp.Or(err, packErr); err != nil {
			return err
		}
		banks, minions, times, payloads = append(banks, next.bank), append(minions, next.minion), append(times, s.shared(next.at)), append(payloads, payload)
		marks[markOf(next.bank, next.minion)], size = next.at.UnixMicro(), size+len(payload)
	}
	if s.more = s.more || len(feed.changed) > 0; len(marks) == 0 {
		return nil
	}
	// Serials follow the clock, so that they keep rising after the database is restored.
	if _, err := s.write(ctx, `WITH
		drawn AS (UPDATE brine_serials SET serial = greatest(serial, brine_now()) + $7 WHERE name = 'data' RETURNING serial - $7 AS base),
		added AS (INSERT INTO brine_data AS d SELECT bank, minion, at, $1, $2, base + n, payload
			FROM drawn, unnest($3::text[], $4::text[], $5::bigint[], $6::bytea[]) WITH ORDINALITY AS sent (bank, minion, at, payload, n)
			ON CONFLICT (bank, minion) DO UPDATE SET at = excluded.at, member = $1, run = $2, serial = excluded.serial, payload = excluded.payload
			WHERE d.at <= excluded.at OR d.run = $2)
		SELECT pg_notify('brine', $2)`, s.Config.ID, s.run, banks, minions, times, payloads, len(marks)); err != nil {
		return err
	}
	return s.writeMarked(marks, nil)
}

type dataRow struct {
	Bank, Minion, Member string
	At, Serial           int64
	Payload              []byte
}

func (s *session) takeData(ctx context.Context) error {
	// The master would forget the data of a minion whose key has yet to be stored.
	if s.dataSerial <= s.marks[dataMark] || len(s.keyFeed.inbox) > 0 {
		return nil
	}
	rows, err := read[dataRow](ctx, s, `SELECT bank, minion, member, at, serial, payload FROM (
		SELECT *, sum(length(payload)) OVER (ORDER BY serial) - length(payload) AS before
		FROM (SELECT * FROM brine_data WHERE serial > $1 AND run <> $2 ORDER BY serial LIMIT $3) next) sized WHERE before < $4 ORDER BY serial`,
		s.marks[dataMark], s.run, minionsInBatch, bytesInBatch)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		s.marks[dataMark] = s.dataSerial // not worth a write: after a restart, these rows are only read again
		return nil
	}
	marks := map[string]int64{dataMark: rows[len(rows)-1].Serial}
	s.more = s.more || marks[dataMark] < s.dataSerial
	return s.writeMarked(marks, func(tx *store.Tx) error {
		for _, row := range rows {
			if err := s.storeData(tx, row, marks); err != nil {
				return err
			}
		}
		return nil
	})
}

// storeData stores a row, unless this master has something later that the database has not judged yet.
func (s *session) storeData(tx *store.Tx, row dataRow, marks map[string]int64) error {
	b, known := s.banks()[row.Bank]
	payload, err := value.UnpackDict(row.Payload)
	if !known || err != nil {
		s.Log.Error("cannot read a minion's data from the cluster", "minion", row.Minion, "bank", row.Bank, "error", err)
		return nil
	}
	mark, at := markOf(row.Bank, row.Minion), s.Now().Add(-s.age(row.At))
	here, err := b.time(tx, row.Minion)
	unsent, ownAlready := here != s.marks[mark] && here > at.UnixMicro(), row.Member == s.Config.ID && here > at.Add(-timeBlur).UnixMicro()
	if err != nil || unsent || ownAlready {
		return err
	}
	marks[mark] = at.UnixMicro()
	return b.write(tx, at, row.Minion, payload)
}

// writeMarked stores marks in one transaction with a change, which may add to them.
func (c *Cluster) writeMarked(marks map[string]int64, change func(*store.Tx) error) error {
	if len(marks) == 0 {
		return nil
	}
	err := c.Store.Write(func(tx *store.Tx) (err error) {
		if change != nil {
			err = change(tx)
		}
		for name, number := range marks {
			err = cmp.Or(err, tx.SetMark(name, number))
		}
		return err
	})
	if err == nil {
		maps.Copy(c.marks, marks)
		maps.DeleteFunc(c.marks, func(_ string, number int64) bool { return number == 0 })
	}
	return err
}
