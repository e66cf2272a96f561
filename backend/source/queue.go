package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"brine/internal/value"
)

const (
	maxQueueBytes = 32 << 20
	maxBatch      = 2048
	// patience is how long a bus goes unread for a consumer that is behind.
	patience = time.Second
)

// queue holds live observations for one consumer. When it is full an event
// waits a moment for room; after that, events are dropped and counted until the
// consumer is back, which then gets a Gap for each source that lost some.
type queue struct {
	filled chan struct{}
	shrink func(bytes int) int // may be nil

	mu      sync.Mutex
	items   []Observation
	weight  int
	emptied chan struct{} // closed at the next take
	missed  map[string]Observation
}

func newQueue() *queue {
	return &queue{filled: make(chan struct{}, 1), emptied: make(chan struct{}), missed: map[string]Observation{}}
}

func (q *queue) full() bool {
	if q.shrink != nil {
		return q.weight >= q.shrink(maxQueueBytes)
	}
	return q.weight >= maxQueueBytes
}

// put adds an observation. Only events are ever dropped; pillar and grains wait for room,
// as they are read from disk, and the rest is small and rare.
func (q *queue) put(ctx context.Context, o Observation) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch fact := o.Fact.(type) {
	case Event:
		if q.full() && (len(q.missed) > 0 || !q.awaitRoom(ctx, time.After(patience))) {
			q.miss(o)
			return
		}
		q.weight += fact.Weight
	case Pillar:
		if !q.reserve(ctx, fact.Data) {
			return
		}
	case Grains:
		if !q.reserve(ctx, fact.Data) {
			return
		}
	}
	q.items = append(q.items, o)
	select {
	case q.filled <- struct{}{}:
	default:
	}
}

func (q *queue) reserve(ctx context.Context, data *value.Dict) bool {
	if q.full() && !q.awaitRoom(ctx, nil) {
		return false
	}
	q.weight += weigh(data)
	return true
}

// awaitRoom lets go of the lock while it waits.
func (q *queue) awaitRoom(ctx context.Context, limit <-chan time.Time) bool {
	emptied := q.emptied
	q.mu.Unlock()
	select {
	case <-emptied:
	case <-limit:
	case <-ctx.Done():
	}
	q.mu.Lock()
	return q.emptied != emptied
}

func (q *queue) miss(o Observation) {
	first, found := q.missed[o.Source]
	if !found {
		first = Observation{Source: o.Source, Time: o.Time, Fact: Gap{}}
	}
	gap, _ := first.Fact.(Gap)
	gap.Missed++
	first.Fact = gap
	q.missed[o.Source] = first
}

func (q *queue) take(ctx context.Context) ([]Observation, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-q.filled:
		}
		if items := q.drain(); len(items) > 0 {
			return items, nil
		}
	}
}

func (q *queue) drain() []Observation {
	q.mu.Lock()
	defer q.mu.Unlock()
	items := q.items
	for _, name := range slices.Sorted(maps.Keys(q.missed)) {
		o := q.missed[name]
		gap, _ := o.Fact.(Gap)
		gap.Reason = fmt.Sprintf("%d events were dropped because they were not read fast enough", gap.Missed)
		o.Fact = gap
		items = append(items, o)
	}
	clear(q.missed)
	close(q.emptied)
	q.emptied = make(chan struct{})
	if len(items) <= maxBatch {
		q.items, q.weight = nil, 0
		return items
	}
	// What the consumer holds is outside the bound, so it gets only a little at a time.
	batch := slices.Clone(items[:maxBatch])
	clear(items[:maxBatch])
	q.items = items[maxBatch:]
	for _, o := range batch {
		switch fact := o.Fact.(type) {
		case Event:
			q.weight -= fact.Weight
		case Pillar:
			q.weight -= weigh(fact.Data)
		case Grains:
			q.weight -= weigh(fact.Data)
		}
	}
	select {
	case q.filled <- struct{}{}:
	default:
	}
	return batch
}
