package store

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"brine/internal/atomicfile"
	"brine/internal/history"
)

func (s *Store) run() {
	defer close(s.done)
	pace := rate.NewLimiter(unhurriedCommits, unhurriedBurst)
	for first, open := s.next(); open; first, open = s.next() {
		batch := []write{first}
		if first.unhurried && !pace.Allow() {
			batch = s.awaitCompany(batch)
			pace.Allow() // the wait has earned one commit, and this is it
		}
		for len(s.queue) > 0 && len(batch) < maxBatch {
			batch = append(batch, <-s.queue)
		}
		if batch := slices.DeleteFunc(slices.Clone(batch), func(w write) bool { return w.apply == nil }); len(batch) > 0 {
			s.note(s.write(batch))
		} else {
			s.probe()
		}
		for _, w := range batch {
			if w.apply == nil && s.damage != nil {
				w.done(fmt.Errorf("%s awaits repair: %w", s.path, s.damage))
			} else {
				w.done(s.failure)
			}
		}
	}
}

// next waits for a write. Meanwhile it repairs the damage that queries meet.
func (s *Store) next() (write, bool) {
	for {
		var retry <-chan time.Time
		if s.mend(); s.damage != nil {
			retry = time.After(time.Until(s.nextRepair))
		}
		select {
		case w, open := <-s.queue:
			return w, open
		case damage := <-s.reported:
			// A query that began before a repair tells of the old file.
			if s.damage == nil && time.Now().After(s.nextRepair) {
				s.damage = damage
			}
		case <-retry:
		}
	}
}

// write commits a batch: if it meets damage, to the repaired file.
func (s *Store) write(batch []write) error {
	err := s.commit(batch)
	if history.IsDamage(err) {
		if s.damage = err; s.mend() {
			err = s.commit(batch)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write %w", s.explain(err))
	}
	return nil
}

// probe finds out whether a failure has passed, since an idle master may have nothing to write for long.
func (s *Store) probe() {
	if s.failure != nil && atomicfile.Probe(filepath.Dir(s.path), probeBytes) == nil {
		s.note(s.write([]write{{apply: func(tx *Tx) error {
			_, err := tx.exec(fmt.Sprintf("PRAGMA user_version = %d", len(history.Migrations())))
			return err
		}}}))
	}
}

func (s *Store) note(outcome error) {
	switch {
	case outcome != nil && s.failure == nil:
		s.log.Error("the history cannot be written, so nothing new is acknowledged", "error", outcome)
	case outcome == nil && s.failure != nil:
		s.log.Warn("the history is written again")
	}
	s.failure = outcome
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
	if s.conn == nil {
		if err := s.openWriter(context.Background()); err != nil {
			return err
		}
	}
	if err := s.checkPlace(); err != nil {
		return err
	}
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
	}
	s.logBytes = sizeOf(s.path + "-wal")
	return err
}
