// Package outbox keeps a minion's returns and events on disk until a master has
// acknowledged them. The same journal records which jobs have run, so that a job
// and its return cannot disagree after a crash.
//
// The package decides what goes to which master, and does no sending itself.
package outbox

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// Config bounds a Box.
type Config struct {
	Epoch    string // random for each process; the first half of origin ids
	Masters  []string
	Failover bool
	MaxBytes int
	MaxAge   time.Duration
	Log      *slog.Logger
}

// Role is what a link may carry.
type Role int

// The roles.
const (
	Away      Role = iota
	Answering      // only the returns of its own jobs
	Active
)

// Message is a request for a master. Its load is packed and holds its origin id.
type Message struct {
	Origin string
	Load   []byte
}

type entry struct {
	Message
	isReturn bool
	asker    string    // the master whose job this answers
	tells    Dropped   // set on a report of drops
	added    time.Time // monotonic where possible, so that a stepped clock drops nothing
	place    int64     // rises with each entry
	owed     []string  // the masters that an event has yet to reach
	safe     bool      // some master has acknowledged it, and the journal has let it go
	gone     bool      // removed, though a queue may still point to it
}

// Box is the outbox. It is safe for concurrent use.
type Box struct {
	config  Config
	journal Journal

	mu       sync.Mutex
	sequence int64
	held     holdings
	routes   map[string]*route // of the masters that are not Away
	dropped  Dropped
	untold   Dropped // in no report yet
	ledger   ledger
	churn    int  // bytes appended or made needless since the journal was last rewritten
	kept     int  // bytes in that rewrite
	unsaved  bool // a write failed, so the journal is behind
	turned   bool // unsaved has changed since the last Maintain
}

// Origin returns the origin id with a sequence number.
func Origin(epoch string, sequence int64) string { return fmt.Sprintf("%s-%d", epoch, sequence) }

// NewOrigin returns an origin id for a message that does not go through the Box.
func (b *Box) NewOrigin() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.newOrigin()
}

func (b *Box) newOrigin() string {
	b.sequence++
	return Origin(b.config.Epoch, b.sequence)
}

func (b *Box) pack(load *value.Dict) (Message, error) {
	if load.Str(event.OriginKey) == "" {
		load = load.Copy().SetStr(event.OriginKey, b.newOrigin())
	}
	packed, err := value.Pack(load)
	if err == nil && len(packed) > b.config.MaxBytes {
		err = fmt.Errorf("%d bytes are over brine:outbox_max_bytes, which is %d", len(packed), b.config.MaxBytes)
	}
	if err == nil && len(packed) > value.MaxElements {
		_, err = value.Unpack(packed) // what no master can read would block all behind it
	}
	return Message{Origin: load.Str(event.OriginKey), Load: packed}, err
}

// PutEvent takes an event's request, and gives it an origin id unless it has one.
func (b *Box) PutEvent(load *value.Dict, now time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.putEvent(load, Dropped{}, now)
}

func (b *Box) putEvent(load *value.Dict, tells Dropped, now time.Time) error {
	message, err := b.pack(load)
	if err != nil {
		return fmt.Errorf("the event cannot be sent: %w", err)
	}
	if b.held.byOrigin[message.Origin] != nil {
		return nil
	}
	b.shed(now)
	if b.held.returnBytes+len(message.Load) > b.config.MaxBytes {
		return fmt.Errorf("the event cannot be sent: returns fill brine:outbox_max_bytes, which is %d", b.config.MaxBytes)
	}
	e := &entry{Message: message, tells: tells, added: now}
	b.add(e)
	b.record(synced, e.record())
	b.shed(now)
	return nil
}

// Ack notes that master has the message.
func (b *Box) Ack(master, origin string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.held.byOrigin[origin]
	if e == nil {
		return
	}
	wasSafe := e.safe
	b.settle(e)
	if e.forget(master); e.delivered() {
		b.remove(e)
	}
	if !wasSafe {
		// Losing this costs one retry, with the same origin id.
		b.record(lazy, doneRecord(origin))
	}
}

// Awaits reports whether master waits for a job to finish or its return to arrive.
func (b *Box) Awaits(master string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held.returnsFor[master] > 0 || slices.ContainsFunc(b.ledger.running, func(job Job) bool { return job.Master == master })
}

// Status counts what no master has yet, and what was given up: since the Box was opened, or unreported before.
func (b *Box) Status() (waiting int, dropped Dropped) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held.waiting, b.dropped
}

// Maintain drops what is too old, and catches the journal up after a failed write or the loss of its file.
// It reports whether Unsaved has changed at any time since the last call.
func (b *Box) Maintain(now time.Time) (turned bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shed(now)
	if b.unsaved {
		b.rewrite()
	} else {
		b.record(lazy)
	}
	turned, b.turned = b.turned, false
	return turned
}
