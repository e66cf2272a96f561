package source

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"brine/internal/event"
)

// CutOff begins the Notice of a master that has lost its cluster.
const CutOff = "cut off"

// Later members of a cluster are left out.
const maxMembers = 64

// Attributed returns an event as it was on the member of a cluster where it happened,
// and that member's id. For any other observation the id is empty.
func (o Observation) Attributed() (_ Observation, member string) {
	if fact, isEvent := o.Fact.(Event); isEvent {
		var original event.Event
		var delay time.Duration
		if original, member, delay = event.Attribution(fact.Event); member != "" {
			o.Time, o.Fact = o.Time.Add(-delay), NewEvent(original)
		}
	}
	return o, member
}

// cluster turns what a live source knows of the other members of its cluster into
// sources of their own, as if each were being watched. It is for one goroutine.
type cluster struct {
	windows map[string]*window // by source
	members []*distantMember
	out     []Observation
}

// window is a live source, through which other members may be seen.
type window struct {
	*watcher
	described      Description
	status         event.ClusterStatus
	lost           string // why the source itself is down
	notice, worded string // the source's own; and as last passed on
	keys           Fingerprints
}

func (w *window) id() string {
	if id := w.member.Load(); id != nil && *id != "" {
		return *id
	}
	return cmp.Or(w.described.Member, w.status.Master)
}

// blocked says why nothing new can be seen of a member through this window.
func (w *window) blocked(id string) string {
	i := slices.IndexFunc(w.status.Members, func(m event.Member) bool { return m.ID == id })
	switch {
	case w.lost != "":
		return "it is seen through " + w.name + ", which is down"
	case w.status.Problem != "":
		return "it is seen through " + w.name + ", which is cut off from the cluster"
	case i >= 0 && w.status.Members[i].State == event.MemberStopped:
		return "the master has stopped"
	case i >= 0 && w.status.Members[i].State == event.MemberSilent:
		return "the master is down, or cut off from the cluster's database"
	}
	return ""
}

// distantMember is one that is no source. It is seen through one window at a time, so that nothing shows twice.
type distantMember struct {
	id, name string
	through  *window
	address  string
	down     bool
}

func newCluster(watchers []*watcher) *cluster {
	c := &cluster{windows: map[string]*window{}}
	for _, w := range watchers {
		if w != nil && !w.options.Keeper && !w.options.Verbatim {
			c.windows[w.name] = &window{watcher: w}
		}
	}
	return c
}

// spread leaves out what happened before since.
func (c *cluster) spread(batch []Observation, since time.Time) []Observation {
	c.out = make([]Observation, 0, len(batch))
	for _, o := range batch {
		w := c.windows[o.Source]
		if w == nil {
			c.out = append(c.out, o)
			continue
		}
		o, id := o.Attributed()
		if p, isPillar := o.Fact.(Pillar); isPillar && p.Member != "" {
			id, p.Member = p.Member, ""
			o.Fact = p
		}
		if id == "" {
			c.own(w, o)
		} else if !o.Time.Before(since) {
			c.foreign(w, id, o)
		}
	}
	return c.out
}

func (c *cluster) foreign(w *window, id string, o Observation) {
	if id == w.id() { // a restored master got its own history back
		c.out = append(c.out, o)
	} else if m := c.see(w, id, o.Time); m != nil {
		c.tell(m, o.Time, o.Fact)
	}
}

func (c *cluster) own(w *window, o Observation) {
	switch fact := o.Fact.(type) {
	case Notice:
		w.notice = fact.Text
		c.word(w, o.Time)
		return
	case Description:
		w.described = fact
	case Connected:
		w.lost = ""
		defer c.review(w, o.Time)
	case Gap:
		if fact.Down {
			w.lost = fact.Reason
			defer c.review(w, o.Time)
		} else {
			c.each(w, func(m *distantMember) { c.tell(m, o.Time, fact) })
		}
	case Fingerprints:
		w.keys = fact
		c.each(w, func(m *distantMember) { c.shareKeys(m, o.Time) })
	case Event:
		if status, ok := event.ParseClusterStatus(fact.Event); ok {
			w.status = status
			c.word(w, o.Time)
			defer c.review(w, o.Time)
		}
	}
	c.out = append(c.out, o)
}

// word joins the source's own notice with the cluster's.
func (c *cluster) word(w *window, at time.Time) {
	text := w.notice
	if w.status.Problem != "" {
		text = strings.TrimSuffix(CutOff+" from the cluster, so it serves only its own minions: "+w.status.Problem+"; "+w.notice, "; ")
	}
	if text != w.worded {
		w.worded, c.out = text, append(c.out, Observation{w.name, at, Notice{text}})
	}
}

// review opens and closes the gaps of members after a change to a window.
func (c *cluster) review(w *window, at time.Time) {
	for _, listed := range w.status.Members {
		if m := c.see(w, listed.ID, at); m != nil && m.address != listed.Address {
			m.address = listed.Address
			c.describe(m, at)
		}
	}
	c.each(w, func(m *distantMember) {
		reason := w.blocked(m.id)
		if down := reason != ""; down && !m.down {
			c.tell(m, at, Gap{Reason: reason, Down: true})
		} else if !down && m.down {
			c.tell(m, at, Connected{Again: true})
		}
		m.down = reason != ""
	})
}

// see returns a member if this is the window to see it through.
func (c *cluster) see(w *window, id string, at time.Time) *distantMember {
	for _, source := range c.windows {
		if source.id() == id {
			return nil
		}
	}
	i := slices.IndexFunc(c.members, func(m *distantMember) bool { return m.id == id })
	if i < 0 {
		return c.add(w, id, at)
	}
	m := c.members[i]
	if m.through != w && m.down && w.blocked(id) == "" {
		m.through, m.down = w, false
		c.describe(m, at)
		c.tell(m, at, Connected{Again: true})
	}
	if m.through != w {
		return nil
	}
	return m
}

func (c *cluster) add(w *window, id string, at time.Time) *distantMember {
	if len(c.members) == maxMembers {
		return nil
	}
	m := &distantMember{id: id, name: id, through: w}
	if c.windows[id] != nil {
		m.name += "-member"
	}
	c.members = append(c.members, m)
	c.describe(m, at)
	if reason := w.blocked(id); reason != "" {
		m.down = true
		c.tell(m, at, Gap{Reason: reason, Down: true})
	} else {
		c.tell(m, at, Connected{})
	}
	c.shareKeys(m, at)
	return m
}

func (c *cluster) describe(m *distantMember, at time.Time) {
	d := Description{Where: "the cluster, through " + m.through.name, HasPillar: m.through.described.HasPillar, Member: m.id, Through: m.through.name}
	if m.address != "" {
		d.Addresses = []string{m.address}
	}
	c.tell(m, at, d)
}

// shareKeys gives a member the keys of its window, but for the denied ones, which members do not share.
func (c *cluster) shareKeys(m *distantMember, at time.Time) {
	if m.through.keys == nil {
		return
	}
	shared := maps.Clone(m.through.keys)
	for id, prints := range shared {
		if shared[id] = prints[:1]; prints[0].State == KeyDenied {
			delete(shared, id)
		}
	}
	c.tell(m, at, shared.states())
	c.tell(m, at, shared)
}

func (c *cluster) each(w *window, do func(*distantMember)) {
	for _, m := range c.members {
		if m.through == w {
			do(m)
		}
	}
}

func (c *cluster) tell(m *distantMember, at time.Time, fact Fact) {
	c.out = append(c.out, Observation{m.name, at, fact})
}
