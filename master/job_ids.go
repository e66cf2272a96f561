package master

import (
	"context"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"time"

	"brine/internal/client"
	"brine/internal/wire"
)

// scatter is how far before its publication a reaction's job id may lie.
const scatter = 100 * time.Millisecond

// jobIDs makes job ids that rise even within a microsecond, or across a step of the clock.
// A stock minion queues state runs by that order.
type jobIDs struct {
	withPID bool // unique_jid

	mu   sync.Mutex
	last time.Time
}

func (j *jobIDs) next(now time.Time) string {
	return j.scattered(now, func(time.Duration) time.Duration { return 0 })
}

// scattered goes back from now by draw(room), where room ends at the last id.
func (j *jobIDs) scattered(now time.Time, draw func(room time.Duration) time.Duration) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	now = now.Round(0)
	if room := min(now.Sub(j.last), scatter); room > 0 {
		now = now.Add(-draw(room))
	}
	if now = now.Truncate(time.Microsecond); !now.After(j.last) {
		now = j.last.Add(time.Microsecond)
	}
	j.last = now
	if j.withPID {
		return wire.JobID(now) + "_" + strconv.Itoa(os.Getpid())
	}
	return wire.JobID(now)
}

// publishReaction does not take the job id from the clock alone: hot masters react to an event
// in the same instant, and a minion passes over the second of two jobs with one id.
func (m *Master) publishReaction(ctx context.Context, job client.Job) (client.Published, error) {
	job.JID = m.jobIDs.scattered(time.Now(), rand.N[time.Duration])
	return client.New(m.config).Publish(ctx, job)
}
