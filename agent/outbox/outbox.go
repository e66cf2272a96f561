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
	added    time.Time // monotonic where possible, so that a stepped clock drops nothing
	owed     []string  // the masters that an event has yet to reach
	safe     bool      // some master has acknowledged it, and the journal has let it go
}

// Dropped counts what a Box gave up.
type Dropped struct {
	Events, Returns int64
	// Damaged counts stretches of the journal that could not be read, and may have held either.
	Damaged int64
}

// Total is the sum.
func (d Dropped) Total() int64 { return d.Events + d.Returns + d.Damaged }

// Box is the outbox. It is safe for concurrent use.
type Box struct {
	config  Config
	journal Journal

	mu       sync.Mutex
	sequence int64
	entries  []*entry // oldest first
	bytes    int
	roles    map[string]Role
	dropped  Dropped
	ledger   ledger
	written  int  // bytes appended since the journal was last rewritten
	kept     int  // bytes that the last rewrite left
	unsaved  bool // a write failed, so the journal is behind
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
	if !load.Has(event.OriginKey) {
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
	message, err := b.pack(load)
	if err != nil {
		return fmt.Errorf("the event cannot be sent: %w", err)
	}
	e := &entry{Message: message, added: now}
	for master, role := range b.roles {
		if role == Active {
			e.owed = append(e.owed, master)
		}
	}
	b.add(e)
	b.record(true, e.record())
	b.shed(now)
	if !slices.Contains(b.entries, e) {
		return fmt.Errorf("the event cannot be sent: returns fill brine:outbox_max_bytes, which is %d", b.config.MaxBytes)
	}
	return nil
}

func (b *Box) add(e *entry) {
	b.entries = append(b.entries, e)
	b.bytes += len(e.Load)
}

// SetRole says what a master's link may carry from now on.
func (b *Box) SetRole(master string, role Role) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.roles[master] = role
	for _, e := range b.entries {
		switch {
		case e.isReturn:
		case role != Active:
			e.forget(master)
		case !e.safe && !slices.Contains(e.owed, master):
			e.owed = append(e.owed, master)
		}
	}
	b.remove((*entry).delivered)
}

func (e *entry) forget(master string) {
	e.owed = slices.DeleteFunc(e.owed, func(owed string) bool { return owed == master })
}

func (e *entry) delivered() bool { return e.safe && len(e.owed) == 0 }

// Next returns the oldest message that master should be sent.
func (b *Box) Next(master string) (Message, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.entries {
		if b.goesTo(e, master) {
			return e.Message, true
		}
	}
	return Message{}, false
}

func (b *Box) goesTo(e *entry, master string) bool {
	switch {
	case !e.isReturn:
		return slices.Contains(e.owed, master)
	case b.roles[e.asker] != Away:
		return e.asker == master
	}
	// A hot master will be back for its own return, unless it is no longer configured.
	return b.roles[master] == Active && (b.config.Failover || !slices.Contains(b.config.Masters, e.asker))
}

// Ack notes that master has the message.
func (b *Box) Ack(master, origin string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.entries, func(e *entry) bool { return e.Origin == origin })
	if i < 0 {
		return
	}
	e := b.entries[i]
	e.forget(master)
	wasSafe := e.safe
	if e.safe = true; e.delivered() {
		b.bytes -= len(e.Load)
		b.entries = slices.Delete(b.entries, i, i+1)
	}
	if !wasSafe {
		// No sync: losing this costs one retry, with the same origin id.
		b.record(false, doneRecord(origin))
	}
}

// Awaits reports whether master waits for a job to finish or its return to arrive.
func (b *Box) Awaits(master string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.entries, func(e *entry) bool { return e.isReturn && e.asker == master }) ||
		slices.ContainsFunc(b.ledger.running, func(job Job) bool { return job.Master == master })
}

// Status counts what no master has yet, and what was given up since the Box was opened.
func (b *Box) Status() (waiting int, dropped Dropped) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.entries {
		if !e.safe {
			waiting++
		}
	}
	return waiting, b.dropped
}

// Maintain drops what is too old, and catches the journal up after a failed write.
func (b *Box) Maintain(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shed(now)
	if b.unsaved {
		b.rewrite()
	}
}

// shed keeps the bounds. Over the size, the oldest events go, and returns only after all events.
func (b *Box) shed(now time.Time) {
	gone := b.remove(func(e *entry) bool { return now.Sub(e.added) > b.config.MaxAge })
	for _, returns := range []bool{false, true} {
		gone = append(gone, b.remove(func(e *entry) bool { return b.bytes > b.config.MaxBytes && e.isReturn == returns })...)
	}
	for _, e := range gone {
		if e.safe {
			continue
		}
		if e.isReturn {
			b.dropped.Returns++
		} else {
			b.dropped.Events++
		}
		b.record(false, doneRecord(e.Origin))
	}
}

func (b *Box) remove(unwanted func(*entry) bool) (removed []*entry) {
	b.entries = slices.DeleteFunc(b.entries, func(e *entry) bool {
		if !unwanted(e) {
			return false
		}
		b.bytes -= len(e.Load)
		removed = append(removed, e)
		return true
	})
	return removed
}
