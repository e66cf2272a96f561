package link

import (
	"context"
	"sync"
	"time"

	"brine/internal/value"
	"brine/internal/wire"
)

// A state run asks for hundreds of files in a row, so a connection waits this long for the next request.
const spareLifetime = 10 * time.Second

// spare holds at most one idle connection.
type spare struct {
	mu       sync.Mutex
	requests *wire.Requester
	expiry   *time.Timer
}

func (s *spare) take() *wire.Requester {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	if s.expiry != nil {
		s.expiry.Stop()
	}
	return requests
}

func (s *spare) drop() {
	if requests := s.take(); requests != nil {
		requests.Close()
	}
}

// keep closes requests instead if the place is taken or the link has ended.
func (s *spare) keep(link context.Context, requests *wire.Requester) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requests != nil || requests.Err() != nil || link.Err() != nil {
		requests.Close()
		return
	}
	s.requests, s.expiry = requests, time.AfterFunc(spareLifetime, s.drop)
}

// Ask is Request on a connection of its own, so that a slow or large answer
// neither holds up returns nor counts as a dead master.
func (l *Link) Ask(ctx context.Context, load *value.Dict) (value.Value, error) {
	ctx, done := l.during(ctx)
	defer done()
	requests := l.spare.take()
	if requests == nil || requests.Err() != nil {
		var err error
		if requests, err = l.options.dialRequests(ctx, l.address); err != nil {
			return nil, err
		}
	}
	reply, err := askOn(ctx, l, requests, load, wire.Session.OpenReply)
	if err != nil || ctx.Err() != nil {
		requests.Close()
	} else {
		l.spare.keep(l.ctx, requests)
	}
	return reply, err
}

// Pillar asks for a pillar, as Ask does.
func (l *Link) Pillar(ctx context.Context, load *value.Dict) (wire.Pillar, error) {
	ctx, done := l.during(ctx)
	defer done()
	requests, err := l.options.dialRequests(ctx, l.address)
	if err != nil {
		return wire.Pillar{}, err
	}
	// A whole fleet asks at once, and seldom again soon: the master should not be left holding these.
	defer requests.Close()
	return askOn(ctx, l, requests, load, wire.Session.OpenPillar)
}

func askOn[Reply any](ctx context.Context, l *Link, requests *wire.Requester, load *value.Dict,
	open func(wire.Session, value.Value, string) (Reply, error),
) (Reply, error) {
	const patience = 3 // as many tries as Salt makes
	return sealed(ctx, l, load, func(ctx context.Context, request *value.Dict) (value.Value, error) {
		return requests.Exchange(ctx, request, patience*l.options.RequestTimeout)
	}, open)
}

// during returns a context that also ends with the link.
func (l *Link) during(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.ctx, func() { cancel(l.Err()) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
