package sim

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"brine/agent/failover"
	"brine/agent/outbox"
	"brine/internal/event"
	"brine/internal/value"
)

const (
	dropsTag      = "dropped"
	failbackHold  = 3 * time.Second
	maintainEvery = 5 * time.Second
	maxAge        = time.Hour
)

// minion is a machine: what outlasts its processes, and the record that the checks read.
type minion struct {
	*world
	name               string
	failover, failback bool
	maxBytes           int
	paths              []*path
	disk               *disk
	clockError         time.Duration
	clockStepped       bool
	process            *process // nil while down
	starts             int

	events   []string          // accepted
	taken    []outbox.Job      // accepted, run or not
	ran      map[string]string // by job id and by once key, the job that ran
	reported map[string]outbox.Dropped
	flaps    int // links to the primary that were lost
}

func newMinion(w *world, i int) *minion {
	m := &minion{
		world: w, name: fmt.Sprintf("minion%d", i+1), failover: !w.oneIn(3), maxBytes: 1 << 20,
		disk: &disk{world: w}, ran: map[string]string{}, reported: map[string]outbox.Dropped{},
	}
	m.failback = m.failover && !w.oneIn(3)
	if w.oneIn(5) {
		m.maxBytes = 600 // a handful of messages
	}
	for _, to := range w.masters {
		m.paths = append(m.paths, &path{world: w, master: to})
	}
	w.say("%s: failover %v, failback %v, outbox %d bytes", m.name, m.failover, m.failback, m.maxBytes)
	w.after(w.between(0, 3*time.Second), m.start)
	return m
}

// wall is the clock that can be stepped. The outbox gets it bare, which is harsher than time.Now.
func (m *minion) wall() time.Time { return m.steady().Add(m.clockError) }

// process is one run of a minion.
type process struct {
	*minion
	machine *failover.Machine
	box     *outbox.Box
	alarm   time.Time
}

func (m *minion) start() {
	if m.process != nil {
		return
	}
	m.say("%s starts", m.name)
	m.starts++
	var names []string
	for _, to := range m.masters {
		names = append(names, to.name)
	}
	limits := outbox.Config{
		Epoch: "e" + strconv.Itoa(m.starts), Masters: names, Failover: m.failover, MaxBytes: m.maxBytes, MaxAge: maxAge, Log: slog.New(slog.DiscardHandler),
	}
	plan := failover.Config{Masters: names, Failover: m.failover, Failback: m.failback, FailbackHold: failbackHold, Seed: m.random.Uint64()}
	found := m.disk.recover()
	if m.now < stormLength && m.oneIn(8) {
		m.disk.failIn = 1 + m.random.IntN(2) // while it recovers
	}
	p := &process{minion: m, machine: failover.New(plan, m.steady()), box: outbox.Open(limits, m.disk, found, m.wall())}
	if m.process = p; p.alive() {
		p.step(failover.Input{Kind: failover.Tick})
		p.after(maintainEvery, p.maintain)
	}
}

func (m *minion) crash() {
	if m.process == nil {
		return
	}
	m.say("%s crashes", m.name)
	m.totals.Crashes++
	m.process = nil
	for _, p := range m.paths {
		p.conn = nil
	}
	m.after(min(m.between(0, 5*time.Second), max(0, stormLength-m.now)), m.start)
}

// alive must be asked after each write, since the power may have failed in it.
func (p *process) alive() bool {
	if p.process == p && p.disk.off {
		p.crash()
	}
	return p.process == p
}

// after is a timer that dies with the process.
func (p *process) after(delay time.Duration, do func()) {
	p.world.after(delay, func() {
		if p.alive() {
			do()
		}
	})
}

func (p *process) step(input failover.Input) {
	effects, wake := p.machine.Step(input, p.steady())
	for _, effect := range effects {
		switch path := p.paths[effect.Master]; effect.Kind {
		case failover.Dial:
			if path.conn != nil && !path.conn.ended {
				p.violate("%s dials %s while it has a link there", p.name, path.master.name)
			}
			path.conn = &conn{path: path, process: p, attempt: effect.Attempt}
			path.conn.connect()
		case failover.Hangup:
			path.conn.ended = true
		case failover.Changed:
			p.changed(effect)
		}
	}
	if !wake.IsZero() && !wake.Equal(p.alarm) {
		p.after(wake.Sub(p.steady()), func() {
			if wake.Equal(p.alarm) {
				p.step(failover.Input{Kind: failover.Tick})
			}
		})
	}
	if p.alarm = wake; len(effects) > 0 {
		p.deliver()
	}
}

func (p *process) changed(effect failover.Effect) {
	t, role := effect.Transition, outbox.Away
	p.say("%s: %s is %s (%s)", p.name, t.Master, t.To, t.Reason)
	switch t.To {
	case event.LinkUp:
		role = outbox.Active
		if t.Reason == event.ReasonFailback {
			p.totals.Failbacks++
		}
	case event.LinkProbing:
		role = outbox.Answering
	default:
		if effect.Master == 0 && (t.From == event.LinkUp || t.From == event.LinkProbing) {
			p.flaps++
		}
	}
	if t.To == event.LinkStandby && t.From == event.LinkUp &&
		slices.ContainsFunc(p.box.Running(), func(job outbox.Job) bool { return job.Master == t.Master }) {
		p.violate("left early: %s leaves %s, whose job is running", p.name, t.Master)
	}
	p.box.SetRole(t.Master, role)
}

// deliver has each link send its next message, one at a time.
func (p *process) deliver() {
	for _, path := range p.paths {
		c := path.conn
		if c == nil || !c.subscribed || c.ended || c.requesting {
			continue
		}
		next, waiting := p.box.Next(c.master.name)
		if c.requesting = waiting; !waiting {
			continue
		}
		c.toMaster(func() {
			c.master.take(p.minion, next.Load)
			c.toMinion(func() {
				c.requesting = false
				p.box.Ack(c.master.name, next.Origin)
				p.carryOn()
			})
		})
	}
}

// carryOn follows each change to the outbox.
func (p *process) carryOn() {
	if !p.alive() {
		return
	}
	for i := 0; p.failover && i < len(p.masters); i++ {
		input := failover.Input{Kind: failover.Idle, Master: i}
		if p.box.Awaits(p.masters[i].name) {
			input.Kind = failover.Busy
		}
		p.step(input)
	}
	p.deliver()
}

func (p *process) takeJob(job outbox.Job) {
	run := p.box.Begin(job, p.wall())
	if !p.alive() {
		return
	}
	p.taken = append(p.taken, job)
	if run {
		p.run(job)
	} else {
		p.totals.Passed++
	}
	p.carryOn()
}

func (p *process) run(job outbox.Job) {
	p.say("%s runs %s", p.name, job.ID)
	p.totals.Runs++
	if earlier := cmp.Or(p.ran[job.ID], p.ran[job.Once]); earlier != "" {
		p.violate("twice: %s runs %s %s after %s", p.name, job.ID, job.Once, earlier)
	}
	if p.ran[job.ID] = job.ID; job.Once != "" {
		p.ran[job.Once] = job.ID
	}
	takes := p.between(0, 50*time.Millisecond)
	if p.now < stormLength && p.oneIn(3) {
		takes = p.between(0, 10*time.Second)
	}
	p.after(takes, func() {
		p.box.Finish(job.ID, value.NewDict().SetStr("return", job.ID), p.wall())
		p.carryOn()
	})
}

func eventRequest(tag string, data *value.Dict) *value.Dict {
	return value.NewDict().SetStr("cmd", "_minion_event").SetStr("tag", tag).Set("data", data)
}

func (p *process) send(tag string) {
	if err := p.box.PutEvent(eventRequest(tag, value.NewDict()), p.wall()); p.alive() && err == nil {
		p.say("%s accepts %s", p.name, tag)
		p.events = append(p.events, tag)
		p.totals.Events++
	}
	p.carryOn()
}

func (p *process) maintain() {
	p.box.Maintain(p.wall())
	if len(p.holding()) > 0 {
		p.box.ReportDrops(func(counts *value.Dict) *value.Dict { return eventRequest(dropsTag, counts) }, p.wall())
	}
	p.carryOn()
	p.after(maintainEvery, p.maintain)
}

// holding returns the masters whose links are up.
func (p *process) holding() (up []int) {
	for i, l := range p.machine.Links() {
		if l.State == event.LinkUp {
			up = append(up, i)
		}
	}
	return up
}
