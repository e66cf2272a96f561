package failover

import (
	"cmp"
	"math"
	"time"

	"brine/internal/event"
)

const (
	firstRetry = 250 * time.Millisecond
	growth     = 1.6
	jitter     = 0.2

	maxRetry        = 5 * time.Second
	maxResolveRetry = 2 * time.Second  // a lookup costs no master anything
	maxKeyRetry     = 10 * time.Second // each refusal costs the master a signature
	recheck         = 15 * time.Second // of a master that is not needed now

	defaultFailbackInterval = 5 * time.Second

	// A link that lasted this long starts its waits afresh.
	stableAfter = 10 * time.Second
	// A primary that fails this soon after a failback must hold twice as long next time.
	flapWindow = time.Minute
	maxHold    = 5 * time.Minute
)

// retryWait is how long to leave a master after its latest failure.
func (m *Machine) retryWait(i int) time.Duration {
	l := &m.links[i]
	backoff := func(limit time.Duration) time.Duration {
		return time.Duration(min(float64(firstRetry)*math.Pow(growth, float64(l.failures-1)), float64(limit)))
	}
	var wait time.Duration
	switch {
	case m.active != none && m.isHome(i):
		wait = cmp.Or(m.config.FailbackInterval, defaultFailbackInterval)
	case m.active != none:
		wait = recheck
	case l.State == event.LinkPending && m.config.KeyWait > 0:
		wait = max(m.config.KeyWait, min(time.Duration(l.failures)*m.config.KeyWait, m.config.KeyWaitMax))
	case l.State != event.LinkDown:
		wait = backoff(maxKeyRetry)
	case l.Reason == event.ReasonResolve:
		wait = backoff(maxResolveRetry)
	default:
		wait = backoff(maxRetry)
	}
	// Only downwards, so that each wait is also a limit.
	return time.Duration(float64(wait) * (1 - 2*jitter*m.random.Float64()))
}

// hold is how long the primary must stay healthy before the minion goes home.
func (m *Machine) hold() time.Duration {
	if m.flaps == 0 {
		return m.config.FailbackHold
	}
	doubled := min(max(m.config.FailbackHold, time.Second), maxHold) << min(m.flaps, 16)
	return max(m.config.FailbackHold, min(doubled, maxHold))
}
