package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// Reader reads a master's file: whichever has the path, since a repair replaces it.
type Reader struct {
	// Damaged, if set before the first query, is told of damage that one meets. It must not block.
	Damaged func(error)

	path string
	mu   sync.Mutex
	db   *sql.DB
	file os.FileInfo // that db has open; nil once it is closed
}

// Open opens the file read-only. If there is none, the error is fs.ErrNotExist.
func Open(ctx context.Context, path string) (*Reader, error) {
	r := &Reader{path: path}
	if err := r.connect(); err != nil {
		return nil, err
	}
	if _, err := Version(ctx, r.db); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), r.Close())
	}
	return r, nil
}

func (r *Reader) connect() error {
	file, err := os.Stat(r.path)
	if err != nil {
		return err
	}
	db, err := Connect(r.path, url.Values{"mode": {"ro"}})
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(4)
	if r.db != nil {
		_ = r.db.Close() // queries that have begun run to their end
	}
	r.db, r.file = db, file
	return nil
}

func (r *Reader) current() *sql.DB {
	now, err := os.Stat(r.path)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && r.file != nil && !os.SameFile(now, r.file) {
		_ = r.connect() // failing that, the old file is better than none
	}
	return r.db
}

// explain names the file in an error that is about damage.
func (r *Reader) explain(err error) error {
	if !IsDamage(err) {
		return err
	}
	if r.Damaged == nil {
		return fmt.Errorf("%s is damaged: %w", r.path, err)
	}
	r.Damaged(err)
	return fmt.Errorf("%s is damaged and is being repaired; try again: %w", r.path, err)
}

// Close closes the file.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.file = nil
	return r.db.Close()
}

// Event is a stored event. It is stored before it is on the bus, with the same _stamp.
type Event struct {
	ID       int64
	Received time.Time
	event.Event
}

// Events yields, oldest first, the events received since a time. With limit
// above 0, it leaves out all but the newest limit of them.
func (r *Reader) Events(ctx context.Context, since time.Time, limit int) iter.Seq2[Event, error] {
	return query(ctx, r, scanEvent, `SELECT id, time, tag, data FROM events
		WHERE id >= max((SELECT id FROM events WHERE time >= ?1 ORDER BY time LIMIT 1), iif(?2 > 0, (SELECT max(id) FROM events) - ?2 + 1, 0))
		AND +time >= ?1 ORDER BY id`, since.UnixMicro(), limit)
}

// EventsBack yields, newest first, the events received at or after since and before a time.
// Each of texts, which are in lower case, must be in an event's tag or its packed data, in any case of ASCII.
func (r *Reader) EventsBack(ctx context.Context, since, before time.Time, texts ...string) iter.Seq2[Event, error] {
	args := []any{since.UnixMicro(), before.UnixMicro()}
	for _, text := range texts {
		args = append(args, []byte(text))
	}
	holding := strings.Repeat(" AND instr(CAST(lower(tag || ' ' || data) AS BLOB), ?)", len(texts))
	return query(ctx, r, scanEvent, `SELECT id, time, tag, data FROM events WHERE time >= ? AND time < ?`+holding+` ORDER BY time DESC, id DESC`, args...)
}

// TimeBack returns when the event was received that lies count events before a time.
// It is zero if there are not so many at or after since.
func (r *Reader) TimeBack(ctx context.Context, since, before time.Time, count int) (at time.Time, _ error) {
	err := r.row(ctx, []any{micros{&at}}, "SELECT time FROM events WHERE time >= ? AND time < ? ORDER BY time DESC LIMIT 1 OFFSET ?",
		since.UnixMicro(), before.UnixMicro(), count-1)
	return at, err
}

func scanEvent(rows *sql.Rows) (e Event, err error) {
	err = rows.Scan(&e.ID, micros{&e.Received}, &e.Tag, packed{&e.Data})
	return e, err
}

// Generation is a pillar that differed from the minion's previous one in its environment.
type Generation struct {
	ID       int64 // rises
	Minion   string
	Env      string // the pillarenv asked for, usually none
	Time     time.Time
	Digest   string // value.Digest of Data
	Revision string
	Data     *value.Dict
	Member   string // the member of the cluster that compiled it; empty for this master
}

// Generations yields the pillar generations after an ID, oldest first: of one minion or, for "", of all.
func (r *Reader) Generations(ctx context.Context, minion string, after int64) iter.Seq2[Generation, error] {
	filter := "minion = ?1"
	if minion == "" {
		filter = "?1 = ''"
	}
	return query(ctx, r, func(rows *sql.Rows) (g Generation, err error) {
		err = rows.Scan(&g.ID, &g.Minion, &g.Env, micros{&g.Time}, &g.Digest, &g.Revision, packed{&g.Data}, &g.Member)
		return g, err
	}, `SELECT id, minion, env, time, digest, revision, data, `+r.memberColumn(ctx)+` FROM pillars WHERE `+filter+` AND id > ?2 ORDER BY id`, minion, after)
}

// Minion is what a minion last told the master, and the pillar that it was last given.
type Minion struct {
	ID             string
	Grains, Pillar *value.Dict
}

// Minions yields one minion or, for "", all. Pillar is read only if asked for.
func (r *Reader) Minions(ctx context.Context, id string, withPillar bool) iter.Seq2[Minion, error] {
	filter := "m.id = ?1"
	if id == "" {
		filter = "?1 = ''"
	}
	return query(ctx, r, func(rows *sql.Rows) (m Minion, err error) {
		err = rows.Scan(&m.ID, packed{&m.Grains}, packed{&m.Pillar})
		return m, err
	}, `SELECT m.id, m.grains, p.data FROM minions m LEFT JOIN pillars p ON ?2 AND p.id = m.pillar WHERE `+filter+` ORDER BY m.id`, id, withPillar)
}

// MinionTimes returns when each minion's grains were stored.
func (r *Reader) MinionTimes(ctx context.Context) (map[string]time.Time, error) {
	return r.times(ctx, "SELECT id, time FROM minions")
}

func (r *Reader) times(ctx context.Context, text string) (map[string]time.Time, error) {
	times := map[string]time.Time{}
	var at time.Time
	for id, err := range query(ctx, r, func(rows *sql.Rows) (id string, err error) {
		err = rows.Scan(&id, micros{&at})
		return id, err
	}, text) {
		if err != nil {
			return nil, err
		}
		times[id] = at
	}
	return times, nil
}

// Job is a published job. Load holds fun, arg, tgt, tgt_type, user, minions and any metadata.
type Job struct {
	ID   string
	Load *value.Dict
}

// Jobs yields one job or, for "", all, oldest first.
func (r *Reader) Jobs(ctx context.Context, jid string) iter.Seq2[Job, error] {
	filter := "jid = ?1"
	if jid == "" {
		filter = "?1 = ''"
	}
	return query(ctx, r, func(rows *sql.Rows) (j Job, err error) {
		err = rows.Scan(&j.ID, packed{&j.Load})
		return j, err
	}, `SELECT jid, load FROM jobs WHERE `+filter+` ORDER BY time`, jid)
}

// Return is one minion's whole answer to a job.
type Return struct {
	Minion string
	Data   *value.Dict
}

// Returns yields a job's returns, by minion.
func (r *Reader) Returns(ctx context.Context, jid string) iter.Seq2[Return, error] {
	return query(ctx, r, func(rows *sql.Rows) (ret Return, err error) {
		err = rows.Scan(&ret.Minion, packed{&ret.Data})
		return ret, err
	}, `SELECT minion, data FROM returns WHERE jid = ? ORDER BY minion`, jid)
}

// query yields each row, or one error and no more.
func query[Row any](ctx context.Context, r *Reader, scan func(*sql.Rows) (Row, error), text string, args ...any) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var none Row
		rows, err := r.current().QueryContext(ctx, text, args...)
		if err != nil {
			yield(none, r.explain(err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			if row, err := scan(rows); !yield(row, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, r.explain(err))
		}
	}
}

// packed scans a msgpack column; NULL is a nil map.
type packed struct{ into **value.Dict }

func (p packed) Scan(column any) error {
	if data, ok := column.([]byte); ok {
		var err error
		if *p.into, err = value.UnpackDict(data); err != nil {
			*p.into = unreadable(err)
		}
	}
	return nil
}

type micros struct{ into *time.Time }

func (m micros) Scan(column any) error {
	n, _ := column.(int64)
	*m.into = time.UnixMicro(n).UTC()
	return nil
}
