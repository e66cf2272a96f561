package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/master/store"
)

const (
	// One round sends this much, and takes this much from each member, so that jobs do not wait long.
	eventsInBatch, bytesInBatch = 1000, 2 << 20
	noteProgressEvery           = 5 * time.Second
)

// stream is the events of one run, as far as the database has them. A member restored from a
// copy uses event ids again, but in a new run; so a run and an id name one event for ever.
type stream struct {
	Run, Member string
	Shipped     int64
}

// ownRun is a run whose events are in this master's file.
type ownRun struct {
	history.Run
	shipped int64 // as its stream says
	offered int64 // the last id that this process has tried to send
	read    int64 // nothing up to this id is left to send
	noted   time.Time
}

// beginRun ends the last run at an event id, or at the last event if that comes first.
func (c *Cluster) beginRun(ctx context.Context, until int64) error {
	c.run, c.runs = wire.NewNonce(), nil
	if err := c.Store.Write(func(tx *store.Tx) error { return tx.BeginRun(c.run, until) }); err != nil {
		return err
	}
	dealtWith := int64(store.Running)
	for run, err := range c.Store.Runs(ctx) {
		if err != nil {
			return err
		}
		if c.runs = append(c.runs, &ownRun{Run: run}); run.Shared < run.Until {
			dealtWith = min(dealtWith, run.Shared)
		}
	}
	c.counts.dealtWith.Store(dealtWith)
	return nil
}

// resumeRuns goes on from where the database says, which is all that settles a commit whose reply was lost.
func (s *session) resumeRuns(ctx context.Context) error {
	shipped := map[string]int64{}
	for _, stream := range s.streams {
		shipped[stream.Run] = stream.Shipped
	}
	// The run has gone further than this process knows: its machine was put back to a snapshot, memory and all.
	if current := s.runs[len(s.runs)-1]; shipped[s.run] > current.offered {
		if err := s.beginRun(ctx, max(current.After, current.offered)); err != nil {
			return err
		}
	}
	for _, run := range s.runs {
		run.shipped, run.read = shipped[run.ID], max(run.After, shipped[run.ID])
	}
	return nil
}

// sendEvents sends one batch, from the oldest run that has any left.
func (s *session) sendEvents(ctx context.Context) error {
	for _, run := range s.runs {
		if run.read < run.Until {
			if err := s.sendBatch(ctx, run); err != nil {
				return err
			}
			s.counts.dealtWith.Store(run.read)
			s.more = s.more || run.ID != s.run
			return s.noteProgress(run)
		}
		if err := s.noteProgress(run); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) sendBatch(ctx context.Context, run *ownRun) error {
	records, read, err := s.collect(ctx, run)
	for i, size := 0, 0; err == nil && i < len(records); i++ {
		err = records[i].attach(ctx, s.Store.Reader)
		// A small event may stand for a huge return.
		if size += records[i].size(); size >= bytesInBatch {
			records, read, s.more = records[:i+1], records[i].id, true
		}
	}
	if err == nil && len(records) > 0 {
		err = s.ship(ctx, run, records)
	}
	if err == nil {
		run.read = read
	}
	return err
}

// collect returns the run's next events, and the id that it read up to.
func (s *session) collect(ctx context.Context, run *ownRun) (records []record, read int64, _ error) {
	read, size, rows := run.read, 0, 0
	for e, err := range s.Store.PackedEvents(ctx, run.read, run.Until) {
		if err != nil {
			return nil, 0, err
		}
		s.passOver(run, read, e.ID-1)
		if read, rows = e.ID, rows+1; e.Data != nil {
			records, size = append(records, record{id: e.ID, at: s.shared(e.Received), tag: e.Tag, data: e.Data}), size+len(e.Data)
		}
		if len(records) == eventsInBatch || size >= bytesInBatch || rows == 10*eventsInBatch {
			s.more = true
			return records, read, nil
		}
	}
	if run.ID != s.run {
		s.passOver(run, read, run.Until)
		read = run.Until
	}
	return records, read, nil
}

// passOver reports ids that retention has taken, unless they had been shared.
func (s *session) passOver(run *ownRun, after, until int64) {
	if lost := until - max(after, run.Shared); lost > 0 {
		s.reportGap(s.Config.ID, "events were pruned here before the cluster had them", value.Int(lost))
	}
}

func (s *session) ship(ctx context.Context, run *ownRun, records []record) error {
	payload, err := packRecords(records)
	if err != nil {
		return err
	}
	last := records[len(records)-1].id
	run.offered = max(run.offered, last)
	rows, err := s.write(ctx, `WITH
		moved AS (INSERT INTO brine_streams AS s VALUES ($1, $2, $4, brine_now()) ON CONFLICT (run) DO UPDATE SET shipped = $4 WHERE s.shipped = $3 RETURNING run),
		added AS (INSERT INTO brine_batches SELECT run, $3, $4, brine_now(), $5, $6 FROM moved)
		SELECT pg_notify('brine', $7) FROM moved`, run.ID, s.Config.ID, run.shipped, last, len(records), payload, s.run)
	if err != nil || rows == 0 {
		return cmp.Or(err, errors.New("a copy of this master has sent the same history"))
	}
	run.shipped = last
	s.counts.sent.Add(len(records))
	return nil
}

// noteProgress lets retention take what has been sent. It does so seldom, to spare the disk.
func (s *session) noteProgress(run *ownRun) error {
	if run.read <= run.Shared || run.read < run.Until && time.Since(run.noted) < noteProgressEvery {
		return nil
	}
	err := s.Store.Write(func(tx *store.Tx) error { return tx.SetShared(run.ID, run.read) })
	if err == nil {
		run.Shared, run.noted = run.read, time.Now()
	}
	return err
}

// reportGap tells of a member's history that will never be exchanged. The count may be unknown.
func (c *Cluster) reportGap(member, why string, count value.Value) {
	c.counts.gaps.Inc()
	c.Log.Error("the cluster's history has a gap", "member", member, "reason", why, "events", value.Text(count))
	c.Fire(event.ClusterPrefix+"gap", value.NewDict().SetStr("master", member).SetStr("reason", why).Set("events", count))
}
