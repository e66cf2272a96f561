package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
)

const rollCallEvery = time.Second

// rollCall keeps pinging minions through every master.
type rollCall struct {
	masters []*master
	minions []string

	mu     sync.Mutex
	rounds [][]string // the job ids of each round
}

func (f *fleet) callRoll(masters []*master, minions ...string) *rollCall {
	r := &rollCall{masters: masters, minions: minions}
	var clients []*client.Client
	for _, m := range masters {
		settings, err := config.LoadMaster(m.dir)
		testfleet.Must(f.t, err)
		clients = append(clients, client.New(settings))
	}
	var calling sync.WaitGroup
	f.t.Cleanup(calling.Wait)
	calling.Go(func() {
		for ctx := f.t.Context(); ctx.Err() == nil; time.Sleep(rollCallEvery) {
			var round []string
			for i, c := range clients {
				jid := wire.JobID(time.Now().Add(time.Duration(i) * time.Millisecond))
				round = append(round, jid)
				calling.Go(func() {
					ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
					defer cancel()
					_, _ = c.Publish(ctx, client.Job{Target: value.Str("*"), Fun: value.Str("test.ping"), JID: jid}) // a master may be down
				})
			}
			r.mu.Lock()
			r.rounds = append(r.rounds, round)
			r.mu.Unlock()
		}
	})
	return r
}

// take says for each minion how many rounds it answered through no master since the last take, and the most in a row.
func (r *rollCall) take() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The latest rounds may still be on their way.
	settled := max(0, len(r.rounds)-3)
	var lines []string
	for _, minion := range r.minions {
		answered := map[string]bool{}
		for _, m := range r.masters {
			for _, e := range m.events("salt/job/*/ret/" + minion) {
				answered[e.Data.Str("jid")] = true
			}
		}
		var missed, run, longest int
		for _, round := range r.rounds[:settled] {
			if slices.ContainsFunc(round, func(jid string) bool { return answered[jid] }) {
				run = 0
				continue
			}
			missed, run = missed+1, run+1
			longest = max(longest, run)
		}
		lines = append(lines, fmt.Sprintf("%s missed %d of %d rounds (%d in a row)", minion, missed, settled, longest))
	}
	r.rounds = r.rounds[settled:]
	return strings.Join(lines, ", ")
}
