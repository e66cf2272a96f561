package agent

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"brine/internal/process"
	"brine/internal/value"
)

// runningJobs owns the goroutines of jobs.
type runningJobs struct {
	mu     sync.Mutex
	jobs   map[string]*runningJob
	closed bool
	ended  signal
}

type runningJob struct {
	cancel    context.CancelCauseFunc
	processes process.Tracker
}

func newRunningJobs() *runningJobs {
	return &runningJobs{jobs: map[string]*runningJob{}, ended: newSignal()}
}

// start runs a job on a goroutine, unless the minion is stopping or admit declines it.
func (r *runningJobs) start(ctx context.Context, jid string, admit func() bool, run func(context.Context)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || !admit() {
		return
	}
	job := &runningJob{}
	ctx, job.cancel = context.WithCancelCause(process.WithTracker(ctx, &job.processes))
	r.jobs[jid] = job
	go func() {
		defer r.ended.raise()
		defer job.cancel(nil)
		run(ctx)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.jobs, jid)
	}()
}

func (r *runningJobs) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

func (r *runningJobs) all() []*runningJob {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.jobs))
}

// wait reports whether all jobs ended within limit. A job stuck in the kernel must not hold up a stop.
func (r *runningJobs) wait(limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for len(r.all()) > 0 {
		select {
		case <-r.ended:
		case <-timer.C:
			return false
		}
	}
	return true
}

func (r *runningJobs) cancelAll(cause error) {
	for _, job := range r.all() {
		job.cancel(cause)
	}
}

func (r *runningJobs) find(jid string) *runningJob {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.jobs[jid]
}

// RunningJobs implements modules.Host. It includes jobs that wait on another with
// their once key. A job's pid is its command's if it has one, and else the minion's.
func (a *Agent) RunningJobs() []*value.Dict {
	var jobs []*value.Dict
	for _, job := range append(a.box.Running(), a.own.running()...) {
		pid := os.Getpid()
		if running := a.jobs.find(job.ID); running != nil {
			pid = append(running.processes.PIDs(), pid)[0]
		}
		jobs = append(jobs, value.NewDict().Set("pid", value.Int(pid)).Update(job.Fields))
	}
	return jobs
}

// SignalJob implements modules.Host.
func (a *Agent) SignalJob(jid string, signal syscall.Signal) bool {
	job := a.jobs.find(jid)
	if job == nil {
		return false
	}
	job.processes.Signal(signal)
	if signal == syscall.SIGTERM || signal == syscall.SIGKILL || signal == syscall.SIGINT {
		job.cancel(fmt.Errorf("the job was ended by signal %d", signal))
	}
	return true
}
