package master

import (
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"brine/internal/pillar"
	"brine/internal/value"
	"brine/internal/wire"
)

// freshness knows which pillar each brine minion holds, and which may be out of date.
type freshness struct {
	mu      sync.Mutex
	changes int64
	held    map[string]holding
	suspect map[string]struct{}
	wake    chan struct{}
}

type holding struct{ Saltenv, Pillarenv, Digest string }

func newFreshness() *freshness {
	return &freshness{held: map[string]holding{}, suspect: map[string]struct{}{}, wake: make(chan struct{}, 1)}
}

func (f *freshness) version() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.changes
}

// hold notes a pillar whose compile began at version. If files changed meanwhile, it is suspect already.
func (f *freshness) hold(id string, h holding, version int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held[id] = h; version != f.changes {
		f.doubt(id)
	}
}

func (f *freshness) forget(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.held, id)
	delete(f.suspect, id)
}

func (f *freshness) sourcesChanged() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changes++
	for id := range f.held {
		f.doubt(id)
	}
}

func (f *freshness) doubt(id string) {
	f.suspect[id] = struct{}{}
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *freshness) nextSuspect() (id string, h holding, found bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id := range f.suspect {
		delete(f.suspect, id)
		return id, f.held[id], true
	}
	return "", holding{}, false
}

// keepPillarFresh recompiles after each change and tells the minions whose pillar
// differs. Few compile at once, which spreads a large fleet's requests out and
// leaves room for them; more than one do, so that a slow pillar holds up no other.
func (m *Master) keepPillarFresh() {
	var checks errgroup.Group
	checks.SetLimit(max(2, runtime.GOMAXPROCS(0)/2))
	defer func() { _ = checks.Wait() }() // checks give no error
	for m.ctx.Err() == nil {
		id, held, found := m.freshness.nextSuspect()
		if !found {
			select {
			case <-m.freshness.wake:
			case <-m.ctx.Done():
			}
			continue
		}
		checks.Go(func() error {
			if m.publisher.canNotify(id) && m.pillarDiffers(id, held) {
				m.publisher.notify(id, wire.Notice{PillarChanged: true})
			}
			return nil
		})
	}
}

// pillarDiffers errs towards yes, which costs only a refresh.
func (m *Master) pillarDiffers(id string, held holding) bool {
	var grains *value.Dict
	for minion := range m.store.Minions(m.ctx, id, false) {
		grains = minion.Grains
	}
	if grains == nil {
		return true
	}
	compiled := m.sources.Pillar.Compile(m.ctx, pillar.Request{ID: id, Grains: grains, Saltenv: held.Saltenv, Pillarenv: held.Pillarenv})
	return value.Digest(compiled.Data) != held.Digest
}
