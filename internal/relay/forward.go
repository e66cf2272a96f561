package relay

import (
	"bytes"
	"net"
)

func (r *Relay) accept(listener net.Listener) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		r.mu.Lock()
		p := &pair{near: near, frozen: r.freezeNew}
		r.pairs[p] = struct{}{}
		if r.listener != listener {
			r.end(p) // accepted just as Refuse was called
		}
		r.mu.Unlock()
		r.workers.Go(func() { r.serve(p) })
	}
}

func (r *Relay) serve(p *pair) {
	if !r.dial(p) {
		r.finish(p)
		return
	}
	r.workers.Go(func() { r.pump(p, p.near, p.far) })
	r.pump(p, p.far, p.near)
}

func (r *Relay) dial(p *pair) bool {
	r.mu.Lock()
	open, target := r.awaitThaw(p), r.target
	r.mu.Unlock()
	if !open {
		return false
	}
	far, err := net.DialTimeout("tcp", target, dialTimeout)
	if err != nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p.far = far
	return !p.ended
}

func (r *Relay) pump(p *pair, from, to net.Conn) {
	defer r.finish(p)
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if !r.admit(p, from == p.far && isReply(buffer[:n])) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// admit waits while p is frozen, then says whether what was read may be passed on.
func (r *Relay) admit(p *pair, reply bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.awaitThaw(p) {
		return false
	}
	if reply && r.swallowed != nil {
		close(r.swallowed)
		r.swallowed = nil
		return false
	}
	return true
}

// awaitThaw reports whether p is still open. The caller holds the lock.
func (r *Relay) awaitThaw(p *pair) bool {
	for p.frozen && !p.ended {
		r.changed.Wait()
	}
	return !p.ended
}

func (r *Relay) finish(p *pair) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end(p)
}

// end closes both ends of p. The caller holds the lock.
func (r *Relay) end(p *pair) {
	p.ended = true
	_ = p.near.Close()
	if p.far != nil {
		_ = p.far.Close()
	}
	delete(r.pairs, p)
	r.changed.Broadcast()
}

// isReply reports whether chunk, after any short ZMTP commands such as a PONG,
// opens with the empty frame that comes before every reply.
func isReply(chunk []byte) bool {
	const shortCommand, emptyFrameWithMore = 0x04, "\x01\x00"
	for len(chunk) >= 2 && chunk[0] == shortCommand {
		chunk = chunk[min(len(chunk), 2+int(chunk[1])):]
	}
	return bytes.HasPrefix(chunk, []byte(emptyFrameWithMore))
}
