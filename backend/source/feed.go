package source

import (
	"context"
	"io"
	"iter"
	"slices"
	"sync"
	"time"
)

// Options say how much a Feed reads.
type Options struct {
	Since       time.Time // where a master's history starts; zero for none of it
	PastLimit   int       // above 0, only this many of each master's stored events
	KeysAndData bool      // also read key folders and pillar
	Keeper      bool      // the reader keeps the history, and so must not be fed from it
	Verbatim    bool      // leave what other members of a cluster did with the source that tells of it
	Settle      bool      // have each live source say when it has Settled
	// Above 0, Start waits no longer than this for a source on another machine, whose past then comes late.
	Patience time.Duration
	// If set, Budget says how much of its usual room the queue may use. Any goroutine may call it.
	Budget func(bytes int) int
	Now    func() time.Time
}

// Feed is the merged observations of some sources.
type Feed struct {
	queue      *queue
	cluster    *cluster
	since      time.Time
	live       bool
	subscribed []string
	opening    []Observation
	past       []*cursor
	stop       context.CancelFunc
	workers    sync.WaitGroup
}

// past is what a source holds from before the feed started, oldest first.
type past = iter.Seq2[Observation, error]

// cursor is the next observation of one past.
type cursor struct {
	next  func() (Observation, error, bool)
	stop  func()
	head  Observation
	ready bool
}

// Start subscribes to the sources, and returns once each has had its first try.
// Those that fail keep trying until Close.
func Start(ctx context.Context, sources []Source, options Options) *Feed {
	ctx, stop := context.WithCancel(ctx)
	f := &Feed{queue: newQueue(), stop: stop}
	f.queue.shrink = options.Budget
	waiting := ctx
	if options.Patience > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, options.Patience)
		defer cancel()
	}
	watchers := make([]*watcher, len(sources))
	for i, s := range sources {
		if s.Live() {
			w := newWatcher(s, options, f.queue)
			f.live, f.opening, watchers[i] = true, append(f.opening, w.observe(s.master.describe(s.where))), w
			f.workers.Go(func() { w.run(ctx, &f.workers) })
		}
	}
	for i, w := range watchers {
		if w == nil {
			f.addPast(sources[i].recording.replay(sources[i].rename))
		} else if first, inTime := w.awaitFirstTry(waiting); inTime {
			if f.addPast(first.stored); first.subscribed {
				f.subscribed = append(f.subscribed, w.name)
			}
		}
	}
	f.cluster, f.since = newCluster(watchers), options.Since
	return f
}

func (f *Feed) addPast(stored past) {
	c := &cursor{}
	c.next, c.stop = iter.Pull2(stored)
	f.past = append(f.past, c)
}

// Subscribed names the live sources whose first try worked.
func (f *Feed) Subscribed() []string { return f.subscribed }

// Next waits for more observations. It returns io.EOF once only finished recordings are left.
func (f *Feed) Next(ctx context.Context) ([]Observation, error) {
	const pastBatch = 512
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	batch := f.opening
	f.opening = nil
	for len(f.past) > 0 && len(batch) < pastBatch {
		o, ok, err := f.earliest()
		if err != nil {
			return nil, err
		}
		if ok {
			batch = append(batch, o)
		}
	}
	switch {
	case len(batch) > 0:
		return f.cluster.spread(batch, f.since), nil
	case !f.live:
		return nil, io.EOF
	}
	batch, err := f.queue.take(ctx)
	return f.cluster.spread(batch, time.Time{}), err
}

func (f *Feed) earliest() (_ Observation, found bool, _ error) {
	for _, c := range f.past {
		if !c.ready {
			var err error
			if c.head, err, c.ready = c.next(); err != nil {
				return Observation{}, false, err
			}
		}
	}
	if f.past = slices.DeleteFunc(f.past, func(c *cursor) bool { return !c.ready }); len(f.past) == 0 {
		return Observation{}, false, nil
	}
	first := slices.MinFunc(f.past, func(a, b *cursor) int { return a.head.Time.Compare(b.head.Time) })
	first.ready = false
	return first.head, true, nil
}

// Close stops reading and waits for that. It must not overlap a call of Next.
func (f *Feed) Close() {
	f.stop()
	for _, c := range f.past {
		c.stop()
	}
	f.workers.Wait()
}
