package cluster

import (
	"context"
	"time"

	"brine/internal/event"
	"brine/internal/value"
	"brine/master/store"
)

// An event that happened longer ago than this goes into the history, but not on the bus.
const staleOnBus = time.Hour

type batchRow struct {
	After, Last int64
	Payload     []byte
}

func streamMark(run string) string { return "stream/" + run }

// taken is the last event of a stream that this master's file has. After a restore, that goes for its own streams too.
func (s *session) taken(from stream) int64 {
	last := s.marks[streamMark(from.Run)]
	for _, run := range s.runs {
		if run.ID == from.Run {
			last = max(last, run.Until)
		}
	}
	return last
}

// takeEvents takes some events of each member, from its oldest stream that has any left.
func (s *session) takeEvents(ctx context.Context) error {
	served := map[string]bool{}
	for _, from := range s.streams {
		if !served[from.Member] && from.Shipped > s.taken(from) {
			served[from.Member] = true
			if err := s.takeFrom(ctx, from); err != nil {
				return err
			}
		}
		s.more = s.more || from.Shipped > s.taken(from)
	}
	return nil
}

func (s *session) takeFrom(ctx context.Context, from stream) error {
	last := s.taken(from)
	batches, err := read[batchRow](ctx, s, `SELECT after, last, payload FROM (
		SELECT *, sum(length(payload)) OVER w - length(payload) AS bytes_before, sum(events) OVER w - events AS events_before
		FROM (SELECT * FROM brine_batches WHERE run = $1 AND last > $2 ORDER BY last LIMIT $3) next WINDOW w AS (ORDER BY last)) sized
		WHERE bytes_before < $4 AND events_before < $3 ORDER BY last`, from.Run, last, eventsInBatch, bytesInBatch)
	if err != nil {
		return err
	}
	if len(batches) == 0 {
		batches = []batchRow{{After: from.Shipped, Last: from.Shipped}}
	}
	var fresh []record
	for _, batch := range batches {
		if last > 0 && batch.After > last {
			s.reportGap(from.Member, "events were pruned from the database before this master had them", nil)
		}
		records, err := unpackRecords(batch.Payload)
		if err != nil && batch.Payload != nil {
			s.reportGap(from.Member, "a batch of events cannot be read: "+err.Error(), nil)
		}
		for _, r := range records {
			if r.id > last && s.age(r.at) < s.Config.Brine.HistoryMaxAge {
				fresh = append(fresh, r)
			}
		}
		last = batch.Last
	}
	return s.store(from, last, fresh)
}

// store writes events and the stream's mark in one transaction, and then announces them. They get no reaction here.
func (s *session) store(from stream, last int64, records []record) error {
	now, delays := s.Now(), make([]time.Duration, len(records))
	for i := range records {
		delays[i] = s.age(records[i].at)
		data, err := value.UnpackDict(records[i].data)
		if err == nil {
			event.Attribute(data, from.Member, delays[i], s.Now())
			records[i].data, err = value.Pack(data)
		}
		if err != nil {
			s.reportGap(from.Member, "an event cannot be read: "+err.Error(), value.Int(1))
			records[i].data = nil
		}
	}
	stored := make(chan error, 1)
	s.Store.Queue(func(tx *store.Tx) error {
		// The store's times must rise with its ids, so an event has that of its arrival.
		arrived, err := s.Now(), tx.SetMark(streamMark(from.Run), last)
		for i := 0; err == nil && i < len(records); i++ {
			if r := &records[i]; r.data != nil {
				if err = tx.AddMemberEvent(arrived, from.Member, r.tag, r.data); err == nil {
					err = r.storeAttached(tx, now.Add(-delays[i]))
				}
			}
		}
		return err
	}, func(err error) {
		for i, r := range records {
			if err == nil && r.data != nil && delays[i] < staleOnBus {
				s.Announce(r.tag, r.data)
			}
		}
		stored <- err
	})
	if err := <-stored; err != nil {
		return err
	}
	s.marks[streamMark(from.Run)] = last
	s.counts.taken.Add(len(records))
	return nil
}
