// Package history is a brine master's SQLite file: its format, and reading it.
// The master alone writes; the console reads it even while the master is down.
package history

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver
)

// Migrations returns the statements that take the file from each version to the
// next. SQLite's user_version counts those applied. Never edit a released one.
// Times are Unix microseconds by the master's clock, and BLOBs are msgpack.
func Migrations() []string {
	return []string{`
CREATE TABLE events (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, tag TEXT NOT NULL, data BLOB NOT NULL);
CREATE INDEX events_by_time ON events (time);
CREATE TABLE seen (key TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX seen_by_time ON seen (time);
CREATE TABLE jobs (jid TEXT PRIMARY KEY, time INTEGER NOT NULL, request TEXT NOT NULL, load BLOB NOT NULL);
CREATE INDEX jobs_by_time ON jobs (time);
CREATE INDEX jobs_by_request ON jobs (request) WHERE request != '';
CREATE TABLE returns (jid TEXT NOT NULL, minion TEXT NOT NULL, time INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (jid, minion));
CREATE INDEX returns_by_time ON returns (time);
CREATE TABLE minions (id TEXT PRIMARY KEY, time INTEGER NOT NULL, grains BLOB NOT NULL, pillar INTEGER);
CREATE TABLE pillars (
	id INTEGER PRIMARY KEY AUTOINCREMENT, minion TEXT NOT NULL, env TEXT NOT NULL, time INTEGER NOT NULL,
	digest TEXT NOT NULL, revision TEXT NOT NULL, data BLOB NOT NULL);
CREATE INDEX pillars_by_minion ON pillars (minion, env, id);
`, `
CREATE TABLE mines (minion TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE mine_entries (minion TEXT NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (minion, name));
CREATE INDEX mine_entries_by_name ON mine_entries (name, minion);
`, `
ALTER TABLE events ADD COLUMN member TEXT;
ALTER TABLE pillars ADD COLUMN member TEXT;
CREATE TABLE cluster_runs (id TEXT NOT NULL UNIQUE, after INTEGER NOT NULL, until INTEGER NOT NULL, shared INTEGER NOT NULL);
CREATE TABLE cluster_marks (name TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;
`, `
UPDATE OR IGNORE seen SET key = substr(key, instr(key, '/')) || '/' || substr(key, 1, instr(key, '/') - 1)
	WHERE instr(key, '/') > 1 AND instr(key, '/') = instr(key, '/return/');
`}
}

// Path is where a master with this cachedir keeps its file.
func Path(cacheDir string) string { return filepath.Join(cacheDir, "brine.db") }

// Connect opens the file with the driver's options.
func Connect(path string, options url.Values) (*sql.DB, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	options["_pragma"] = append([]string{"busy_timeout(10000)"}, options["_pragma"]...)
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: filepath.ToSlash(absolute), RawQuery: options.Encode()}).String())
}

// Version returns how many migrations the file has had. It refuses a file from a newer brine.
func Version(ctx context.Context, db *sql.DB) (int, error) {
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return 0, err
	}
	if version < 0 {
		return 0, fmt.Errorf("%w: its format is version %d", ErrDamaged, version)
	}
	if known := len(Migrations()); version > known {
		return 0, fmt.Errorf("its format is version %d, and this brine reads up to %d", version, known)
	}
	return version, nil
}

// Migrate brings the file to the newest format.
func Migrate(ctx context.Context, db *sql.DB) error {
	version, err := Version(ctx, db)
	if err != nil {
		return err
	}
	for i, migration := range Migrations()[version:] {
		if _, err := db.ExecContext(ctx, fmt.Sprintf("BEGIN IMMEDIATE; %s PRAGMA user_version = %d; COMMIT", migration, version+i+1)); err != nil {
			return err
		}
	}
	return nil
}
