package tui

import (
	"context"
	"sync"
	"time"
)

const (
	maxErrands = 16 // under way at once; more are refused, with a message
	// On quitting, what the operator has confirmed gets this long to finish.
	partingGrace = 2 * time.Second
)

// answer is what an errand does to the model once it is back. Much may have
// changed by then, so it must check that it is still wanted.
type answer func(*model)

// errands are all that may take time, kept off the goroutine that reads keys.
type errands struct {
	answers chan answer // has room for every errand, so that none waits to end
	out     int
	running sync.WaitGroup
	ctx     context.Context
	cancel  context.CancelFunc
}

func newErrands() *errands {
	ctx, cancel := context.WithCancel(context.Background())
	return &errands{answers: make(chan answer, maxErrands), ctx: ctx, cancel: cancel}
}

// later runs work in the background, where it must not touch the model. It reports whether there was room.
func (m *model) later(work func(context.Context) answer) bool {
	e := m.errands
	if e.out == maxErrands {
		m.state.Message = "Too many requests are still unanswered. Try again shortly."
		return false
	}
	e.out++
	e.running.Go(func() { e.answers <- work(e.ctx) })
	return true
}

func (e *errands) finish() {
	defer e.cancel()
	defer time.AfterFunc(partingGrace, e.cancel).Stop()
	e.running.Wait()
}
