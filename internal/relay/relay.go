// Package relay forwards one TCP port to another and fails on demand, as
// networks do. The demo and the fault tests put one before each port of a master.
package relay

import (
	"net"
	"sync"
	"time"
)

const dialTimeout = 5 * time.Second

// Relay forwards every connection to its address to a target. It is safe for concurrent use.
type Relay struct {
	address string
	workers sync.WaitGroup

	mu        sync.Mutex
	changed   *sync.Cond // a connection thawed or ended
	target    string
	listener  net.Listener // nil while refusing
	pairs     map[*pair]struct{}
	freezeNew bool
	swallowed chan struct{} // set while a reply is to be swallowed
	closed    bool
}

// pair is one relayed connection.
type pair struct {
	near, far     net.Conn
	frozen, ended bool
}

// Listen relays from address, whose port may be 0, to target.
func Listen(address, target string) (*Relay, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	r := &Relay{address: listener.Addr().String(), target: target, listener: listener, pairs: map[*pair]struct{}{}}
	r.changed = sync.NewCond(&r.mu)
	r.workers.Go(func() { r.accept(listener) })
	return r, nil
}

// Addr is the ip:port to dial. It stays the same through Refuse and Reopen.
func (r *Relay) Addr() string { return r.address }

// SetTarget sends later connections to another ip:port.
func (r *Relay) SetTarget(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target = target
}

// Connections counts those that are open, frozen or not.
func (r *Relay) Connections() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.pairs)
}

// Freeze holds back all that established and new connections carry, even their closing.
func (r *Relay) Freeze() { r.setFrozen(true, true) }

// FreezeEstablished is Freeze for the connections open now. New ones work.
func (r *Relay) FreezeEstablished() { r.setFrozen(true, false) }

// Thaw lets every connection go on from where it froze.
func (r *Relay) Thaw() { r.setFrozen(false, false) }

func (r *Relay) setFrozen(established, later bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.freezeNew = later
	for p := range r.pairs {
		p.frozen = established
	}
	r.changed.Broadcast()
}

// Cut closes every established connection at both ends. New ones work.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for p := range r.pairs {
		r.end(p)
	}
}

// Refuse stops listening and cuts every connection, until Reopen.
func (r *Relay) Refuse() {
	r.mu.Lock()
	if r.listener != nil {
		_ = r.listener.Close()
		r.listener = nil
	}
	r.mu.Unlock()
	r.Cut()
}

// Reopen listens again on the same port.
func (r *Relay) Reopen() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return net.ErrClosed
	}
	if r.listener != nil {
		return nil
	}
	listener, err := net.Listen("tcp", r.address)
	if err != nil {
		return err
	}
	r.listener = listener
	r.workers.Go(func() { r.accept(listener) })
	return nil
}

// SwallowNextReply drops the target's next reply on a ZeroMQ request channel and
// cuts that connection, so that the sender cannot know its request arrived.
// Handshakes and heartbeats pass. The channel closes once it has happened.
func (r *Relay) SwallowNextReply() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.swallowed == nil {
		r.swallowed = make(chan struct{})
	}
	return r.swallowed
}

// Close ends the relay for good and waits for its goroutines.
func (r *Relay) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.Refuse()
	r.workers.Wait()
}
