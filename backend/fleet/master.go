package fleet

import (
	"slices"
	"strings"
	"time"

	"brine/backend/source"
	"brine/internal/event"
)

// Master is one column of the fleet: a source, or a master that only link reports name.
type Master struct {
	source.Description
	Name    string
	Watched bool // it is a source
	Notice  string
	First   time.Time // the earliest that anything is known of it
	Gaps    []Gap     // oldest first
	Skew    source.Skew

	connected bool
	lastEvent time.Time
	keysKnown bool
	native    bool // it is a brine master, which reports its reactions
}

// Gap is a time in which a source may have missed events.
type Gap struct {
	From, To time.Time // To is zero while it lasts
	Reason   string
	Restart  bool // the master's own history shows that it started at To
}

// Down returns the gap that the source is in, if it is in one.
func (m *Master) Down() (Gap, bool) {
	if n := len(m.Gaps); n > 0 && m.Gaps[n-1].To.IsZero() {
		return m.Gaps[n-1], true
	}
	return Gap{}, false
}

// Connected reports whether the bus is being read.
func (m *Master) Connected() bool { return m.connected }

// gapAfter returns the first gap that began at or after t.
func (m *Master) gapAfter(t time.Time) (Gap, bool) {
	i := len(m.Gaps)
	for i > 0 && !m.Gaps[i-1].From.Before(t) {
		i--
	}
	return element(m.Gaps, i), i < len(m.Gaps)
}

func (m *Master) begin(at time.Time) {
	if m.First.IsZero() || at.Before(m.First) {
		m.First = at
	}
}

func (m *Master) connect(at time.Time) (away time.Duration, wasDown bool) {
	m.begin(at)
	m.connected = true
	gap, down := m.Down()
	if down {
		m.Gaps = slices.Clone(m.Gaps)
		m.Gaps[len(m.Gaps)-1].To = at
	}
	return at.Sub(gap.From), down
}

func (m *Master) interrupt(at time.Time, fact source.Gap) {
	m.begin(at)
	if _, down := m.Down(); down {
		return
	}
	gap := Gap{From: at, Reason: fact.Reason}
	if !m.connected && !m.lastEvent.IsZero() {
		gap.From = m.lastEvent // where the master's history ends
	}
	if fact.Down {
		m.connected = false
	} else {
		gap.To = at
	}
	m.Gaps = appendBounded(m.Gaps, gap, maxHistory)
}

func (m *Master) hear(at time.Time, e source.Event) {
	m.begin(at)
	if _, down := m.Down(); e.Tag == source.MasterStartTag && e.ByMaster() && !m.lastEvent.IsZero() && !down {
		if _, noticed := m.gapAfter(m.lastEvent); !noticed {
			m.Gaps = appendBounded(m.Gaps, Gap{From: m.lastEvent, To: at, Reason: "the master restarted", Restart: true}, maxHistory)
		}
	}
	m.lastEvent, m.native = at, m.native || strings.HasPrefix(e.Tag, "brine/") && e.ByMaster()
}

const (
	defaultPortSuffix = ":4506"
	maxNames          = 4096
)

// names maps what minions call a master, and the addresses that they reach it at, to a source.
type names struct {
	index   map[string]int
	changes int
}

func (n *names) describe(index int, name string, addresses []string) {
	for _, known := range append([]string{name}, addresses...) {
		if _, taken := n.index[canonical(known)]; !taken {
			n.set(canonical(known), index)
		}
	}
}

func (n *names) set(name string, index int) {
	if known, ok := n.index[name]; !ok || known != index {
		n.index[name] = index
		n.changes++
	}
}

// learn takes in that a report came to a source over this link.
func (n *names) learn(index int, link event.Link) {
	if len(n.index) < maxNames {
		n.set(canonical(link.Master), index)
		if link.Address != "" {
			n.set(canonical(link.Address), index)
		}
	}
}

// find prefers the address, since one name can mean different masters in different places.
func (n *names) find(link event.Link) (int, bool) {
	if index, ok := n.index[canonical(link.Address)]; ok && link.Address != "" {
		return index, true
	}
	index, ok := n.index[canonical(link.Master)]
	return index, ok
}

// canonical leaves out the default port.
func canonical(name string) string {
	if name = strings.TrimSuffix(name, defaultPortSuffix); strings.HasSuffix(name, "]") {
		return strings.Trim(name, "[]")
	}
	return name
}
