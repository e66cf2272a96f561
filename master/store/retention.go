package store

import (
	"context"
	"time"
)

// Rows go in slices this large, so that other writes get in between.
const pruneSlice = 2000

// Retention bounds the file. A zero field is no bound.
type Retention struct {
	MaxAge    time.Duration // of events, and of the memory of what has been seen
	MaxEvents int64
	JobAge    time.Duration // of jobs and returns
	// Above 0, events that the cluster's database does not have yet are spared, until there are this many.
	MaxUnshared int64
}

// Prune deletes what is past its retention.
func (s *Store) Prune(ctx context.Context, now time.Time, keep Retention) error {
	before := func(age time.Duration) int64 { return now.Add(-age).UnixMicro() }
	const beyond = "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE id <= (SELECT max(id) FROM events) - ?"
	shared := ""
	if keep.MaxUnshared > 0 {
		// The last shared event stays too, so that its id is never used again.
		shared = " AND id < (SELECT min(shared) FROM cluster_runs WHERE shared < until)"
	}
	for _, rule := range []struct {
		applies   bool
		statement string
		bound     int64
	}{
		{keep.MaxAge > 0, "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE time < ?" + shared + " LIMIT ?)", before(keep.MaxAge)},
		{keep.MaxAge > 0, "DELETE FROM seen WHERE key IN (SELECT key FROM seen WHERE time < ? LIMIT ?)", before(keep.MaxAge)},
		{keep.MaxEvents > 0, beyond + shared + " LIMIT ?)", keep.MaxEvents},
		{keep.MaxUnshared > 0, beyond + " LIMIT ?)", keep.MaxUnshared},
		{keep.JobAge > 0, "DELETE FROM jobs WHERE rowid IN (SELECT rowid FROM jobs WHERE time < ? LIMIT ?)", before(keep.JobAge)},
		{keep.JobAge > 0, "DELETE FROM returns WHERE rowid IN (SELECT rowid FROM returns WHERE time < ? LIMIT ?)", before(keep.JobAge)},
	} {
		for deleted := int64(pruneSlice); rule.applies && deleted == pruneSlice && ctx.Err() == nil; {
			if err := s.Write(func(tx *Tx) (err error) {
				deleted, err = tx.exec(rule.statement, rule.bound, pruneSlice)
				return err
			}); err != nil {
				return err
			}
		}
	}
	return nil
}
