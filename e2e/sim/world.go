// Package sim runs the real failover, outbox and duplicate logic in a made-up
// world: virtual time, one goroutine, and every choice drawn from one seed. The
// minion here drives that logic as package agent does, and the master as package
// master does; sockets, disks and jobs are models. See docs/testing.md.
package sim

import (
	"container/heap"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

const (
	stormLength = 60 * time.Second
	// Once the faults end, each minion must hold the masters that it should within reachLimit,
	// be home within homeLimit plus the hold that its primary has earned, and have delivered all by drainLimit.
	reachLimit = 20 * time.Second
	homeLimit  = 20 * time.Second
	drainLimit = 40 * time.Second
	// A run that takes more steps than this is spinning.
	mostSteps = 200_000
)

// Totals counts what happened, to show that a run without violations was not an empty one.
type Totals struct {
	Faults, Crashes                   int
	Runs, Passed, Interrupted, Events int // Passed: jobs that were not run, for a known id or once key
	Retries, Dropped, Failbacks       int // Retries: messages that a master knew already
}

// Add adds other to t.
func (t *Totals) Add(other Totals) {
	*t = Totals{
		t.Faults + other.Faults, t.Crashes + other.Crashes,
		t.Runs + other.Runs, t.Passed + other.Passed, t.Interrupted + other.Interrupted, t.Events + other.Events,
		t.Retries + other.Retries, t.Dropped + other.Dropped, t.Failbacks + other.Failbacks,
	}
}

type world struct {
	random     *rand.Rand
	now        time.Duration
	agenda     agenda
	scheduled  int
	trace      io.Writer
	masters    []*master
	minions    []*minion
	jobs       int
	totals     Totals
	violations []string
}

// Run plays one seed and returns the promises that were broken. It tells its story to trace, which may be nil.
func Run(seed uint64, trace io.Writer) (Totals, []string) {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), trace: trace}
	for i := range 1 + w.random.IntN(3) {
		w.masters = append(w.masters, newMaster(w, i))
	}
	for i := range 1 + w.random.IntN(2) {
		w.minions = append(w.minions, newMinion(w, i))
	}
	w.planWork()
	w.planFaults()
	w.runUntil(stormLength)
	for _, m := range w.minions {
		m.disk.failIn = 0
	}
	w.runUntil(stormLength + reachLimit)
	w.ping()
	w.runUntil(stormLength + drainLimit)
	for _, m := range w.minions {
		m.checkPings()
		m.checkHome()
		m.checkDelivered()
	}
	return w.totals, w.violations
}

func (w *world) runUntil(end time.Duration) {
	for len(w.agenda) > 0 && w.agenda[0].at <= end {
		if w.scheduled > mostSteps {
			w.violate("no end after %d steps", mostSteps)
			w.agenda = nil
			break
		}
		next := heap.Pop(&w.agenda).(*appointment)
		w.now = next.at
		next.do()
	}
	w.now = max(w.now, end)
}

func (w *world) after(delay time.Duration, do func()) {
	w.scheduled++
	heap.Push(&w.agenda, &appointment{w.now + delay, w.scheduled, do})
}

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)+1))
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

// steady is the monotonic clock.
func (w *world) steady() time.Time { return time.Unix(1_800_000_000, 0).Add(w.now) }

func (w *world) say(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%8.3f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) violate(format string, args ...any) {
	w.say("VIOLATION: "+format, args...)
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

type appointment struct {
	at    time.Duration
	order int
	do    func()
}

// agenda is a heap, soonest first.
type agenda []*appointment

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)   { *a = append(*a, x.(*appointment)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
