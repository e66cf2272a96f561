//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"brine/internal/client"
	"brine/internal/pki"
	"brine/internal/value"
)

const (
	pingRounds = 7
	idleWindow = 5 * time.Second
)

// costs are one implementation's figures.
type costs struct {
	signIn, pillar, stored time.Duration // of the master's CPU, for each
	pingAll, pingCommand   time.Duration
	idleShare              float64 // of one core
	master                 usage
	minionMiB              float64
}

// measureCosts brings the swarm up step by step, and leaves it answering jobs.
func measureCosts(ctx context.Context, s *swarm) (c costs, err error) {
	size := time.Duration(len(s.minions))
	cpuOf := func(work func() error) time.Duration {
		if err != nil {
			return 0
		}
		before := s.master.cpu()
		err = work()
		return s.master.cpu() - before
	}
	c.signIn = cpuOf(func() error { return s.each(ctx, (*minion).connect) }) / size
	c.pillar = cpuOf(func() error { return s.each(ctx, (*minion).pillar) }) / size
	// The first round is not counted: it holds each session's one check of its key.
	cpuOf(func() error { return s.listen(ctx) })
	cpuOf(func() error { _, err := s.ping(ctx); return err })
	rounds := make([]time.Duration, pingRounds)
	for i := range rounds {
		c.stored += cpuOf(func() (err error) { rounds[i], err = s.ping(ctx); return err }) / size / pingRounds
	}
	c.pingAll, c.master = median(rounds), s.master.usage()
	cpuOf(func() error {
		began := time.Now()
		defer func() { c.pingCommand = time.Since(began) }()
		return exec.CommandContext(ctx, filepath.Join(s.master.bin, "salt"), "-c", s.master.dir, "-t", "180", "*", "test.ping").Run()
	})
	c.idleShare = cpuOf(func() error { pause(ctx, idleWindow); return ctx.Err() }).Seconds() / idleWindow.Seconds()
	return c, err
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// measureMinion returns the PSS of a real minion that has answered a ping and gone idle.
func measureMinion(ctx context.Context, m *master, dir string) (float64, error) {
	const id = "real"
	key, err := pki.LoadOrCreate(filepath.Join(dir, "pki"), "minion", pki.MinKeyBits)
	if err != nil {
		return 0, err
	}
	settings := placeSettings(dir) + fmt.Sprintf("id: %s\nmaster: %s\nmaster_port: %d\npublish_port: %d\n", id, loopback, m.config.RetPort, m.config.PublishPort)
	if err := writeFiles(dir, map[string]string{"minion": settings}); err != nil {
		return 0, err
	}
	if err := writeFiles(filepath.Join(m.config.PKIDir, string(pki.Accepted)), map[string]string{id: key.Public.PEM}); err != nil {
		return 0, err
	}
	minion, err := startProcess(filepath.Join(m.bin, "salt-minion"), dir)
	if err != nil {
		return 0, err
	}
	defer minion.kill()
	ping := client.Job{Target: value.Str(id), Fun: value.Str("test.ping"), Timeout: time.Second, GatherTimeout: time.Second}
	if err := await(ctx, "a real minion to answer", func() bool {
		silent, err := client.New(m.config).Run(ctx, ping, client.Watcher{})
		return err == nil && len(silent) == 0
	}); err != nil {
		return 0, err
	}
	minion.settle(ctx)
	// Alone, as on a server of its own: beside the master it would be charged for only half of the program.
	m.kill()
	return minion.usage().pssMiB, nil
}
