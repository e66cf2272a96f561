// Package source turns what an operator points at (a master's config folder, an
// event socket, a recording) into one stream of observations.
//
// Observations of one source keep their order. What was stored or recorded comes
// first, merged by time; live observations follow in order of arrival.
package source

import (
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// Observation is one thing learnt from one master.
type Observation struct {
	Source string
	Time   time.Time // of arrival, or as stored
	Fact   Fact
}

// Fact is one of the types below.
type Fact interface{ fact() }

// Description comes first and says what a source is.
type Description struct {
	Where     string
	Addresses []string // each host:port at which minions may know this master
	Minion    string   // set if the source is this minion's own config folder, and no master
	Recorded  bool
	Filtered  bool   // some events were left out, so silence means nothing
	HasPillar bool   // the source can see what pillar the master served
	Member    string // its id, if it is a member of a cluster
	Through   string // for a member that is no source itself, the source through which it is seen
}

// Connected says that the bus is being read from now on.
type Connected struct {
	Again bool // a live source was down until now
}

// Gap says that events may have been missed.
type Gap struct {
	Reason string
	Down   bool // the gap lasts until the next Connected
	Denied bool // this user may not read the bus
	Missed int  // how many were dropped, where that is known
}

// Event is one event from a master's bus or history.
type Event struct {
	event.Event
	Dropped bool   // a brine master dropped it as a duplicate
	Class   string // as recorded; its first may be missing from a filtered recording
	Weight  int    // roughly the bytes that it holds in memory
}

// KeyState is where a master keeps a minion's key.
type KeyState string

// The key states.
const (
	KeyAccepted KeyState = "accepted"
	KeyPending  KeyState = "pending"
	KeyRejected KeyState = "rejected"
	KeyDenied   KeyState = "denied"
)

// Keys is all that a master's key folders hold, by minion id.
type Keys map[string]KeyState

// Fingerprints follows Keys, and is every key file of a master, by minion id.
// An id has two where a second machine that claimed it was denied.
type Fingerprints map[string][]Fingerprint

// Fingerprint is one key file. Sum is SHA-256 whatever the master's hash_type, so that masters can be compared.
type Fingerprint struct {
	State KeyState
	Sum   string // empty if the file cannot be read
}

// Grains is what a minion last told a master about itself.
type Grains struct {
	Minion string
	Data   *value.Dict
}

// Skew is how a remote master's clock stands to ours. A source on this machine tells none.
// The times of observations are by our clock already; a _stamp is by the master's.
type Skew struct {
	Ahead  time.Duration // negative if it is behind
	Within time.Duration // how far off the measurement may be
}

// Pillar is what a master compiled for a minion.
type Pillar struct {
	Minion   string
	Env      string // the pillarenv, usually none
	Compiled time.Time
	Digest   string
	Revision string
	Data     *value.Dict
	Masked   bool   // the values are stand-ins, which are equal where the values were
	Member   string // the other member of a cluster that compiled it; a Feed makes that the source
}

// Notice is trouble that leaves the bus readable, such as an unreadable cache.
// An empty one says that the trouble is over.
type Notice struct{ Text string }

// Settled says that all that a live source held at the start has been passed on, or that it
// is down. It comes once, and only if Options ask for it.
type Settled struct{}

func (Settled) fact()      {}
func (Description) fact()  {}
func (Connected) fact()    {}
func (Gap) fact()          {}
func (Event) fact()        {}
func (Keys) fact()         {}
func (Pillar) fact()       {}
func (Notice) fact()       {}
func (Fingerprints) fact() {}
func (Grains) fact()       {}
func (Skew) fact()         {}

// NewEvent wraps an event from a bus. One that a master dropped gets its own tag back.
func NewEvent(e event.Event) Event {
	inner, dropped := event.UnwrapDuplicate(e)
	if dropped {
		e = inner
	}
	return Event{Event: e, Dropped: dropped, Weight: len(e.Tag) + weigh(e.Data)}
}

func weigh(v value.Value) int {
	const overhead = 40
	total := overhead
	if d, ok := v.(*value.Dict); ok {
		for key, item := range d.All() {
			total += weigh(key) + weigh(item)
		}
	} else if items, ok := value.AsItems(v); ok {
		for _, item := range items {
			total += weigh(item)
		}
	} else if text, ok := value.AsString(v); ok {
		total += len(text)
	} else if ext, ok := v.(value.Ext); ok {
		total += len(ext.Data)
	}
	return total
}
