package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"modernc.org/sqlite"
	code "modernc.org/sqlite/lib"
)

// Salvaged is what was read from a damaged file.
type Salvaged struct {
	Rows       int64
	Incomplete []string // the tables of which some rows may be missing
}

// Salvage makes a sound file, at a path that is free, of the rows that from can still read.
// It takes the newest first, and gives each table patience at most.
func Salvage(ctx context.Context, from *sql.Conn, path string, patience time.Duration) (found Salvaged, err error) {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return found, err
	}
	db, err := Connect(path, url.Values{"_pragma": {"journal_mode(off)", "synchronous(full)", "cache_size(-32768)"}})
	if err != nil {
		return found, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := Migrate(ctx, db); err != nil {
		return found, err
	}
	tables, err := tablesOf(ctx, db)
	if err != nil {
		return found, err
	}
	to, err := db.BeginTx(ctx, nil)
	if err != nil {
		return found, err
	}
	defer to.Rollback() //nolint:errcheck // it fails after a commit
	// With this, SQLite reads a file that is cut short or whose schema has a broken row.
	if from != nil {
		_, _ = from.ExecContext(ctx, "PRAGMA writable_schema = ON")
		defer from.ExecContext(ctx, "PRAGMA writable_schema = RESET") //nolint:errcheck // the file may be past that
	}
	for _, t := range tables {
		c := copier{table: t, from: from, to: to, began: time.Now(), patience: patience}
		if c.partial = from == nil; from != nil {
			c.copyAll(ctx)
		}
		if c.failure != nil {
			return found, c.failure
		}
		if found.Rows += c.rows; c.partial {
			found.Incomplete = append(found.Incomplete, t.name)
		}
	}
	return found, to.Commit()
}

type table struct {
	name     string
	columns  []string
	numbered bool // it has rowids
}

func tablesOf(ctx context.Context, db *sql.DB) (tables []table, _ error) {
	// SQLite's own counters come first, or filling their tables would make them again.
	rows, err := db.QueryContext(ctx, `SELECT t.name, NOT t.wr, (SELECT group_concat(name, ' ' ORDER BY cid) FROM pragma_table_info(t.name))
		FROM pragma_table_list t WHERE t.schema = 'main' AND t.name != 'sqlite_schema' ORDER BY t.name != 'sqlite_sequence', t.name`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var t table
		var columns string
		if err := rows.Scan(&t.name, &t.numbered, &columns); err != nil {
			return nil, err
		}
		t.columns = strings.Fields(columns)
		tables = append(tables, t)
	}
	return tables, rows.Err()
}

// copier copies one table.
type copier struct {
	table
	from     *sql.Conn
	to       *sql.Tx
	began    time.Time
	patience time.Duration

	rows    int64
	partial bool
	failure error // which is not the damage's doing
}

func (c *copier) givenUp() bool { return c.failure != nil || time.Since(c.began) > c.patience }

func (c *copier) copyAll(ctx context.Context) {
	if c.numbered {
		c.copyNumbered(ctx)
		return
	}
	orders := []string{"1", "1 DESC"}
	if slices.Contains(c.columns, "time") {
		orders = slices.Insert(orders, 0, "time DESC")
	}
	for _, order := range orders {
		if _, whole := c.copy(ctx, "ORDER BY "+order); whole {
			return
		}
	}
	c.partial = true
}

// copyNumbered goes down the rowids. It crosses a broken stretch in growing steps, and then reads back up to it.
func (c *copier) copyNumbered(ctx context.Context) {
	const beyondAll, unread = int64(1) << 48, int64(math.MaxInt64)
	lowest, whole := c.copy(ctx, "WHERE rowid < ? ORDER BY rowid DESC", unread)
	if c.partial = !whole; whole {
		return
	}
	var first int64
	_ = c.from.QueryRowContext(ctx, "SELECT min(rowid) FROM "+c.name).Scan(&first) // without it, the steps are coarser
	for bound := min(lowest, beyondAll); !whole && bound > first && !c.givenUp(); {
		step := (bound - first) / 64
		if lowest != unread {
			step = min(step, (lowest-bound)/16)
		}
		var reached int64
		bound -= 1 + step
		if reached, whole = c.copy(ctx, "WHERE rowid <= ? ORDER BY rowid DESC", bound); whole || reached <= bound {
			c.copy(ctx, "WHERE rowid > ? AND rowid < ? ORDER BY rowid", bound, lowest)
			bound, lowest = reached, reached
		}
	}
}

// copy takes rows until one cannot be read. It returns the rowid of the last that could, or the greatest number.
func (c *copier) copy(ctx context.Context, clause string, args ...any) (last int64, whole bool) {
	last = math.MaxInt64
	selected, columns := "*", c.columns
	if c.numbered {
		selected, columns = "rowid, *", append([]string{"rowid"}, columns...)
	}
	rows, err := c.from.QueryContext(ctx, fmt.Sprintf("SELECT %s FROM %s %s", selected, c.name, clause), args...)
	if err != nil {
		return last, c.wasRead(err)
	}
	defer rows.Close()
	// A file of an older version has fewer columns, in the same order.
	present, _ := rows.Columns()
	if len(present) > len(columns) {
		return last, false
	}
	insert, err := c.to.PrepareContext(ctx, fmt.Sprintf("INSERT OR IGNORE INTO %s (%s) VALUES (?%s)",
		c.name, strings.Join(columns[:len(present)], ", "), strings.Repeat(", ?", len(present)-1)))
	if err != nil {
		c.failure = err
		return last, false
	}
	defer insert.Close()
	row, into := make([]any, len(present)), make([]any, len(present))
	for i := range row {
		into[i] = &row[i]
	}
	for rows.Next() {
		if c.givenUp() || !c.wasRead(rows.Scan(into...)) {
			return last, false
		}
		var result sql.Result
		if result, c.failure = insert.Exec(row...); c.failure != nil {
			return last, false
		}
		added, _ := result.RowsAffected()
		c.rows += added
		last, _ = row[0].(int64)
	}
	return last, c.wasRead(rows.Err())
}

// wasRead notes a failure that a later try may not meet, such as a lack of descriptors.
func (c *copier) wasRead(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	nonsense := ok && slices.Contains([]int{code.SQLITE_ERROR, code.SQLITE_TOOBIG, code.SQLITE_NOMEM}, failure.Code())
	if err != nil && !nonsense && !IsDamage(err) {
		c.failure = err
	}
	return err == nil
}
