package master

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A stock minion hangs up after 5 s. Under a storm the oldest in a plain queue
	// are always about to, so those that have waited longer than this yield to the rest.
	freshFor = 3 * time.Second
	// Public keys are no secret, so one id may take only so many places.
	placesForOneID = 16
)

// turnstile lets accepted minions sign in at a steady rate. One that hangs up gives up its place.
type turnstile struct {
	limiter *rate.Limiter

	mu      sync.Mutex
	busy    bool // someone is waiting on the limiter, and will pass the turn on
	waiting []*waiter
	places  map[string]int
}

type waiter struct {
	since time.Time
	turn  chan struct{}
}

func newLimiter(perSecond float64) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), max(1, int(perSecond/10)))
}

func newTurnstile(perSecond float64) *turnstile {
	return &turnstile{limiter: newLimiter(perSecond), places: map[string]int{}}
}

// pass waits for a turn and then for a core, which the caller must release. The turn is held until
// then, so that the queue forms here also when the machine is slower than the rate.
func (t *turnstile) pass(ctx context.Context, id string, c cores) error {
	w, err := t.join(id)
	if err != nil {
		return err
	}
	defer t.leave(id, w)
	select {
	case <-w.turn:
		if err := t.limiter.Wait(ctx); err != nil {
			return err
		}
		return c.acquire(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *turnstile) join(id string) (*waiter, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.places[id] >= placesForOneID {
		return nil, errors.New("too many sign-ins under one id at once")
	}
	t.places[id]++
	w := &waiter{since: time.Now(), turn: make(chan struct{})}
	if t.busy {
		t.waiting = append(t.waiting, w)
	} else {
		t.busy = true
		close(w.turn)
	}
	return w, nil
}

func (t *turnstile) leave(id string, w *waiter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.places[id]--; t.places[id] == 0 {
		delete(t.places, id)
	}
	if i := slices.Index(t.waiting, w); i >= 0 {
		t.waiting = slices.Delete(t.waiting, i, i+1)
		return
	}
	if t.busy = len(t.waiting) > 0; t.busy {
		stale := time.Now().Add(-freshFor)
		next := max(0, slices.IndexFunc(t.waiting, func(w *waiter) bool { return w.since.After(stale) }))
		close(t.waiting[next].turn)
		t.waiting = slices.Delete(t.waiting, next, next+1)
	}
}
