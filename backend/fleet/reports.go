package fleet

import (
	"slices"
	"time"

	"brine/internal/event"
)

// A smaller difference between a minion's clock and ours is only time on the way.
const skewThreshold = 2 * time.Second

// run is one process of a brine minion, as its link reports tell it.
type run struct {
	report   event.LinkReport // the latest, without its transitions
	arrived  time.Time
	previous string           // the epoch before, whose late reports mean nothing
	delays   [3]time.Duration // from the minion's time to ours, for the latest reports
	carriers []carrier        // by source
	vanished time.Time        // when the last master that held it saw it go, with no word since

	told      int64    // the sequence of the last transition that became a step
	up        []string // the masters held after that transition; never changed in place
	lost      string   // the last master lost
	deafSince time.Time
	stopped   bool
}

// carrier is a source as a way of hearing from the minion.
type carrier struct {
	master string    // what the minion calls it
	heard  time.Time // its latest report
	absent time.Time // when the master saw the minion's connection close, unless it is back
}

// step is a moment of a minion's story, with the condition that it left the minion in.
type step struct {
	Moment              // its Master and From are as the minion calls them
	since     time.Time // when the condition began, which for deafness is before it was noticed
	condition Condition
	up        []string
}

func (r *run) clone() *run {
	if r == nil {
		return nil
	}
	copied := *r
	copied.carriers = slices.Clone(r.carriers)
	return &copied
}

// skew is what to add to the minion's times. The least delay is the truest, as a report can be held up.
func (r *run) skew() time.Duration {
	if least := slices.Min(r.delays[:]); least.Abs() > skewThreshold {
		return least
	}
	return 0
}

func (r *run) local(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(r.skew())
}

func (r *run) link(master string) event.Link {
	for _, link := range r.report.Links {
		if link.Master == master {
			return link
		}
	}
	return event.Link{Master: master}
}

func (f *Fleet) applyReport(m *minion, from int, at time.Time, report event.LinkReport) {
	report.Minion, report.Links = m.id, exact(report.Links[:min(len(report.Links), maxMasters)])
	for i := range report.Links {
		link := &report.Links[i]
		intern(&link.Master, &link.Address, &link.LastError)
		intern(&link.State)
		intern(&link.Reason)
	}
	transitions, delay := report.Transitions, at.Sub(report.Time)
	report.Transitions = nil
	if m.run != nil && report.Epoch == m.run.previous {
		return
	}
	fresh := m.run == nil || report.Epoch != m.run.report.Epoch
	if fresh {
		next := &run{delays: [3]time.Duration{delay, delay, delay}, report: report}
		if m.run != nil {
			next.previous = m.run.report.Epoch
			if !slices.EqualFunc(m.run.report.Links, report.Links, func(a, b event.Link) bool { return a.Master == b.Master }) {
				f.names.changes++ // it may have been the last to name some master
			}
			m.endRun(at)
		}
		m.run, m.stays = next, nil
	}
	r := m.run
	if report.Sequence < r.report.Sequence {
		return
	}
	heardBefore := r.arrived
	r.report, r.arrived, r.vanished = report, at, time.Time{}
	r.delays = [3]time.Duration{delay, r.delays[0], r.delays[1]}
	r.carriers = grown(r.carriers, from)
	r.carriers[from] = carrier{master: report.Via, heard: at}
	f.names.learn(from, r.link(report.Via))

	transitions = slices.DeleteFunc(transitions, func(t event.Transition) bool { return t.Sequence <= r.told })
	if missed := len(transitions) > 0 && transitions[0].Sequence > r.told+1; missed || fresh {
		m.resume(heardBefore, transitions)
	}
	for _, t := range transitions {
		m.transit(t)
	}
}

// resume takes the story up where the transitions before these are not known.
func (m *minion) resume(heardBefore time.Time, transitions []event.Transition) {
	r := m.run
	if !heardBefore.IsZero() {
		m.addStep(step{since: heardBefore, condition: Unheard})
	}
	var since time.Time
	r.up, r.lost, r.deafSince = nil, "", time.Time{}
	for _, link := range r.report.Links {
		state := link.State
		if i := slices.IndexFunc(transitions, func(t event.Transition) bool { return t.Master == link.Master }); i >= 0 {
			state = transitions[i].From
		}
		if state == event.LinkUp {
			r.up = append(r.up, link.Master)
		}
		r.stopped = state == event.LinkStopped
		since = later(since, link.Since)
	}
	if len(transitions) > 0 {
		since = transitions[0].Time
	}
	s := step{since: r.local(since), condition: r.condition(), up: r.up}
	if len(transitions) > 0 && transitions[0].Sequence <= 1 {
		s.Moment = Moment{Kind: Started, Time: s.since, Certainty: Reported}
	}
	m.addStep(s)
}

func (r *run) condition() Condition {
	switch {
	case r.stopped:
		return Stopped
	case len(r.up) > 0:
		return Connected
	case r.deafSince.IsZero():
		return Starting
	}
	return Deaf
}

// transit turns one reported transition into a step.
func (m *minion) transit(t event.Transition) {
	r := m.run
	r.told = t.Sequence
	intern(&t.Master)
	at, before := r.local(t.Time), r.condition()
	s := step{Moment: Moment{Time: at, Master: t.Master, Reason: t.Reason, Certainty: Reported}, since: at}
	held := slices.Contains(r.up, t.Master)
	r.up = exact(slices.DeleteFunc(slices.Clone(r.up), func(master string) bool { return master == t.Master }))
	switch t.To {
	case event.LinkUp:
		r.join(&s.Moment)
	case event.LinkProbing:
		s.Kind = Probing
	case event.LinkStopped:
		if !r.stopped {
			s.Kind, s.Master = ShutDown, ""
		}
		r.stopped = true
	case event.LinkStandby, event.LinkConnecting:
		if held && len(r.up) == 0 {
			r.lost, r.deafSince = t.Master, at
		}
	default:
		s.Kind = Failed
		if link := r.link(t.Master); link.Reason == t.Reason {
			s.Evidence = link.LastError
		}
		if held {
			s.Kind, r.lost, s.Earliest = Lost, t.Master, r.local(t.LastHeard)
			if !s.Earliest.IsZero() {
				s.since = s.Earliest
			}
		}
		if len(r.up) == 0 && r.deafSince.IsZero() {
			r.deafSince = s.since
		}
	}
	s.condition, s.up = r.condition(), r.up
	if s.Kind != "" || s.condition != before || held {
		m.addStep(s)
	}
}

// join takes in that a link came up, and says in moment what that was.
func (r *run) join(moment *Moment) {
	if !r.deafSince.IsZero() {
		moment.Deaf = moment.Time.Sub(r.deafSince)
	}
	switch moment.Reason {
	case event.ReasonFailback:
		moment.Kind, moment.From = FailedBack, r.lost
		if len(r.up) > 0 {
			moment.From = r.up[0]
		}
	case event.ReasonFailover:
		moment.Kind, moment.From = FailedOver, r.lost
	case event.ReasonReconnect:
		moment.Kind = Reconnected
	default:
		moment.Kind = Joined
	}
	r.up, r.deafSince = append(r.up, moment.Master), time.Time{}
}

func (m *minion) addStep(s step) {
	m.steps = appendBounded(m.steps, packedStep{s.pack(), instantOf(s.since), s.condition, s.up}, m.kept)
}

// endRun closes the story of a process, now that another has taken its place.
func (m *minion) endRun(at time.Time) {
	r := m.run
	m.run = nil
	switch {
	case r.stopped:
	case !r.vanished.IsZero():
		m.addStep(r.vanishing())
	default:
		m.addStep(step{since: r.arrived, condition: Unheard, Moment: Moment{
			Kind: Replaced, Time: r.arrived, Certainty: Inferred,
			Evidence: "a new process reported " + at.Sub(r.arrived).Round(time.Second).String() + " later",
		}})
	}
}

func (r *run) vanishing() step {
	return step{since: r.vanished, condition: Gone, Moment: Moment{
		Kind: Vanished, Time: r.vanished, Certainty: Reported, Evidence: "every master that held it saw its connection close",
	}}
}

// notePresence takes in a brine master's word on the minion's connection.
func (r *run) notePresence(from int, at time.Time, connected bool) {
	r.carriers = grown(r.carriers, from)
	if connected {
		r.carriers[from].absent = time.Time{}
		return
	}
	r.carriers[from].absent = at
	left := 0
	for _, c := range r.carriers {
		if !c.absent.IsZero() && slices.Contains(r.up, c.master) {
			left++
		}
	}
	if left > 0 && left == len(r.up) && slices.Contains(r.up, r.carriers[from].master) {
		r.vanished = at
	}
}
