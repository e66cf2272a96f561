// Package cluster makes a master one of several that share a PostgreSQL database.
//
// A master never waits for the database. It writes to its own file and key folders
// as it does alone, and one goroutine here works in rounds: it sends what is new,
// and takes in what the others sent. Every step may be repeated, since any reply can be
// lost. Notifications only shorten the wait for the next round. Times in the database
// are by its own clock, in microseconds, so the members' clocks need not agree.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/metrics"
	"brine/internal/value"
	"brine/master/store"
)

// Timing is how patient a member is.
type Timing struct {
	Poll    time.Duration // between rounds, when nothing wakes it
	Answer  time.Duration // for the database to answer a small statement
	Silence time.Duration // before another member counts as silent
	JobLife time.Duration // in which a job must reach another member
}

// DefaultTiming is a master's. A job's life ends while its salt command, with Salt's defaults, still waits.
func DefaultTiming() Timing {
	return Timing{Poll: 250 * time.Millisecond, Answer: 5 * time.Second, Silence: 10 * time.Second, JobLife: 10 * time.Second}
}

const (
	// Rounds are at least this far apart, so that a storm is sent in batches.
	roundGap = 10 * time.Millisecond
	// A starting master waits this long to learn of deleted keys, and a stopping one to send what is left.
	startLimit, stopLimit = 3 * time.Second, 2 * time.Second
)

// Env is what a member needs of its master.
type Env struct {
	Config  *config.Master
	Store   *store.Store
	Log     *slog.Logger
	Metrics *metrics.Registry
	Timing  Timing
	Now     func() time.Time // the clock of the store's times

	Fire     func(tag string, data *value.Dict)
	Announce func(tag string, packed []byte)              // puts a stored event on the bus, and must not block
	Publish  func(job *value.Dict, listed []string) error // to this master's own minions
	Present  func() map[string]string                     // the addresses of the minions that are connected here
}

// Cluster is this master's membership. A nil *Cluster is a master on its own, which may still Wake, Relay, Claim and ask who is Elsewhere.
type Cluster struct {
	Env
	database *pgx.ConnConfig
	wake     chan struct{}
	tried    chan struct{} // closed once the first round has ended, well or badly
	counts   counts
	outbox   outbox
	claims   claimer

	// The rest belongs to Run's goroutine.
	run         string           // names this process
	marks       map[string]int64 // as in the store
	runs        []*ownRun
	keys        *ledger
	relayed     map[string]int64 // by run: the last of its jobs that was dealt with
	began       time.Time
	bulkDoubles int // how often a large statement has timed out in a row

	reported        time.Time
	reportedProblem string

	mu     sync.Mutex
	status event.ClusterStatus
	others map[string]*member
}

// Open returns nil unless the master is configured for a cluster. It must come before the master stores an event.
func Open(ctx context.Context, env Env) (_ *Cluster, err error) {
	if env.Config.Brine.Cluster == "" {
		return nil, nil
	}
	c := &Cluster{
		Env: env, wake: make(chan struct{}, 1), tried: make(chan struct{}), claims: claimer{turn: make(chan struct{}, 1)},
		relayed: map[string]int64{}, began: time.Now(), status: event.ClusterStatus{Master: env.Config.ID, Problem: notYetJoined},
	}
	if c.database, err = pgx.ParseConfig(env.Config.Brine.Cluster); err != nil {
		// The library's own message quotes the address.
		return nil, errors.New("brine:cluster: the address is not valid; check its port, its parameters and the files that they name")
	}
	if c.keys, err = openLedger(env.Config.PKIDir); err != nil {
		return nil, err
	}
	if c.marks, err = env.Store.Marks(ctx); err != nil {
		return nil, err
	}
	c.register()
	return c, c.beginRun(ctx, store.Running)
}

// Run takes part in the cluster until ctx ends, and a moment longer.
func (c *Cluster) Run(ctx context.Context) {
	var pruning sync.WaitGroup
	defer pruning.Wait()
	pruning.Go(func() { c.keepBounded(ctx) })
	defer c.claims.close()

	lingering, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopLimit, end) })()
	for ctx.Err() == nil {
		if err := c.attend(ctx, lingering); ctx.Err() == nil {
			c.report(err)
			pause(ctx, 2*c.Timing.Poll)
			c.reportUnsent(c.outbox.expire(c.Timing.JobLife))
			_ = c.keys.scan(false) // so that a key which comes and goes meanwhile is known; the next round reports a failure
		}
	}
}

// AwaitStart gives a starting master a moment to learn which keys were removed while it was down.
func (c *Cluster) AwaitStart() {
	select {
	case <-c.tried:
	case <-time.After(startLimit):
	}
}

// Wake says that there is something new to send. It never blocks.
func (c *Cluster) Wake() {
	if c != nil {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// elapsed errs towards long: the monotonic clock stands still while a machine is suspended.
func elapsed(since time.Time) time.Duration {
	return max(time.Since(since), time.Since(since.Round(0)))
}
