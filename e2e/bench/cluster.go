//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"brine/internal/pki"
	"brine/internal/testpg"
)

// measureCluster runs the swarm on one member of two, and prints what it costs each.
func (b *bench) measureCluster(ctx context.Context, out io.Writer) error {
	database, err := testpg.New()
	defer database.Close() //nolint:staticcheck // it must be closed even after an error
	if err != nil {
		return err
	}
	member := func(id string) string {
		return fmt.Sprintf("id: %s\nbrine: {cluster: '%s'}\n", id, testpg.URL(database.Address(), "postgres"))
	}
	near, err := b.measure(ctx, "near", b.bin, member("near"), func(s *swarm) error {
		began := time.Now()
		far, err := newMaster(ctx, b.bin, filepath.Join(b.dir, "far"), 0, b.key.Public, member("far"))
		if err != nil {
			return err
		}
		defer far.kill()
		return measureFarMember(ctx, out, s, far, began)
	})
	if err == nil {
		fmt.Fprintln(out, "The member that holds them:")
		printCosts(out, b.minions, near, nil)
	}
	return err
}

// measureFarMember pings the swarm through a member that holds none of it.
func measureFarMember(ctx context.Context, out io.Writer, s *swarm, far *master, began time.Time) error {
	if err := await(ctx, "the keys to reach the second member", func() bool {
		keys, _ := filepath.Glob(filepath.Join(far.config.PKIDir, string(pki.Accepted), "minion-*"))
		return len(keys) == len(s.minions)
	}); err != nil {
		return err
	}
	keysTook := time.Since(began)
	far.settle(ctx)
	before := far.cpu()
	var pings latencies
	for range pingRounds {
		took, err := s.pingThrough(ctx, far)
		if err != nil {
			return err
		}
		pings.times = append(pings.times, took)
	}
	fmt.Fprintf(out, "A new member that holds no minion: all keys in %.1f s; CPU per return %.3f ms; PSS %.0f MiB\n  pings of all through it: %v\n",
		keysTook.Seconds(), milliseconds(far.cpu()-before)/float64(pingRounds*len(s.minions)), far.usage().pssMiB, pings)
	return nil
}
