// Package agent is the minion: one agent, one job runner and one pillar, however many masters.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"brine/agent/failover"
	"brine/agent/modules"
	"brine/agent/outbox"
	"brine/internal/bus"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/process"
	"brine/internal/value"
)

// With brine:stop_grace at its default of 2 s, these keep a stop under 5 s.
const (
	endJobsLimit = 1400 * time.Millisecond
	flushLimit   = 800 * time.Millisecond
)

// Agent is a running minion.
type Agent struct {
	*minion
	started time.Time
	box     *storedBox
	modules *modules.Modules
	pillar  *heldPillar
	jobs    *runningJobs
	peers   []*peer

	own      ownJobs
	routines *routines
	mine     *heldMine
	bus      atomic.Pointer[bus.Bus] // nil until its sockets could be made

	ctx   context.Context
	tasks sync.WaitGroup
	stop  func()

	mu          sync.Mutex // guards what follows, and the peers' fields that say so
	machine     *failover.Machine
	alarm       *time.Timer
	transitions []event.Transition
	reports     int64 // the sequence number of the report that is due
	startEvents []*value.Dict
}

// Start returns at once, with the minion looking for its masters. It runs until Stop.
func Start(ctx context.Context, configured *config.Minion, options Options) (*Agent, error) {
	shared, err := newMinion(ctx, configured, options)
	if err == nil {
		err = shared.prepareLinks()
	}
	if err != nil {
		return nil, err
	}
	a := &Agent{minion: shared, started: time.Now(), pillar: newHeldPillar(), jobs: newRunningJobs(), alarm: time.NewTimer(0)}
	a.modules = modules.New(a)
	var names []string
	for i, master := range shared.masters() {
		a.peers, names = append(a.peers, newPeer(i, master)), append(names, master.Name)
	}
	if a.box, err = shared.openBox(ctx); err != nil {
		return nil, err
	}
	a.startEvents = a.newStartEvents()
	plan := failover.Config{
		Masters: names, Failover: shared.failsOver(), Failback: configured.MasterFailback, Seed: rand.Uint64(),
		FailbackInterval: configured.MasterFailbackInterval, FailbackHold: configured.Brine.FailbackHold,
	}
	if configured.AcceptanceWaitTimeSet {
		plan.KeyWait, plan.KeyWaitMax = configured.AcceptanceWaitTime, configured.AcceptanceWaitTimeMax
	}
	a.machine = failover.New(plan, a.started)

	var cancel context.CancelFunc
	a.ctx, cancel = context.WithCancel(context.WithoutCancel(ctx))
	a.startRoutines()
	a.tasks.Go(a.keepTime)
	a.listenForCalls()
	a.stop = sync.OnceFunc(func() {
		a.windDown()
		cancel()
		a.tasks.Wait()
		a.box.close()
	})
	a.Log().Info("minion started", "id", configured.ID, "masters", names)
	return a, nil
}

// Stop takes no more jobs, gives running ones a grace and then ends them, tells
// the masters what it can, and returns. What is not delivered waits in the outbox.
func (a *Agent) Stop() { a.stop() }

func (a *Agent) windDown() {
	a.jobs.close()
	if !a.jobs.wait(a.config.Brine.StopGrace) {
		a.jobs.cancelAll(process.ErrShutdown)
		a.jobs.wait(endJobsLimit)
	}
	a.box.Interrupt(time.Now())
	a.step(failover.Input{Kind: failover.Stop})
	deadline, cancel := context.WithTimeout(a.ctx, flushLimit)
	defer cancel()
	for _, p := range a.peers {
		a.mu.Lock()
		served := p.served
		a.mu.Unlock()
		if served != nil {
			select {
			case <-served:
			case <-deadline.Done():
			}
		}
	}
}

// keepTime runs all that is on a timer.
func (a *Agent) keepTime() {
	const maintainEvery = 5 * time.Second
	maintenance, reports := time.NewTicker(maintainEvery), time.NewTicker(a.config.Brine.LinkReportInterval)
	defer maintenance.Stop()
	defer reports.Stop()
	var spare spareMemory
	for {
		select {
		case <-a.alarm.C:
			a.step(failover.Input{Kind: failover.Tick})
		case <-reports.C:
			a.reportSoon()
		case <-maintenance.C:
			if a.box.Maintain(time.Now()) {
				a.reportSoon()
			}
			a.noteWorkload() // a return may have been dropped
			a.announceDrops()
			spare.releaseIfQuiet()
		case <-a.ctx.Done():
			return
		}
	}
}

// storedBox is the outbox with its file, which one process may have at a time.
type storedBox struct {
	*outbox.Box
	file *outbox.File
	lock *flock.Flock
}

func (m *minion) openBox(ctx context.Context) (*storedBox, error) {
	// Long enough for the minion before this one to stop.
	const patience, retry = 6 * time.Second, 20 * time.Millisecond
	c := m.config
	if err := os.MkdirAll(c.CacheDir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(c.CacheDir, "brine.outbox")
	lock := flock.New(path + ".lock")
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("another minion is running on %s", c.CacheDir))
	defer cancel()
	if locked, err := lock.TryLockContext(ctx, retry); !locked {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	file, found, err := outbox.OpenFile(path)
	if err != nil {
		_ = lock.Unlock()
		return nil, err
	}
	if found.Damaged > 0 {
		kept, err := file.SetAside()
		if err != nil {
			kept = err.Error()
		}
		m.Log().Error("parts of the outbox cannot be read, and the rest is used", "damaged_parts", found.Damaged, "records_saved", len(found.Records), "kept", kept)
	}
	limits := outbox.Config{Epoch: m.epoch, Failover: m.failsOver(), MaxBytes: int(c.Brine.OutboxMaxBytes), MaxAge: c.Brine.OutboxMaxAge, Log: m.Log()}
	for _, master := range m.masters() {
		limits.Masters = append(limits.Masters, master.Name)
	}
	return &storedBox{Box: outbox.Open(limits, file, found, time.Now()), file: file, lock: lock}, nil
}

func (b *storedBox) close() {
	b.file.Close()
	_ = b.lock.Unlock() // the end of the process would do it too
}
