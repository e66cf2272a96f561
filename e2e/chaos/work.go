//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"sync"
	"time"

	"brine/internal/client"
	"brine/internal/value"
	"brine/internal/wire"
)

const (
	// runsVariable names, in a minion's environment, the file where each job writes "TOKEN JID" as it starts.
	// A token must be there at most once. If it starts with eventPrefix, it is the tag of an event that was accepted.
	runsVariable = "CHAOS_RUNS"
	eventPrefix  = "chaos/"

	mostTargets = 5
	// A repeat comes this late at most, which is long enough for a minion to be killed and come back.
	latestRepeat = 30 * time.Second
	askLimit     = 20 * time.Second
	// Beyond this many unanswered publishes and calls, new ones are skipped.
	mostUnderWay = 100
)

// jobIDs makes distinct job ids.
type jobIDs struct{ last time.Time }

func (j *jobIDs) next() string {
	if j.last.IsZero() {
		j.last = time.Now()
	}
	j.last = j.last.Add(time.Microsecond)
	return wire.JobID(j.last)
}

// workload publishes jobs and sends events.
type workload struct {
	fleet    *fleet
	random   *rand.Rand
	underWay chan struct{}
	tasks    sync.WaitGroup

	mu                       sync.Mutex
	asked, published, repeat int
	called                   []message       // events that a salt-call accepted
	ghosts                   map[string]bool // keys that were accepted, and whether they still should be
}

func newWorkload(f *fleet) *workload {
	return &workload{fleet: f, random: rand.New(rand.NewPCG(f.seed, 2)), ghosts: map[string]bool{}, underWay: make(chan struct{}, mostUnderWay)}
}

func (w *workload) run(ctx context.Context) {
	var steps []step
	gap := time.Duration(float64(time.Second) / w.fleet.rate)
	for at := time.Duration(0); at < w.fleet.length; at += between(w.random, 0, 2*gap) {
		for i, task := range w.chooseTasks() {
			when := at
			if i > 0 && w.random.IntN(2) == 0 {
				when += between(w.random, 0, latestRepeat)
			}
			steps = append(steps, step{min(when, w.fleet.length), func() error {
				w.launch(ctx, task)
				return nil
			}})
		}
	}
	_ = play(ctx, steps) // only ctx can end it, and the caller sees that
	w.tasks.Wait()
}

type task func(context.Context)

func (w *workload) launch(ctx context.Context, do task) {
	select {
	case w.underWay <- struct{}{}:
		w.tasks.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, askLimit)
			defer cancel()
			do(ctx)
			<-w.underWay
		})
	default:
	}
}

// chooseTasks returns one piece of work, and then its repeats.
func (w *workload) chooseTasks() (tasks []task) {
	f, jid := w.fleet, w.fleet.jobIDs.next()
	if f.cluster && w.random.IntN(8) == 0 {
		return w.ghostTasks(ghostPrefix + jid)
	}
	var names []string
	for range mostTargets {
		names = append(names, pick(w.random, f.minions).name)
	}
	slices.Sort(names)
	base := client.Job{Target: value.FromStrings(slices.Compact(names)), TargetType: "list"}
	switch w.random.IntN(10) {
	case 0:
		return []task{w.call(pick(w.random, f.minions), eventPrefix+jid)}
	case 1, 2, 3: // a compound job runs in order, so the line is written only once the event has been accepted
		job := w.command(base, eventPrefix+jid, jid)
		job.Fun, job.Arg = value.NewList(value.Str("event.send"), job.Fun), []value.Value{value.NewList(value.Str(eventPrefix + jid)), value.NewList(job.Arg...)}
		return []task{w.publish(pick(w.random, f.masters), job, false)}
	case 4, 5: // the same job id from every master
		job := w.command(base, jid, jid)
		for i, index := range w.random.Perm(len(f.masters)) {
			tasks = append(tasks, w.publish(f.masters[index], job, i > 0))
		}
		return tasks
	case 6, 7:
		base.Once = "once-" + jid
		for i := range 3 {
			tasks = append(tasks, w.publish(pick(w.random, f.masters), w.command(base, base.Once, f.jobIDs.next()), i > 0))
		}
		return tasks
	}
	return []task{w.publish(pick(w.random, f.masters), w.command(base, jid, jid), false)}
}

func (w *workload) command(job client.Job, token, jid string) client.Job {
	line := fmt.Sprintf(`echo %s %s >>"$%s"`, token, jid, runsVariable)
	if w.random.IntN(3) == 0 {
		line += fmt.Sprintf("; exec sleep %.1f", 2*w.random.Float64())
	}
	job.JID, job.Fun, job.Arg = jid, value.Str("cmd.run"), []value.Value{value.Str(line)}
	return job
}

func (w *workload) publish(m *master, job client.Job, isRepeat bool) task {
	return func(ctx context.Context) {
		_, err := m.client.Publish(ctx, job) // the master may well be down
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.asked++; err != nil {
			return
		}
		if w.published++; isRepeat {
			w.repeat++
		}
	}
}

func (w *workload) call(m *minion, tag string) task {
	return func(ctx context.Context) {
		command := exec.CommandContext(ctx, w.fleet.binary, "call", "-c", m.dir, "--out=json", "event.send", tag)
		command.SysProcAttr = ownGroup()
		if out, err := command.Output(); err == nil && bytes.Contains(out, []byte("true")) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.called = append(w.called, message{m.name, tag})
		}
	}
}
