//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

const (
	neighbourWindow = 6 * time.Second
	// The troublesome minion uses so many connections at once.
	neighbourConnections = 8
)

// badNeighbours times the rest of the swarm while its first minion misbehaves in each way.
func badNeighbours(ctx context.Context, out io.Writer, s *swarm) error {
	if err := writeFiles(s.master.pillarDir(), expensivePillar()); err != nil {
		return err
	}
	for _, trouble := range []struct {
		name string
		once func(*minion, context.Context) error
	}{
		{"With no trouble", nil},
		{"One minion floods small events", func(m *minion, ctx context.Context) error { return m.fire(ctx, "bench/flood", value.Str("x")) }},
		{"One minion floods large events", func(m *minion, ctx context.Context) error {
			return m.fire(ctx, "bench/flood", value.Str(strings.Repeat("x", 400<<10)))
		}},
		{"One minion reads nothing", (*minion).stall},
		{"One minion has an expensive pillar", (*minion).pillar},
	} {
		if err := s.beside(ctx, out, trouble.name, trouble.once); err != nil {
			return fmt.Errorf("%s: %w", trouble.name, err)
		}
	}
	return writeFiles(s.master.pillarDir(), pillarTree())
}

func (s *swarm) beside(ctx context.Context, out io.Writer, name string, trouble func(*minion, context.Context) error) error {
	window, end := context.WithTimeout(ctx, neighbourWindow)
	var (
		troubles sync.WaitGroup
		served   atomic.Int64
	)
	defer troubles.Wait()
	defer end()
	for i := 0; trouble != nil && i < neighbourConnections; i++ {
		twin := &minion{swarm: s, identity: s.minions[0].identity, epoch: wire.NewNonce()[:16]}
		if err := twin.connect(ctx); err != nil {
			return err
		}
		troubles.Go(func() {
			defer twin.hangUp()
			for window.Err() == nil {
				if trouble(twin, window) == nil {
					served.Add(1)
				}
			}
		})
	}
	var others []string
	for _, m := range s.minions[1:min(len(s.minions), 21)] {
		others = append(others, m.identity.ID)
	}
	var pings, pillars latencies
	for window.Err() == nil && pings.err == nil && pillars.err == nil {
		var took time.Duration
		took, pings.err = s.ping(ctx, others...)
		began := time.Now()
		pillars.err = s.minions[1].pillar(ctx)
		pings.times, pillars.times = append(pings.times, took), append(pillars.times, time.Since(began))
		pause(window, time.Duration(len(s.minions))*100*time.Microsecond)
	}
	fmt.Fprintf(out, "%s (%d of its requests served):\n  pings of %d others: %v; another's pillars: %v\n", name, served.Load(), len(others), pings, pillars)
	return errors.Join(pings.err, pillars.err)
}

// stall subscribes and reads nothing. Its receive buffer is the smallest there is, so jobs soon wait for it.
func (m *minion) stall(ctx context.Context) error {
	socket, err := dial(ctx, m.swarm.master.config.PublishPort)
	if err != nil {
		return err
	}
	defer socket.Close()
	if err := socket.(*net.TCPConn).SetReadBuffer(1); err != nil {
		return err
	}
	jobs, err := wire.Handshake(ctx, socket, zmtp.Options{Role: zmtp.Subscribe})
	if err != nil {
		return err
	}
	if err := jobs.Send(wire.Subscription("")); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}
