package wire

import (
	"sync"
	"time"
)

// scatter is how far before its moment a scattered job id may lie.
const scatter = 100 * time.Millisecond

// JobIDs makes job ids that rise even within a microsecond, or across a step of the clock.
// A stock minion queues state runs by that order.
type JobIDs struct {
	Suffix string

	mu   sync.Mutex
	last time.Time
}

// Next is the id for now, or the first after the last id.
func (j *JobIDs) Next(now time.Time) string {
	return j.Scattered(now, func(time.Duration) time.Duration { return 0 })
}

// Scattered goes back from now by draw(room), where room ends at the last id.
func (j *JobIDs) Scattered(now time.Time, draw func(room time.Duration) time.Duration) string {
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
	return JobID(now) + j.Suffix
}
