package process

import (
	"context"
	"maps"
	"slices"
	"sync"
	"syscall"
)

// Tracker knows the commands that one job is running. The zero value is ready to use.
type Tracker struct {
	mu      sync.Mutex
	leaders map[int]bool
}

type trackerKey struct{}

// WithTracker returns a context under which Run reports to t.
func WithTracker(ctx context.Context, t *Tracker) context.Context {
	return context.WithValue(ctx, trackerKey{}, t)
}

func trackerOf(ctx context.Context) *Tracker {
	if t, ok := ctx.Value(trackerKey{}).(*Tracker); ok {
		return t
	}
	return &Tracker{}
}

// PIDs lists the commands that are running now.
func (t *Tracker) PIDs() []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.leaders))
}

// Signal sends sig to each running command and its descendants, and reports whether there were any.
func (t *Tracker) Signal(sig syscall.Signal) bool {
	leaders := t.PIDs()
	for _, leader := range leaders {
		treeOf(leader).signal(sig)
	}
	return len(leaders) > 0
}

func (t *Tracker) hold(leader int) (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.leaders == nil {
		t.leaders = map[int]bool{}
	}
	t.leaders[leader] = true
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.leaders, leader)
	}
}
