package outbox

import "slices"

// Returns keep their place among events unless more than this many events wait
// for that master: a minion must not look deaf while a backlog drains.
const overtakeBacklog = 100

// queue is entries, oldest first. Those that no longer belong stay until they reach the front, or a sweep.
type queue []*entry

func (q *queue) front(belongs func(*entry) bool) *entry {
	for ; len(*q) > 0; *q = (*q)[1:] {
		if e := (*q)[0]; !e.gone && belongs(e) {
			return e
		}
	}
	return nil
}

// lanes keeps the two kinds of message apart.
type lanes struct{ events, returns queue }

func (l *lanes) push(e *entry) {
	if e.isReturn {
		l.returns = append(l.returns, e)
	} else {
		l.events = append(l.events, e)
	}
}

// holdings is every entry, with the totals that would otherwise take a walk.
type holdings struct {
	lanes
	all                queue
	byOrigin           map[string]*entry
	returnsFor         map[string]int // by asker
	places             int64
	bytes, returnBytes int
	waiting            int // entries that are not safe
}

func newHoldings() holdings {
	return holdings{byOrigin: map[string]*entry{}, returnsFor: map[string]int{}}
}

func (h *holdings) count(e *entry, sign int) {
	h.bytes += sign * len(e.Load)
	if e.isReturn {
		h.returnBytes += sign * len(e.Load)
		h.returnsFor[e.asker] += sign
	}
}

// route is what one master is to be sent.
type route struct {
	lanes
	role Role
}

func (b *Box) add(e *entry) {
	h := &b.held
	h.places++
	e.place, h.byOrigin[e.Origin], h.all = h.places, e, append(h.all, e)
	h.waiting++
	h.count(e, 1)
	b.untold = b.untold.less(e.tells)
	for master, route := range b.routes {
		if !e.isReturn && route.role == Active {
			e.owed = append(e.owed, master)
		}
	}
	b.enqueue(e)
}

func (b *Box) enqueue(e *entry) {
	b.held.push(e)
	for master, route := range b.routes {
		if b.goesTo(e, master) {
			route.push(e)
		}
	}
}

// settle notes that the journal no longer needs an entry.
func (b *Box) settle(e *entry) {
	if !e.safe {
		e.safe = true
		b.held.waiting--
		b.churn += len(e.Load)
	}
}

func (b *Box) remove(e *entry) {
	b.discard(e)
	if len(b.held.all) > 2*len(b.held.byOrigin) {
		b.sweep()
	}
}

func (b *Box) discard(e *entry) {
	b.settle(e)
	b.held.count(e, -1)
	delete(b.held.byOrigin, e.Origin)
	e.gone, e.Load = true, nil
}

// sweep builds all queues afresh.
func (b *Box) sweep() {
	old := b.held.all
	b.held.all, b.held.lanes = nil, lanes{}
	for _, route := range b.routes {
		route.lanes = lanes{}
	}
	for _, e := range old {
		if !e.gone {
			b.held.all = append(b.held.all, e)
			b.enqueue(e)
		}
	}
}

// SetRole says what a master's link may carry from now on.
func (b *Box) SetRole(master string, role Role) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if role == b.roleOf(master) {
		return
	}
	b.routes[master] = &route{role: role}
	if role == Away {
		delete(b.routes, master)
	}
	for _, e := range b.held.all {
		switch {
		case e.gone || e.isReturn:
		case role != Active:
			if e.forget(master); e.delivered() {
				b.discard(e)
			}
		case !e.safe:
			e.owed = append(e.owed, master)
		}
	}
	b.sweep()
}

func (b *Box) roleOf(master string) Role {
	if route := b.routes[master]; route != nil {
		return route.role
	}
	return Away
}

func (e *entry) forget(master string) {
	e.owed = slices.DeleteFunc(e.owed, func(owed string) bool { return owed == master })
}

func (e *entry) delivered() bool { return e.safe && len(e.owed) == 0 }

// Next returns the message that master should be sent: the oldest, except that returns overtake a backlog.
func (b *Box) Next(master string) (Message, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	route := b.routes[master]
	if route == nil {
		return Message{}, false
	}
	due := func(e *entry) bool { return b.goesTo(e, master) }
	event, ret := route.events.front(due), route.returns.front(due)
	switch {
	case ret != nil && (event == nil || ret.place < event.place || len(route.events) > overtakeBacklog):
		return ret.Message, true
	case event != nil:
		return event.Message, true
	}
	return Message{}, false
}

func (b *Box) goesTo(e *entry, master string) bool {
	switch {
	case !e.isReturn:
		return slices.Contains(e.owed, master)
	case b.roleOf(e.asker) != Away:
		return e.asker == master
	}
	// A hot master will be back for its own return, unless it is no longer configured.
	return b.roleOf(master) == Active && (b.config.Failover || !slices.Contains(b.config.Masters, e.asker))
}
