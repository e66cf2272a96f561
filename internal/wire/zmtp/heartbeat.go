package zmtp

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// ErrSilent means that the peer stopped answering heartbeats.
var ErrSilent = errors.New("no answer to heartbeats")

const (
	// A peer cannot answer before it has what we sent, which may go this slowly.
	slowestBytesPerSecond = 4 << 10
	// On a slow network the timeout grows by this many of the slowest recent round trips.
	roundTripAllowance = 4
)

// TimeToSend is how long so many bytes may take on the slowest network that is catered for.
func TimeToSend(bytes int) time.Duration {
	return time.Duration(bytes/slowestBytesPerSecond) * time.Second
}

// Heartbeat pings a peer after each Interval of silence and gives it up after
// Timeout. The zero Heartbeat waits for ever.
type Heartbeat struct {
	Interval, Timeout time.Duration
}

// pulse reads from the socket and keeps the heartbeat while it waits. It counts
// silent intervals and not time, so that a pause of our own, on a loaded or
// sleeping machine, is never held against the peer.
type pulse struct {
	socket net.Conn
	ping   func() error

	mu            sync.Mutex
	heartbeat     Heartbeat
	started       bool
	heard         time.Time
	askedAt       time.Time // of the oldest unanswered ping
	roundTrip     time.Duration
	slowTrip      time.Duration // a decaying maximum of roundTrip
	unconfirmed   int           // bytes sent since the peer last answered
	silentPeriods int
}

func newPulse(socket net.Conn, heartbeat Heartbeat, ping func() error) *pulse {
	return &pulse{socket: socket, heartbeat: heartbeat, ping: ping, heard: time.Now()}
}

func (p *pulse) Read(buffer []byte) (int, error) {
	for {
		interval := p.interval()
		if interval > 0 {
			if err := p.socket.SetReadDeadline(time.Now().Add(interval)); err != nil {
				return 0, err
			}
		}
		n, err := p.socket.Read(buffer)
		if n > 0 {
			p.hear()
			return n, nil
		}
		if interval == 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return 0, err
		}
		if p.overdue() {
			return 0, ErrSilent
		}
		if err := p.ping(); err != nil {
			return 0, err
		}
	}
}

func (p *pulse) start() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.started = true
}

func (p *pulse) set(heartbeat Heartbeat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heartbeat = heartbeat
}

func (p *pulse) interval() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.started {
		return 0
	}
	return p.heartbeat.Interval
}

func (p *pulse) hear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	// What arrives may have left before our data got there, so the allowance only halves.
	p.heard, p.silentPeriods, p.unconfirmed = time.Now(), 0, p.unconfirmed/2
}

// overdue counts one silent interval and reports whether that was the last.
func (p *pulse) overdue() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silentPeriods++
	allowed := p.heartbeat.Timeout + TimeToSend(p.unconfirmed) + (roundTripAllowance * p.slowTrip).Truncate(p.heartbeat.Interval)
	return p.silentPeriods > 1 && time.Duration(p.silentPeriods)*p.heartbeat.Interval >= allowed
}

func (p *pulse) sent(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unconfirmed += bytes
}

func (p *pulse) asked() {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A ping from before the peer last spoke may have been skipped, by either end.
	if p.askedAt.IsZero() || p.askedAt.Before(p.heard) {
		p.askedAt = time.Now()
	}
}

func (p *pulse) answered() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.askedAt.IsZero() {
		return
	}
	p.roundTrip, p.askedAt, p.unconfirmed = time.Since(p.askedAt), time.Time{}, 0
	p.slowTrip = min(max(p.roundTrip, p.slowTrip*3/4), p.heartbeat.Timeout)
}

func (p *pulse) lastHeard() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heard
}

func (p *pulse) lastRoundTrip() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.roundTrip
}
