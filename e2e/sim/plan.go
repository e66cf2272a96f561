package sim

import (
	"strconv"
	"time"
)

func (w *world) newJobID() string {
	w.jobs++
	return "job" + strconv.Itoa(w.jobs)
}

// during has something happen at a random moment of the storm, not before from.
func (w *world) during(from time.Duration, do func()) time.Duration {
	at := w.between(from, stormLength)
	w.after(at, do)
	return at
}

func (w *world) planWork() {
	for i := range 5 + w.random.IntN(20) {
		if w.oneIn(2) {
			w.planJob(i)
			continue
		}
		m, tag := pick(w, w.minions), "event"+strconv.Itoa(i)
		w.during(0, func() {
			if m.process != nil {
				m.process.send(tag)
			}
		})
	}
}

// planJob publishes a job, and perhaps again under the same job id or once key: at once, or much later.
func (w *world) planJob(n int) {
	jid, once := w.newJobID(), ""
	if w.oneIn(3) {
		once = "key" + strconv.Itoa(n)
	}
	publish := func(jid string) func() {
		from := pick(w, w.masters)
		return func() { from.publish(jid, once) }
	}
	first := w.during(0, publish(jid))
	for range w.random.IntN(3) {
		if once != "" && !w.oneIn(4) {
			jid = w.newJobID()
		}
		if w.oneIn(2) {
			w.after(first, publish(jid))
		} else {
			w.during(first, publish(jid))
		}
	}
}

func (w *world) planFaults() {
	for range w.random.IntN(16) {
		w.totals.Faults++
		if w.oneIn(6) {
			w.after(0, w.strike) // so that minions start into it
		} else {
			w.during(0, w.strike)
		}
	}
}

func (w *world) strike() {
	m, to := pick(w, w.minions), pick(w, w.masters)
	p := m.paths[to.index]
	name := m.name + " to " + to.name
	switch w.random.IntN(13) {
	case 0:
		m.crash()
	case 1, 2:
		w.say("%s will lose power in a write", m.name)
		m.disk.failIn = 1 + w.random.IntN(4)
	case 3:
		step := w.between(-2*maxAge, 2*maxAge)
		w.say("the clock of %s steps by %v", m.name, step)
		m.clockError, m.clockStepped = m.clockError+step, true
	case 4:
		w.crashMaster(to)
	case 5:
		w.say("cut: %s", name)
		p.cut()
	case 6:
		w.lasting("partition: "+name, &p.outboundLost, &p.backLost)
		p.heartbeat()
	case 7:
		w.lasting("requests lost: "+name, &p.outboundLost)
		p.heartbeat()
	case 8:
		w.lasting("replies lost: "+name, &p.backLost)
		p.heartbeat()
	case 9:
		w.lasting("delays: "+name, &p.slow)
	case 10:
		w.lasting("name points to an old address: "+name, &p.moved)
		p.heartbeat()
	case 11:
		for _, p := range m.paths {
			w.lasting("no such name: "+m.name+" to "+p.master.name, &p.unresolved)
			p.cut()
		}
	case 12:
		w.lasting("key pending: "+name, &p.keyPending)
		p.cut()
	}
}

func (w *world) crashMaster(m *master) {
	w.totals.Crashes++
	w.lasting(m.name+" is down", &m.down)
	for _, from := range w.minions {
		from.paths[m.index].cut()
	}
}

// lasting raises counts of faults for a while, and no longer than the storm.
func (w *world) lasting(what string, counts ...*int) {
	add := func(n int) {
		for _, count := range counts {
			*count += n
		}
	}
	w.say("begins: %s", what)
	add(1)
	w.after(min(w.between(0, pick(w, []time.Duration{2 * time.Second, 15 * time.Second, stormLength})), stormLength-w.now), func() {
		w.say("ends: %s", what)
		add(-1)
	})
}
