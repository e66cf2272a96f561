//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"brine/internal/history"
)

const soakSamples = 10

// soakSettings shorten retention, so that a soak of minutes reaches its steady state.
const soakSettings = "keep_jobs_seconds: 60\nbrine: {history_max_age: 60, history_max_events: 100000}\n"

// soak pings the whole swarm and has some minions fetch pillar and reconnect, again and again.
func soak(ctx context.Context, out io.Writer, s *swarm, length time.Duration) error {
	const churn = 10
	began, round := time.Now(), 0
	for sample := 1; sample <= soakSamples; sample++ {
		var pings latencies
		for ; time.Since(began) < length*time.Duration(sample)/soakSamples; round++ {
			took, err := s.ping(ctx)
			for i := 0; err == nil && i < churn; i++ {
				twin := &minion{swarm: s, identity: s.minions[(round*churn+i)%len(s.minions)].identity}
				if err = twin.connect(ctx); err == nil {
					err = twin.pillar(ctx)
				}
				twin.hangUp()
			}
			if err != nil {
				return err
			}
			pings.times = append(pings.times, took)
			pause(ctx, time.Duration(len(s.minions))*time.Millisecond)
		}
		file, err := os.Stat(history.Path(s.master.config.CacheDir))
		if err != nil {
			return err
		}
		used := s.master.usage()
		fmt.Fprintf(out, "Soak at %4.0f s: %d returns, master PSS %.0f MiB, %d descriptors, history %d MiB; pings of all: %v\n",
			time.Since(began).Seconds(), round*len(s.minions), used.pssMiB, used.descriptors, file.Size()>>20, pings)
	}
	return nil
}
