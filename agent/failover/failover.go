// Package failover decides which masters a minion holds, when it retries and
// when it goes home. It does no I/O and reads no clock: Step takes what
// happened and when, and returns what to do.
//
// Carry out effects in order, and all of one Step before the next.
package failover

import (
	"math/rand/v2"
	"time"

	"brine/internal/event"
)

// Config is fixed for a machine's life.
type Config struct {
	Masters          []string // by preference; the first is the primary
	Failover         bool     // hold one master at a time, and not all
	Failback         bool
	FailbackInterval time.Duration // between tries of the primary; 0 is the default
	FailbackHold     time.Duration // how long the primary must stay healthy
	KeyWait          time.Duration // between sign-ins while the key is not accepted; 0 is the default
	KeyWaitMax       time.Duration // KeyWait grows up to this
	Seed             uint64        // of the jitter
}

// InputKind says what happened.
type InputKind int

// The inputs. Reached, Connected and Failed count only for the link's current Attempt.
const (
	Tick      InputKind = iota // time has passed; also the first input
	Reached                    // the master answered the handshake, and sign-in is under way
	Connected                  // signed in and subscribed
	Failed                     // the attempt failed, or its link was lost
	Busy                       // this master waits for the return of a job
	Idle                       // it no longer does
	Stop
)

// Input is one thing that happened.
type Input struct {
	Kind      InputKind
	Master    int // an index into Config.Masters
	Attempt   int
	Address   string       // with Reached
	Reason    event.Reason // with Failed, as are the next two
	Error     string
	LastHeard time.Time
}

// EffectKind says what to do.
type EffectKind int

// The effects.
const (
	Dial    EffectKind = iota // start Attempt; it must end in Failed unless it is hung up
	Hangup                    // end the master's attempt or link
	Changed                   // the link changed its state
)

// Effect is one thing to do.
type Effect struct {
	Kind       EffectKind
	Master     int
	Attempt    int
	Transition event.Transition // with Changed
}

type phase int

const (
	resting phase = iota
	dialing
	reached
	held
)

const none = -1

type link struct {
	event.Link
	phase    phase
	attempt  int
	began    time.Time // of the attempt, or of being held
	due      time.Time // of the next attempt
	failures int
	busy     bool
	wasUp    bool
}

// Machine is the state of all links.
type Machine struct {
	config   Config
	links    []link
	random   *rand.Rand
	sequence int64
	stopped  bool

	active, lastActive int // in failover mode
	flaps              int // times in a row that the primary failed soon after coming back

	// These belong to the current Step.
	now     time.Time
	effects []Effect
	wake    time.Time
}

// New returns a machine that holds no master yet.
func New(config Config, now time.Time) *Machine {
	m := &Machine{config: config, random: rand.New(rand.NewPCG(config.Seed, 0)), active: none, lastActive: none}
	for _, master := range config.Masters {
		m.links = append(m.links, link{Link: event.Link{Master: master, State: event.LinkStandby, Since: now, Reason: event.ReasonStart}, due: now})
	}
	return m
}

// Links returns the link table.
func (m *Machine) Links() []event.Link {
	table := make([]event.Link, len(m.links))
	for i, l := range m.links {
		table[i] = l.Link
	}
	return table
}

// Step takes one input. It returns what to do, and when it next needs a Tick; zero means never.
// The times given must not go backwards, so use a monotonic clock.
func (m *Machine) Step(in Input, now time.Time) (effects []Effect, wake time.Time) {
	if m.stopped {
		return nil, time.Time{}
	}
	m.now, m.effects, m.wake = now, nil, time.Time{}
	m.take(in)
	switch {
	case m.stopped:
	case !m.config.Failover:
		m.planHot()
	default:
		m.planFailover()
	}
	return m.effects, m.wake
}

func (m *Machine) take(in Input) {
	l := &m.links[in.Master]
	current := in.Attempt == l.attempt && l.phase != resting
	switch {
	case in.Kind == Reached && current && l.phase == dialing:
		l.phase, l.Address = reached, in.Address
	case in.Kind == Connected && current && l.phase != held:
		m.connected(in.Master)
	case in.Kind == Failed && current:
		m.failed(in)
	case in.Kind == Busy, in.Kind == Idle:
		l.busy = in.Kind == Busy
	case in.Kind == Stop:
		m.stopped = true
		for i := range m.links {
			m.change(i, event.LinkStopped, event.ReasonShutdown, time.Time{})
		}
	}
}

func (m *Machine) connected(i int) {
	l := &m.links[i]
	l.phase, l.began = held, m.now
	switch {
	case !m.config.Failover || m.active == none:
		m.use(i, m.arrivalReason(i))
	case m.isHome(i):
		m.change(i, event.LinkProbing, event.ReasonFailback, time.Time{})
	default:
		m.release(i, event.ReasonOtherActive)
	}
}

func (m *Machine) failed(in Input) {
	l := &m.links[in.Master]
	if l.phase == held {
		m.lost(in.Master)
	}
	lastHeard := in.LastHeard
	if l.State != event.LinkUp {
		lastHeard = time.Time{}
	}
	l.phase, l.LastError = resting, in.Error
	l.failures++
	m.change(in.Master, stateAfter(in.Reason), in.Reason, lastHeard)
	l.due = m.now.Add(m.retryWait(in.Master))
}

func (m *Machine) lost(i int) {
	l := &m.links[i]
	lasted := m.now.Sub(l.began)
	if lasted >= stableAfter {
		l.failures = 0
	}
	if m.isHome(i) {
		if l.Reason == event.ReasonFailback && lasted < m.hold()+flapWindow {
			m.flaps++
		} else if lasted >= flapWindow {
			m.flaps = 0
		}
	}
	if i != m.active {
		return
	}
	// With no master at all, slow rechecks give way to trying everyone now. After a link
	// that did not last they keep their backoff, or two sick masters would be dialled in a tight loop.
	m.active = none
	for j := range m.links {
		other := &m.links[j]
		if lasted >= stableAfter {
			other.due, other.failures = m.now, 0
		} else if sooner := m.now.Add(m.retryWait(j)); sooner.Before(other.due) {
			other.due = sooner
		}
	}
}

func stateAfter(reason event.Reason) event.LinkState {
	switch reason {
	case event.ReasonKeyPending:
		return event.LinkPending
	case event.ReasonKeyRejected, event.ReasonKeyDenied:
		return event.LinkRejected
	case event.ReasonMasterChanged, event.ReasonBadSignature, event.ReasonFingerprint:
		return event.LinkUntrusted
	}
	return event.LinkDown
}

func (m *Machine) arrivalReason(i int) event.Reason {
	switch {
	case m.config.Failover && i != max(m.lastActive, 0):
		return event.ReasonFailover
	case m.links[i].wasUp:
		return event.ReasonReconnect
	}
	return event.ReasonStart
}

func (m *Machine) isHome(i int) bool { return m.config.Failover && m.config.Failback && i == 0 }

func (m *Machine) dial(i int) {
	l := &m.links[i]
	l.phase, l.began = dialing, m.now
	l.attempt++
	if l.State == event.LinkStandby {
		m.change(i, event.LinkConnecting, m.arrivalReason(i), time.Time{})
	}
	m.effects = append(m.effects, Effect{Kind: Dial, Master: i, Attempt: l.attempt})
}

func (m *Machine) use(i int, reason event.Reason) {
	if m.config.Failover {
		m.active, m.lastActive = i, i
	}
	m.links[i].wasUp = true
	m.change(i, event.LinkUp, reason, time.Time{})
}

func (m *Machine) release(i int, reason event.Reason) {
	l := &m.links[i]
	l.phase, l.failures = resting, 0
	m.change(i, event.LinkStandby, reason, time.Time{})
	m.effects = append(m.effects, Effect{Kind: Hangup, Master: i, Attempt: l.attempt})
}

func (m *Machine) change(i int, state event.LinkState, reason event.Reason, lastHeard time.Time) {
	l := &m.links[i]
	if l.State == state && l.Reason == reason {
		return
	}
	m.sequence++
	m.effects = append(m.effects, Effect{Kind: Changed, Master: i, Attempt: l.attempt, Transition: event.Transition{
		Sequence: m.sequence, Time: m.now, Master: l.Master, From: l.State, To: state, Reason: reason, LastHeard: lastHeard,
	}})
	if l.State != state {
		l.Since = m.now
	}
	l.State, l.Reason = state, reason
}
