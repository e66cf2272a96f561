package master

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/value"
	"brine/internal/wire"
)

const (
	// A minion that has been quiet may send this long's worth at once.
	allowanceBurst = 2 * time.Second
	// No one message costs more, so that the largest return is followed by a short wait only.
	allowanceCap = 5 * time.Second
	// Only a minion with many connections can queue for longer, and is told to try again.
	longestAllowanceWait = 15 * time.Second
	// A message counts once, and once more for each so many bytes.
	bytesPerMessage = 8 << 10
)

var errOverAllowance = errors.New("the minion is far over brine:max_minion_message_rate")

// allowance paces one minion's returns and events, so that a flood from it delays only itself.
type allowance struct {
	mu      sync.Mutex
	paidOff time.Time // when all that it has sent will have been within its rate
}

// spend books a cost and returns how long the message must wait. If that is too long, nothing is booked.
func (a *allowance) spend(cost time.Duration, now time.Time) (wait time.Duration, booked bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	owed := max(0, a.paidOff.Sub(now))
	if wait = max(0, owed-allowanceBurst); wait > longestAllowanceWait {
		return wait, false
	}
	a.paidOff = now.Add(owed + min(cost, allowanceCap))
	return wait, true
}

// servePaced is serveMinion, within the minion's rate for what the master must store or pass on.
func (m *Master) servePaced(ctx context.Context, request wire.Request, a *allowance, bytes int) (value.Value, error) {
	id, load := request.Minion, request.Load
	if slices.Contains([]string{"_return", "_minion_event", "_mine", "_mine_delete", "_mine_flush"}, load.Str("cmd")) {
		if err := m.pace(ctx, id, a, max(1, len(load.Items("events"))), bytes); err != nil {
			return m.postpone(id, load, err)
		}
	}
	return m.serveMinion(id, load)
}

// pace holds back a minion's message until it is within the minion's rate.
func (m *Master) pace(ctx context.Context, id string, a *allowance, messages, bytes int) (err error) {
	cost := time.Duration(messages+bytes/bytesPerMessage) * time.Second / time.Duration(m.config.Brine.MaxMinionMessageRate)
	wait, booked := a.spend(cost, time.Now())
	switch {
	case !booked:
		m.overloads.note(event.MinionPostponed, id)
		wait, err = time.Second, errOverAllowance // a refusal at once would invite the next try at once
	case wait > 0:
		m.overloads.note(event.MinionSlowed, id)
	default:
		return nil
	}
	select {
	case <-time.After(wait):
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
