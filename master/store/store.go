// Package store writes a master's history: events, jobs, returns, minion data
// and pillar generations. One goroutine commits all waiting writes together, so
// that each is on disk when its call returns and yet they share one sync.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"brine/internal/history"
)

const (
	// A caller waits while this many writes are queued.
	maxBatch = 512
	// Beyond a burst, unhurried writes alone cause no more commits a second than this.
	unhurriedCommits, unhurriedBurst = 50, 20
)

var errClosed = errors.New("the master is stopping")

// Store is an open history file.
type Store struct {
	*history.Reader

	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt // the writer's own

	closing sync.RWMutex
	closed  bool
	queue   chan write
	done    chan struct{}
	failure error // of the last commit; the writer's own
}

type write struct {
	apply     func(*Tx) error
	done      func(error)
	unhurried bool
}

// Open opens the file at path, creating or migrating it.
func Open(ctx context.Context, path string) (*Store, error) {
	s := &Store{statements: map[string]*sql.Stmt{}, queue: make(chan write, maxBatch), done: make(chan struct{})}
	if err := s.open(ctx, path); err != nil {
		if s.db != nil {
			_ = s.db.Close()
		}
		return nil, fmt.Errorf("history %s: %w", path, err)
	}
	go s.run()
	return s, nil
}

func (s *Store) open(ctx context.Context, path string) error {
	// SQLite gives its side files the mode of this one, which holds pillar.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Chmod(0o600), file.Close()); err != nil {
		return err
	}
	pragmas := []string{"journal_mode(wal)", "synchronous(full)", "journal_size_limit(67108864)"}
	if s.db, err = history.Connect(path, url.Values{"_pragma": pragmas}); err != nil {
		return err
	}
	version, err := history.Version(ctx, s.db)
	if err != nil {
		return err
	}
	for i, migration := range history.Migrations()[version:] {
		if _, err := s.db.ExecContext(ctx, fmt.Sprintf("BEGIN IMMEDIATE; %s PRAGMA user_version = %d; COMMIT", migration, version+i+1)); err != nil {
			return err
		}
	}
	if s.Reader, err = history.Open(ctx, path); err != nil {
		return err
	}
	s.conn, err = s.db.Conn(ctx)
	return err
}

// Close commits what is waiting and closes the file.
func (s *Store) Close() error {
	s.closing.Lock()
	s.closed = true
	close(s.queue)
	s.closing.Unlock()
	<-s.done
	for _, statement := range s.statements {
		_ = statement.Close()
	}
	return errors.Join(s.Reader.Close(), s.conn.Close(), s.db.Close())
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

// Check waits for the writes that are queued, and returns the outcome of the last commit.
func (s *Store) Check() error { return s.Write(nil) }

// Waiting counts the writes that are queued.
func (s *Store) Waiting() int { return len(s.queue) }

func (s *Store) run() {
	defer close(s.done)
	pace := rate.NewLimiter(unhurriedCommits, unhurriedBurst)
	for first := range s.queue {
		batch := []write{first}
		if first.unhurried && !pace.Allow() {
			batch = s.awaitCompany(batch)
			pace.Allow() // the wait has earned one commit, and this is it
		}
		for len(s.queue) > 0 && len(batch) < maxBatch {
			batch = append(batch, <-s.queue)
		}
		if batch := slices.DeleteFunc(slices.Clone(batch), func(w write) bool { return w.apply == nil }); len(batch) > 0 {
			s.failure = s.commit(batch)
		}
		for _, w := range batch {
			w.done(s.failure)
		}
	}
}

// awaitCompany gathers writes until one is in a hurry, or the time between two commits has passed.
func (s *Store) awaitCompany(batch []write) []write {
	enough := time.After(time.Second / unhurriedCommits)
	for batch[len(batch)-1].unhurried && len(batch) < maxBatch {
		select {
		case w, open := <-s.queue:
			if !open {
				return batch
			}
			batch = append(batch, w)
		case <-enough:
			return batch
		}
	}
	return batch
}

func (s *Store) commit(batch []write) error {
	tx := &Tx{s}
	_, err := tx.exec("BEGIN IMMEDIATE")
	for i := 0; err == nil && i < len(batch); i++ {
		err = batch[i].apply(tx)
	}
	if err == nil {
		_, err = tx.exec("COMMIT")
	}
	if err != nil {
		_, _ = tx.exec("ROLLBACK") // SQLite may have done it already
		return fmt.Errorf("cannot write history: %w", err)
	}
	return nil
}

// Tx is the transaction of one batch.
type Tx struct{ store *Store }

func (t *Tx) prepare(text string) (*sql.Stmt, error) {
	if statement, ok := t.store.statements[text]; ok {
		return statement, nil
	}
	statement, err := t.store.conn.PrepareContext(context.Background(), text)
	if err == nil {
		t.store.statements[text] = statement
	}
	return statement, err
}

// exec returns the number of rows changed.
func (t *Tx) exec(text string, args ...any) (int64, error) {
	statement, err := t.prepare(text)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// text returns the first column of the first row, or "" if there is none.
func (t *Tx) text(query string, args ...any) (string, error) {
	statement, err := t.prepare(query)
	if err != nil {
		return "", err
	}
	var column string
	if err := statement.QueryRow(args...).Scan(&column); !errors.Is(err, sql.ErrNoRows) {
		return column, err
	}
	return "", nil
}
