package pillar

import (
	"context"
	"runtime"
	"sync"

	"brine/internal/heavy"
)

// Compiles also wait on commands, so even a small machine runs several.
const minCompiles, minHeavy = 8, 2

// compilesForOneID leaves half of the cores, and the other places, to the rest of the fleet.
func compilesForOneID() int { return min(2, max(1, runtime.GOMAXPROCS(0)/2)) }

// gate bounds how many compiles run at once, and how many of those may use much memory. The others wait in order of arrival.
type gate struct {
	places chan struct{}
	heavy  heavy.Places

	mu    sync.Mutex
	lanes map[string]*lane
}

// lane is one minion's share, kept only while it has compiles running or waiting.
type lane struct {
	places chan struct{}
	users  int
}

func newGate() *gate {
	cores := runtime.GOMAXPROCS(0)
	return &gate{places: make(chan struct{}, max(minCompiles, 2*cores)), heavy: make(heavy.Places, max(minHeavy, cores/4)), lanes: map[string]*lane{}}
}

// pass calls work once there is a place for it, unless ctx ends first.
func (g *gate) pass(ctx context.Context, id string, work func()) error {
	own := g.join(id)
	defer g.leave(id, own)
	for _, places := range []chan struct{}{own.places, g.places} {
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	work()
	return nil
}

func (g *gate) join(id string) *lane {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lanes[id] == nil {
		g.lanes[id] = &lane{places: make(chan struct{}, compilesForOneID())}
	}
	g.lanes[id].users++
	return g.lanes[id]
}

func (g *gate) leave(id string, own *lane) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if own.users--; own.users == 0 {
		delete(g.lanes, id)
	}
}
