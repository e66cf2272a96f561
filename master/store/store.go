// Package store writes a master's history: events, jobs, returns, minion data
// and pillar generations. One goroutine commits all waiting writes together, so
// that each is on disk when its call returns and yet they share one sync.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"

	"brine/internal/atomicfile"
	"brine/internal/descriptors"
	"brine/internal/history"
)

const (
	// A caller waits while this many writes are queued.
	maxBatch = 512
	// Beyond a burst, unhurried writes alone cause no more commits a second than this.
	unhurriedCommits, unhurriedBurst = 50, 20
	// A disk with less room than this counts as full.
	probeBytes = 64 << 10
)

var errClosed = errors.New("the master is stopping")

// Store is an open history file.
type Store struct {
	*history.Reader

	path     string
	log      *slog.Logger
	reported chan error // damage that a query has met
	repairs  atomic.Int64

	closing sync.RWMutex
	closed  bool
	queue   chan write
	done    chan struct{}

	// The rest is the writer's own.
	db         *sql.DB
	conn       *sql.Conn // nil after a repair, until the next write
	statements map[string]*sql.Stmt
	file       os.FileInfo // as last seen
	logBytes   int64       // the size of the write-ahead log after the last commit
	lastEvent  int64       // the highest id that was given out
	failure    error       // of the last commit
	damage     error       // that is not yet repaired
	nextRepair time.Time
}

type write struct {
	apply     func(*Tx) error
	done      func(error)
	unhurried bool
}

// Open opens the file at path, creating, migrating or repairing it.
func Open(ctx context.Context, path string, log *slog.Logger) (*Store, error) {
	s := &Store{path: path, log: log, queue: make(chan write, maxBatch), reported: make(chan error, 1), done: make(chan struct{})}
	if sizeOf(path) == 0 {
		log.Warn("the history's file is empty, so the history begins anew", "file", path)
	}
	err := s.openWriter(ctx)
	if damage := err; history.IsDamage(damage) {
		if err = s.repair(ctx, damage); err != nil {
			return nil, fmt.Errorf("history %s: %w, and cannot be repaired: %w; make room for a copy, or move it away", path, damage, err)
		}
		err = s.openWriter(ctx)
	}
	if err == nil {
		s.Reader, err = history.Open(ctx, path)
	}
	if err != nil {
		_ = s.closeWriter()
		return nil, s.explain(err)
	}
	s.Damaged = func(damage error) {
		select {
		case s.reported <- damage:
		default:
		}
	}
	go s.run()
	return s, nil
}

func (s *Store) openWriter(ctx context.Context) (err error) {
	if err := s.checkLog(); err != nil {
		return err
	}
	// Closing a descriptor of a file that this process reads would drop SQLite's locks on it.
	if s.Reader == nil {
		// SQLite gives its side files the mode of this one, which holds pillar.
		file, err := os.OpenFile(s.path, os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Chmod(0o600), file.Close()); err != nil {
			return err
		}
	}
	pragmas := []string{"journal_mode(wal)", "synchronous(full)", "journal_size_limit(67108864)"}
	if s.db, err = history.Connect(s.path, url.Values{"_pragma": pragmas}); err != nil {
		return err
	}
	if err = history.Migrate(ctx, s.db); err == nil {
		err = history.Inspect(ctx, s.db)
	}
	if err == nil {
		s.file, err = os.Stat(s.path)
	}
	if err == nil {
		s.conn, err = s.db.Conn(ctx)
	}
	if s.statements = map[string]*sql.Stmt{}; err != nil {
		_ = s.closeWriter()
	}
	return err
}

func (s *Store) closeWriter() (err error) {
	for _, statement := range s.statements {
		_ = statement.Close()
	}
	if s.conn != nil {
		err = s.conn.Close()
	}
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
	}
	s.db, s.conn, s.statements, s.logBytes = nil, nil, nil, 0
	return err
}

// explain adds the system's own word for what is wrong with the folder, which SQLite keeps to itself.
func (s *Store) explain(err error) error {
	if _, fromSQLite := errors.AsType[*sqlite.Error](err); fromSQLite && !history.IsDamage(err) {
		if cause := cmp.Or(errors.Unwrap(atomicfile.Probe(filepath.Dir(s.path), probeBytes)), descriptors.Check()); cause != nil {
			return fmt.Errorf("history %s: %w: %w", s.path, cause, err)
		}
	}
	return fmt.Errorf("history %s: %w", s.path, err)
}

// Close commits what is waiting and closes the file.
func (s *Store) Close() error {
	s.closing.Lock()
	s.closed = true
	close(s.queue)
	s.closing.Unlock()
	<-s.done
	return errors.Join(s.Reader.Close(), s.closeWriter())
}

// Queue has apply run in a transaction, and done called once that is on disk or has
// failed. If apply fails, so does every write in its batch. Both run on the
// writer's goroutine, in the order queued, and must neither block nor queue more.
func (s *Store) Queue(apply func(*Tx) error, done func(error)) {
	s.enqueue(write{apply: apply, done: done})
}

// QueueUnhurried is Queue for what a whole fleet may cause at once. When the file is busy it
// waits some milliseconds for company, since a commit costs more than many writes.
func (s *Store) QueueUnhurried(apply func(*Tx) error, done func(error)) {
	s.enqueue(write{apply: apply, done: done, unhurried: true})
}

func (s *Store) enqueue(w write) {
	s.closing.RLock()
	defer s.closing.RUnlock()
	if s.closed {
		w.done(errClosed)
		return
	}
	s.queue <- w
}

// Write is Queue, and returns the outcome.
func (s *Store) Write(apply func(*Tx) error) error {
	result := make(chan error, 1)
	s.Queue(apply, func(err error) { result <- err })
	return <-result
}

// Check waits for the writes that are queued, and fails while the file cannot be written or awaits repair.
func (s *Store) Check() error { return s.Write(nil) }

// Waiting counts the writes that are queued.
func (s *Store) Waiting() int { return len(s.queue) }
