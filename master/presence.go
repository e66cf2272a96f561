package master

import (
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"brine/internal/value"
)

const (
	// A minion that only redials is not reported lost.
	presenceGrace = time.Second
	// A minion that has signed in and made no request for this long is asked for one.
	summonAfter = 2 * time.Second
	// The job ids of such summons start with this. Their returns are not shown.
	summonsPrefix = "brine-presence-"
)

// presence knows which minions have a live connection on which they proved who they are.
type presence struct {
	mu          sync.Mutex
	connections map[string]int
	peers       map[string]string    // the ip:port of the latest connection
	left        map[string]time.Time // at 0 connections, but within the grace
	expected    map[string]time.Time // signed in, but not yet present
	reported    []string             // in the last salt/presence/present
}

func newPresence() *presence {
	return &presence{connections: map[string]int{}, peers: map[string]string{}, left: map[string]time.Time{}, expected: map[string]time.Time{}}
}

// enter counts a connection and reports whether the minion was absent.
func (p *presence) enter(id, peer string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	count, present := p.connections[id]
	p.connections[id], p.peers[id] = count+1, peer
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
			delete(p.peers, id)
			lost = append(lost, id)
		}
	}
	return lost
}

func (p *presence) expect(id string, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expected[id] = now
}

// overdue returns, once, the minions that signed in a while ago and are still not present.
func (p *presence) overdue(now time.Time) (ids []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, since := range p.expected {
		if now.Sub(since) >= summonAfter {
			if delete(p.expected, id); p.connections[id] == 0 {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func (p *presence) countBesides(id string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, present := p.connections[id]; present {
		return len(p.connections) - 1
	}
	return len(p.connections)
}

// addresses returns the ip of each minion that has a connection at this moment.
func (p *presence) addresses() map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	ips := map[string]string{}
	for id, peer := range p.peers {
		if p.connections[id] > 0 {
			ips[id], _, _ = net.SplitHostPort(peer)
		}
	}
	return ips
}

// absent returns those of ids that are without a connection at this moment. A cluster's member cannot tell that cheaply, and names none.
func (m *Master) absent(ids []string) (absent []string) {
	if m.cluster != nil {
		return nil
	}
	p := m.presence
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range ids {
		if p.connections[id] == 0 {
			absent = append(absent, id)
		}
	}
	return absent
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

func (m *Master) arrive(id, peer string) {
	if m.presence.enter(id, peer) {
		m.firePresence(id, true)
	}
}

// summonQuietMinions pings the stock minions that signed in after a restart of the master and then said nothing.
func (m *Master) summonQuietMinions(now time.Time) {
	if ids := m.presence.overdue(now); len(ids) > 0 {
		if err := m.publisher.summon(summonsPrefix+m.jobIDs.Next(now), ids); err != nil {
			m.log.Error("cannot ask minions whether they are present", "error", err)
		}
	}
}

func (m *Master) firePresence(id string, connected bool) {
	m.fireUnhurried("brine/presence/"+id, value.NewDict().SetStr("id", id).Set("connected", value.Bool(connected)))
}

func (m *Master) fireRollCall() {
	present, came, went := m.presence.roll()
	if len(came)+len(went) > 0 {
		m.fire("salt/presence/change", value.NewDict().Set("new", value.FromStrings(came)).Set("lost", value.FromStrings(went)))
	}
	m.fire("salt/presence/present", value.NewDict().Set("present", value.FromStrings(present)))
}
