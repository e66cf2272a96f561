package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"brine/agent/link"
	"brine/internal/config"
	"brine/internal/value"
)

// In failover mode each master gets this head start on the next. It is also the pause between master_tries.
const callHeadStart = 2 * time.Second

// callLinks are the links of a single call: to every master, or in failover mode to the first that answers.
type callLinks struct {
	attempts []*callAttempt
	toAll    bool
	chosen   chan struct{} // closed once winner is set, or every attempt has failed
	choose   sync.Once
	winner   *callAttempt
	cancel   context.CancelFunc
	tasks    sync.WaitGroup
}

type callAttempt struct {
	master config.MasterAddress
	done   chan struct{}
	link   *link.Link
	err    error
}

func (c *caller) connect(ctx context.Context, tries int) *callLinks {
	masters := c.masters()
	if c.failsOver() {
		// Whichever master the daemon holds is the one that its operator works with.
		up, _ := c.askDaemon(ctx, opLinksUp, nil)
		if i := slices.IndexFunc(masters, func(m config.MasterAddress) bool { return slices.Contains(value.Strings(up), m.Name) }); i > 0 {
			masters = slices.Concat(masters[i:i+1], masters[:i], masters[i+1:])
		}
	}
	for try := 1; ; try++ {
		links := c.dial(ctx, masters)
		if _, err := links.first(); err == nil || tries >= 0 && try >= tries || !pause(ctx, callHeadStart) {
			return links
		}
		links.close()
	}
}

func (c *caller) dial(ctx context.Context, masters []config.MasterAddress) *callLinks {
	links := &callLinks{toAll: !c.failsOver(), chosen: make(chan struct{})}
	ctx, links.cancel = context.WithCancel(ctx)
	var attempts sync.WaitGroup
	for _, master := range masters {
		attempt := &callAttempt{master: master, done: make(chan struct{})}
		links.attempts = append(links.attempts, attempt)
		attempts.Go(func() {
			defer close(attempt.done)
			if attempt.link, attempt.err = c.connectOnce(ctx, master); attempt.err == nil {
				links.settle(attempt)
			}
		})
		if !links.toAll && links.won(attempt) {
			break
		}
	}
	links.tasks.Go(func() {
		attempts.Wait()
		links.settle(nil)
	})
	return links
}

// connectOnce gives a master that does not answer the handshake no longer than auth_timeout.
func (c *caller) connectOnce(ctx context.Context, master config.MasterAddress) (*link.Link, error) {
	options := c.linkOptions(master)
	ctx, cancel := context.WithCancelCause(ctx)
	patience := time.AfterFunc(c.config.AuthTimeout, func() { cancel(fmt.Errorf("no answer within %v", c.config.AuthTimeout)) })
	defer patience.Stop()
	options.Reached = func(string) { patience.Stop() }
	l, err := link.Connect(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("master %s: %w", master.Name, cmp.Or(context.Cause(ctx), err))
	}
	return l, nil
}

func (l *callLinks) settle(winner *callAttempt) {
	l.choose.Do(func() {
		l.winner = winner
		close(l.chosen)
	})
}

// won waits out an attempt's head start and reports whether some master has answered.
func (l *callLinks) won(attempt *callAttempt) bool {
	select {
	case <-l.chosen:
		return true
	case <-attempt.done:
		return attempt.err == nil
	case <-time.After(callHeadStart):
		return false
	}
}

// first returns the link that came up first.
func (l *callLinks) first() (*link.Link, error) {
	if <-l.chosen; l.winner != nil {
		return l.winner.link, nil
	}
	var failures []error
	for _, attempt := range l.attempts {
		failures = append(failures, attempt.err)
	}
	return nil, errors.Join(failures...)
}

// wanted returns the attempts whose masters count as held.
func (l *callLinks) wanted() []*callAttempt {
	if <-l.chosen; l.toAll || l.winner == nil {
		return l.attempts
	}
	return []*callAttempt{l.winner}
}

func (l *callLinks) holds(name string) bool {
	return slices.ContainsFunc(l.wanted(), func(attempt *callAttempt) bool {
		if !isNamed(attempt.master, name) {
			return false
		}
		<-attempt.done
		return attempt.err == nil
	})
}

// postToAll sends load to each master as soon as its link is up. It fails only if none takes it.
func (l *callLinks) postToAll(ctx context.Context, load *value.Dict, log *slog.Logger) error {
	attempts := l.wanted()
	failures := make([]error, len(attempts))
	var posts sync.WaitGroup
	for i, attempt := range attempts {
		posts.Go(func() {
			if <-attempt.done; attempt.err != nil {
				failures[i] = attempt.err
			} else if err := post(ctx, attempt.link, load); err != nil {
				failures[i] = fmt.Errorf("master %s: %w", attempt.master.Name, err)
			}
		})
	}
	posts.Wait()
	err := errors.Join(failures...)
	if !slices.Contains(failures, nil) {
		return err
	}
	if err != nil {
		log.Warn("the event did not reach every master", "error", err)
	}
	return nil
}

func (l *callLinks) close() {
	l.cancel()
	l.tasks.Wait()
	for _, attempt := range l.attempts {
		if attempt.err == nil {
			attempt.link.Close()
		}
	}
}
