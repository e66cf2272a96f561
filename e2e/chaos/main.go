//go:build linux

// Command chaos runs masters and minions as real processes on loopback, breaks
// them at random while jobs and events flow, heals everything and counts what
// was lost, what ran twice and who is deaf. See docs/testing.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"brine/e2e/reaper"
)

// The ways to make a check fail on purpose.
const (
	sabotageOutbox   = "outbox"   // a killed minion loses its outbox
	sabotageLinks    = "links"    // the first minion's links stay frozen
	sabotageDatabase = "database" // the first master ends up cut off from the database
)

type options struct {
	binary           string
	length, settle   time.Duration
	masters, minions int
	seed             uint64
	rate             float64
	keep, cluster    bool
	sabotage         string
}

func main() {
	reaper.Supervise()
	var o options
	flag.StringVar(&o.binary, "brine", "bin/brine", "the binary to test")
	flag.DurationVar(&o.length, "time", 10*time.Minute, "how long the faults go on")
	flag.DurationVar(&o.settle, "settle", time.Minute, "how long the fleet gets to answer, and again to deliver, once healed")
	flag.IntVar(&o.masters, "masters", 3, "how many masters, from 1 to 9")
	flag.IntVar(&o.minions, "minions", 50, "how many minions, from 1 to 240")
	flag.Uint64Var(&o.seed, "seed", uint64(rand.Uint32()), "chooses the faults and the jobs (random unless given)")
	flag.Float64Var(&o.rate, "rate", 4, "jobs and events a second, up to 100; a job goes to up to 5 minions")
	flag.BoolVar(&o.keep, "keep", false, "keep the folder, with all logs and the list of faults")
	flag.BoolVar(&o.cluster, "cluster", false, "join the masters in a cluster, and break its PostgreSQL too")
	flag.StringVar(&o.sabotage, "sabotage", "", "see the checks fail: outbox, links or, in a cluster, database")
	flag.Parse()
	if flag.NArg() > 0 || !o.valid() {
		flag.Usage()
		os.Exit(2)
	}
	// With SIGPIPE caught, a closed stdout cannot cut the cleaning up short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func (o options) valid() bool {
	return o.masters >= 1 && o.masters <= 9 && o.minions >= 1 && o.minions <= 240 && o.rate > 0 && o.rate <= 100 &&
		o.length > 0 && o.settle > 0 && slices.Contains([]string{"", sabotageOutbox, sabotageLinks, sabotageDatabase}, o.sabotage) &&
		(o.cluster || o.sabotage != sabotageDatabase)
}

func run(ctx context.Context, o options) error {
	f, err := newFleet(o)
	defer f.close()
	if err != nil {
		return err
	}
	fmt.Printf("seed %d: %d masters and %d minions for %v, in %s\n", o.seed, o.masters, o.minions, o.length, f.dir)
	if err := f.start(); err != nil {
		return err
	}
	if deaf, _ := f.rollCall(ctx); len(deaf) > 0 {
		return errors.Join(context.Cause(ctx), fmt.Errorf("no fault yet, and %d links do not answer, such as %s", len(deaf), deaf[0]))
	}
	work := newWorkload(f)
	if err := storm(ctx, f, work); err != nil {
		return err
	}
	healed := time.Now()
	deaf, links := f.rollCall(ctx)
	fmt.Printf("roll call: %d of %d links answered, in %.1f s\n", links-len(deaf), links, time.Since(healed).Seconds())
	found, err := audit(ctx, f, work)
	if err != nil {
		return err
	}
	found.deaf = deaf
	found.print(os.Stdout)
	return errors.Join(found.failure(), f.crashes())
}

// storm runs the faults and the work side by side, and returns with everything healed.
func storm(ctx context.Context, f *fleet, work *workload) error {
	faults, counts := planFaults(f)
	fmt.Println("faults:", counts)
	var working sync.WaitGroup
	defer working.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	working.Go(func() { work.run(ctx) })
	if err := play(ctx, faults); err != nil {
		return err
	}
	working.Wait()
	if f.sabotage == sabotageLinks {
		for _, r := range f.minions[0].routes {
			r.freeze()
		}
	}
	if f.sabotage == sabotageDatabase {
		f.masters[0].toDatabase.Refuse()
	}
	return context.Cause(ctx)
}

// step is something to do at a time after the start.
type step struct {
	at time.Duration
	do func() error
}

func play(ctx context.Context, steps []step) error {
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	start := time.Now()
	for _, s := range steps {
		if !pause(ctx, s.at-time.Since(start)) {
			return context.Cause(ctx)
		}
		if err := s.do(); err != nil {
			return err
		}
	}
	return nil
}

// pause waits, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)+1))
}
