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
	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
)

// A minion is called less often while it does not answer, or a stock one on a busy machine would never catch up.
const rollCallEvery, rollCallAtLeastEvery = time.Second, 4 * time.Second

// rollCall keeps pinging minions through every master, and times their silences.
type rollCall struct {
	masters []*master
	clients []*client.Client
	minions []string
	calling sync.WaitGroup

	mu      sync.Mutex
	silence map[string]time.Duration // the longest since the last take
}

func (f *fleet) callRoll(masters []*master, minions ...string) *rollCall {
	r := &rollCall{masters: masters, minions: minions, silence: map[string]time.Duration{}}
	for _, m := range masters {
		settings, err := config.LoadMaster(m.dir)
		testfleet.Must(f.t, err)
		r.clients = append(r.clients, client.New(settings))
	}
	f.t.Cleanup(r.calling.Wait)
	for _, minion := range minions {
		r.calling.Go(func() { r.call(f.t.Context(), minion) })
	}
	return r
}

func (r *rollCall) call(ctx context.Context, minion string) {
	var (
		unanswered []string
		called     time.Time
		heard      = time.Now()
	)
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		before := len(unanswered)
		// An answer also settles the pings before it, which were lost if they are not in by now.
		for i, jid := range slices.Backward(unanswered) {
			if slices.ContainsFunc(r.masters, func(m *master) bool { return len(m.events(event.ReturnTag(jid, minion))) > 0 }) {
				unanswered = unanswered[i+1:]
				break
			}
		}
		r.mu.Lock()
		r.silence[minion] = max(r.silence[minion], time.Since(heard))
		r.mu.Unlock()
		if len(unanswered) < before {
			heard = time.Now()
		}
		if time.Since(called) >= min(time.Duration(max(1, len(unanswered)))*rollCallEvery, rollCallAtLeastEvery) {
			called, unanswered = time.Now(), append(unanswered, r.ping(ctx, minion))
		}
	}
}

// ping sends one job through all masters, and returns its id.
func (r *rollCall) ping(ctx context.Context, minion string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	time.Sleep(time.Microsecond) // so that no two ids are the same
	jid := wire.JobID(time.Now())
	for _, c := range r.clients {
		r.calling.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			_, _ = c.Publish(ctx, client.Job{Target: value.Str(minion), Fun: value.Str("test.ping"), JID: jid}) // a master may be down
		})
	}
	return jid
}

// take says for each minion the longest time without an answer through any master, since the last take.
func (r *rollCall) take() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var lines []string
	for _, minion := range r.minions {
		lines = append(lines, fmt.Sprintf("%s %.1f s", minion, r.silence[minion].Seconds()))
	}
	clear(r.silence)
	return "longest silence: " + strings.Join(lines, ", ")
}
