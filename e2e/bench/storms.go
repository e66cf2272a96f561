//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"brine/internal/client"
	"brine/internal/keys"
	"brine/internal/value"
)

// restartStorm kills the master and starts it again.
func restartStorm(ctx context.Context, out io.Writer, s *swarm) error {
	s.master.kill()
	if err := await(ctx, "the swarm to notice", func() bool { return s.serving() == 0 }); err != nil {
		return err
	}
	if err := s.master.start(ctx); err != nil {
		return err
	}
	return watchStorm(ctx, out, "After a restart", s, func() bool { return s.serving() == len(s.minions) })
}

// rotationStorm changes the shared key, so that the next job has every minion sign in at once.
func rotationStorm(ctx context.Context, out io.Writer, s *swarm) error {
	if err := keys.RequestRotation(s.master.config.CacheDir, s.master.config.ID, client.UserName()); err != nil {
		return err
	}
	enough := s.signIns.Load() + int64(len(s.minions))
	return watchStorm(ctx, out, "After a key rotation", s, func() bool { return s.signIns.Load() >= enough })
}

// watchStorm counts sign-ins until done, and meanwhile pings the first minion to get in, again and again.
func watchStorm(ctx context.Context, out io.Writer, name string, s *swarm, done func() bool) error {
	began, dead := time.Now(), s.declaredDead.Load()
	// Any job shows the minions that the key has changed.
	if _, err := client.New(s.master.config).Publish(ctx, client.Job{Target: value.Str(minionID(0)), Fun: value.Str("test.ping")}); err != nil {
		return err
	}
	storm, end := context.WithCancel(ctx)
	defer end()
	pinged := make(chan latencies, 1)
	go func() { pinged <- s.keepPinging(storm, s.firstAdmitted(storm, began)) }()
	var (
		rates  []int64
		peak   float64
		second = time.Now()
		before = s.signIns.Load()
	)
	err := await(ctx, "the swarm to be admitted", func() bool {
		if time.Since(second) >= time.Second {
			now := s.signIns.Load()
			rates = append(rates, int64(float64(now-before)/time.Since(second).Seconds()))
			second, before, peak = time.Now(), now, max(peak, s.master.usage().pssMiB)
		}
		return done()
	})
	took := time.Since(began)
	end()
	pings := <-pinged
	fmt.Fprintf(out, "%s: all admitted in %.1f s; sign-ins in each second %v; master PSS up to %.0f MiB\n  links declared dead: %d; pings of an admitted minion: %v\n",
		name, took.Seconds(), rates, max(peak, s.master.usage().pssMiB), s.declaredDead.Load()-dead, pings)
	return errors.Join(err, pings.err)
}

func (s *swarm) firstAdmitted(ctx context.Context, since time.Time) (id string) {
	_ = await(ctx, "a first minion", func() bool { // if there is none, the storm fails too
		i := slices.IndexFunc(s.minions, func(m *minion) bool { return m.readySince(since) })
		if i >= 0 {
			id = s.minions[i].identity.ID
		}
		return i >= 0
	})
	return id
}

// latencies are the times of repeated pings.
type latencies struct {
	times []time.Duration
	err   error
}

func (l latencies) String() string {
	if len(l.times) == 0 {
		return "none"
	}
	return fmt.Sprintf("%d, median %.0f ms, slowest %.0f ms", len(l.times), milliseconds(median(l.times)), milliseconds(slices.Max(l.times)))
}

// keepPinging pings until ctx ends. Each job reaches every minion, so the pause grows with the swarm.
func (s *swarm) keepPinging(ctx context.Context, ids ...string) (l latencies) {
	for ctx.Err() == nil && l.err == nil {
		took, err := s.ping(context.WithoutCancel(ctx), ids...)
		l.times, l.err = append(l.times, took), err
		pause(ctx, time.Duration(len(s.minions))*250*time.Microsecond)
	}
	return l
}
