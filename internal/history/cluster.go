package history

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"time"
)

// The first version that says which member of a cluster a row came from.
const clusterVersion = 3

// Run is the stretch of event ids that one process of a cluster member wrote: those after After, up to Until.
type Run struct {
	ID           string
	After, Until int64
	Shared       int64 // every event up to this id is known to be in the cluster's database
}

// Runs yields the runs, oldest first.
func (r *Reader) Runs(ctx context.Context) iter.Seq2[Run, error] {
	return query(ctx, r, func(rows *sql.Rows) (run Run, err error) {
		err = rows.Scan(&run.ID, &run.After, &run.Until, &run.Shared)
		return run, err
	}, "SELECT id, after, until, shared FROM cluster_runs ORDER BY rowid")
}

// Marks returns the numbers by which a member knows how far it has got.
func (r *Reader) Marks(ctx context.Context) (map[string]int64, error) {
	marks := map[string]int64{}
	var number int64
	for name, err := range query(ctx, r, func(rows *sql.Rows) (name string, err error) {
		err = rows.Scan(&name, &number)
		return name, err
	}, "SELECT name, number FROM cluster_marks") {
		if err != nil {
			return nil, err
		}
		marks[name] = number
	}
	return marks, nil
}

// PackedEvent is a stored event whose data is not decoded. That of another member has none.
type PackedEvent struct {
	ID       int64
	Received time.Time
	Tag      string
	Data     []byte
}

// PackedEvents yields the events with ids after one and up to another.
func (r *Reader) PackedEvents(ctx context.Context, after, until int64) iter.Seq2[PackedEvent, error] {
	return query(ctx, r, func(rows *sql.Rows) (e PackedEvent, err error) {
		err = rows.Scan(&e.ID, micros{&e.Received}, &e.Tag, &e.Data)
		return e, err
	}, "SELECT id, time, tag, iif(member IS NULL, data, NULL) FROM events WHERE id > ? AND id <= ? ORDER BY id", after, until)
}

// LastEvent returns the id of the newest event, or 0.
func (r *Reader) LastEvent(ctx context.Context) (id int64, _ error) {
	err := r.row(ctx, []any{&id}, "SELECT id FROM events ORDER BY id DESC LIMIT 1")
	return id, err
}

// PackedJob returns a job's load, or nil.
func (r *Reader) PackedJob(ctx context.Context, jid string) (load []byte, _ error) {
	err := r.row(ctx, []any{&load}, "SELECT load FROM jobs WHERE jid = ?", jid)
	return load, err
}

// PackedReturn returns a minion's whole answer to a job, or nil.
func (r *Reader) PackedReturn(ctx context.Context, jid, minion string) (data []byte, _ error) {
	err := r.row(ctx, []any{&data}, "SELECT data FROM returns WHERE jid = ? AND minion = ?", jid, minion)
	return data, err
}

// PackedMinion is a minion's grains and the pillar that it was last given, if any.
type PackedMinion struct {
	Grains, Pillar        []byte
	Env, Digest, Revision string
	Member                string // that compiled the pillar; empty for this master
}

// PackedMinion returns no grains for an unknown minion.
func (r *Reader) PackedMinion(ctx context.Context, id string) (m PackedMinion, _ error) {
	err := r.row(ctx, []any{&m.Grains, &m.Pillar, &m.Env, &m.Digest, &m.Revision, &m.Member},
		`SELECT m.grains, p.data, ifnull(p.env, ''), ifnull(p.digest, ''), ifnull(p.revision, ''), ifnull(p.member, '')
		FROM minions m LEFT JOIN pillars p ON p.id = m.pillar WHERE m.id = ?`, id)
	return m, err
}

// row scans the first row, if there is one.
func (r *Reader) row(ctx context.Context, into []any, text string, args ...any) error {
	if err := r.current().QueryRowContext(ctx, text, args...).Scan(into...); !errors.Is(err, sql.ErrNoRows) {
		return r.explain(err)
	}
	return nil
}

// memberColumn is the member that a row came from, in a file of any version.
func (r *Reader) memberColumn(ctx context.Context) string {
	if version, err := Version(ctx, r.current()); err == nil && version < clusterVersion {
		return "''"
	}
	return "ifnull(member, '')"
}
