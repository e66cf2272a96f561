package failover

import (
	"slices"
	"time"

	"brine/internal/event"
)

// A master that has not failed yet gets a head start on the next one, so that
// preference counts but a dead master costs little. Each head start is half the
// one before, so that any number of dead masters cost less than two of these.
const (
	headStartToReach  = time.Second
	headStartToSignIn = 5 * time.Second
)

func (m *Machine) planHot() {
	for i := range m.links {
		m.dialIfDue(i)
	}
}

func (m *Machine) planFailover() {
	if m.active == none {
		if i := slices.IndexFunc(m.links, func(l link) bool { return l.phase == held }); i >= 0 {
			m.use(i, m.arrivalReason(i))
		}
	}
	if m.active == none {
		m.search()
		return
	}
	if home := &m.links[0]; home.State == event.LinkProbing && m.reached(home.began.Add(m.hold())) {
		m.use(0, event.ReasonFailback)
	}
	for i := range m.links {
		switch l := &m.links[i]; {
		case i == m.active:
		case l.State == event.LinkUp && !l.busy:
			// Until now it was kept so that whoever ran a job there gets the answer there.
			m.release(i, event.ReasonFailback)
		case l.State.Failing() || m.isHome(i):
			// A failed master is tried until it answers, so that "down" stays true.
			m.dialIfDue(i)
		}
	}
}

// search looks for any master: first, in order, those not known to fail.
func (m *Machine) search() {
	passed := 0
	for i := range m.links {
		l := &m.links[i]
		if l.State.Failing() {
			continue
		}
		if l.phase == resting {
			m.dial(i)
		}
		headStart := headStartToReach
		if l.phase == reached {
			headStart = headStartToSignIn
		}
		if !m.reached(l.began.Add(headStart >> passed)) {
			return
		}
		passed++
	}
	m.planHot()
}

func (m *Machine) dialIfDue(i int) {
	if m.links[i].phase == resting && m.reached(m.links[i].due) {
		m.dial(i)
	}
}

// reached reports whether a moment has come, and otherwise asks for a Tick then.
func (m *Machine) reached(moment time.Time) bool {
	if !m.now.Before(moment) {
		return true
	}
	if m.wake.IsZero() || moment.Before(m.wake) {
		m.wake = moment
	}
	return false
}
