package master

import (
	"maps"
	"slices"
	"sync"
	"time"

	"brine/internal/value"
)

// A minion that only redials is not reported lost.
const presenceGrace = time.Second

// presence knows which minions have a live connection on which they proved who they are.
type presence struct {
	mu          sync.Mutex
	connections map[string]int
	left        map[string]time.Time // at 0 connections, but within the grace
	reported    []string             // in the last salt/presence/present
}

func newPresence() *presence {
	return &presence{connections: map[string]int{}, left: map[string]time.Time{}}
}

// enter counts a connection and reports whether the minion was absent.
func (p *presence) enter(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	count, present := p.connections[id]
	p.connections[id] = count + 1
	delete(p.left, id)
	return !present
}

func (p *presence) leave(id string, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if id == "" {
		return
	}
	if p.connections[id]--; p.connections[id] == 0 {
		p.left[id] = now
	}
}

// expire returns the minions that are now absent.
func (p *presence) expire(now time.Time) (lost []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, since := range p.left {
		if now.Sub(since) >= presenceGrace {
			delete(p.left, id)
			delete(p.connections, id)
			lost = append(lost, id)
		}
	}
	return lost
}

func (p *presence) countBesides(id string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, present := p.connections[id]; present {
		return len(p.connections) - 1
	}
	return len(p.connections)
}

// roll returns who is present, and who came and went since the last roll.
func (p *presence) roll() (present, came, went []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.reported
	p.reported = slices.Sorted(maps.Keys(p.connections))
	return p.reported, without(p.reported, before), without(before, p.reported)
}

func without(all, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(id string) bool {
		_, found := slices.BinarySearch(sorted, id)
		return found
	})
}

func (m *Master) arrive(id string) {
	if m.presence.enter(id) {
		m.firePresence(id, true)
	}
}

func (m *Master) firePresence(id string, connected bool) {
	m.fire("brine/presence/"+id, value.NewDict().SetStr("id", id).Set("connected", value.Bool(connected)))
}

func (m *Master) fireRollCall() {
	present, came, went := m.presence.roll()
	if len(came)+len(went) > 0 {
		m.fire("salt/presence/change", value.NewDict().Set("new", value.FromStrings(came)).Set("lost", value.FromStrings(went)))
	}
	m.fire("salt/presence/present", value.NewDict().Set("present", value.FromStrings(present)))
}
