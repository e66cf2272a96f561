// Package link is one connection to one master: resolve, sign in, subscribe,
// request, heartbeat. A link never reconnects. It lives until its first fault,
// and agent/failover decides what happens then.
package link

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/event"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

// A master may slow the heartbeat, but not beyond this.
const slowestHeartbeat = time.Minute

// Options describe one attempt at one master.
type Options struct {
	Host           string
	Port           int
	PublishPort    int // 0 takes the master's word
	Identity       wire.Identity
	Trust          *TrustStore
	Heartbeat      zmtp.Heartbeat
	RequestTimeout time.Duration
	Filtering      bool // zmq_filtering
	Resolve        Resolver
	Dial           Dialer
	Attempt        int                  // from 0
	Reached        func(address string) // called once the master has answered the handshake; may be nil
	Serials        *Serials             // nil for a link that takes no jobs
}

// Link is a signed-in connection.
type Link struct {
	options Options
	address netip.AddrPort

	ctx   context.Context // ends, with the fault as its cause, when the link does
	fail  context.CancelCauseFunc
	tasks sync.WaitGroup

	requests  atomic.Pointer[wire.Requester]
	session   atomic.Pointer[wire.Session]
	signingIn sync.Mutex
	spare     spare

	publications *zmtp.Conn
	topic        wire.NoticeTopic
	inbox        chan [][]byte
}

// Connect signs in to a master and, with Serials, subscribes. The link ends with ctx.
func Connect(ctx context.Context, options Options) (*Link, error) {
	addresses, err := options.resolve(ctx)
	if err != nil {
		return nil, err
	}
	requests, address, err := options.reach(ctx, addresses)
	if err != nil {
		return nil, err
	}
	if options.Reached != nil {
		options.Reached(address.String())
	}
	l := &Link{options: options, address: address}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	l.requests.Store(requests)
	if err = l.signIn(l.ctx, nil); err != nil {
		l.Close()
		requests.Close()
		return nil, err
	}
	l.slowHeartbeat(l.session.Load().Heartbeat)
	l.tasks.Go(l.keepRequestChannel)
	if options.Serials != nil {
		if err := l.subscribe(); err != nil {
			l.Close()
			return nil, err
		}
	}
	return l, nil
}

// slowHeartbeat follows a master that asks for a longer interval, and keeps the number of beats that may be missed.
func (l *Link) slowHeartbeat(interval time.Duration) {
	own := l.options.Heartbeat
	if interval = min(interval, slowestHeartbeat); own.Interval > 0 && interval > own.Interval {
		l.options.Heartbeat = zmtp.Heartbeat{Interval: interval, Timeout: time.Duration(float64(own.Timeout) / float64(own.Interval) * float64(interval))}
		l.requests.Load().SetHeartbeat(l.options.Heartbeat)
	}
}

// keepRequestChannel replaces a request connection that ends, since a firewall may
// drop one and leave the master well. If that fails, or keeps happening, the link ends.
func (l *Link) keepRequestChannel() {
	const tooSoon, allowed = time.Second, 2
	for shortLived := 0; ; {
		requests, opened := l.requests.Load(), time.Now()
		select {
		case <-l.ctx.Done():
			requests.Close()
			l.spare.drop()
			return
		case <-requests.Done():
		}
		if shortLived++; time.Since(opened) > tooSoon {
			shortLived = 0
		}
		replacement, err := l.options.dialRequests(l.ctx, l.address)
		if err == nil {
			l.requests.Store(replacement)
		}
		if err != nil || shortLived > allowed {
			l.fail(channelFault("request", event.ReasonRequestSilent, requests.Err()))
			continue
		}
		// A master knows who is connected only from requests. A fault here ends the link by itself.
		l.tasks.Go(func() { _ = l.Probe(l.ctx) })
	}
}

func channelFault(channel string, whenSilent event.Reason, err error) *Fault {
	reason := event.ReasonClosed
	if errors.Is(err, zmtp.ErrSilent) {
		reason = whenSilent
	}
	return &Fault{reason, fmt.Errorf("%s channel: %w", channel, err)}
}

// signIn replaces the session, unless another goroutine has replaced stale already. A refusal ends the link.
func (l *Link) signIn(ctx context.Context, stale *wire.Session) error {
	l.signingIn.Lock()
	defer l.signingIn.Unlock()
	if l.session.Load() != stale {
		return nil
	}
	trust, err := l.options.Trust.load()
	if err != nil {
		l.fail(err)
		return err
	}
	attempt := wire.NewSignIn(l.options.Identity, trust)
	request, err := attempt.Request()
	if err != nil {
		return err
	}
	reply, err := l.exchange(ctx, request)
	if err != nil {
		return err
	}
	session, err := attempt.Finish(reply)
	if err == nil {
		err = l.options.Trust.pin(session.Master)
	}
	if err != nil {
		err = l.options.Trust.explain(err)
		l.fail(err)
		return err
	}
	l.session.Store(&session)
	return nil
}

// exchange sends one request on the request channel. libzmq answers heartbeats
// for a wedged master, so a request that gets no answer ends the link too.
func (l *Link) exchange(ctx context.Context, request *value.Dict) (value.Value, error) {
	timeout := l.options.RequestTimeout + zmtp.TimeToSend(len(request.Str("load")))
	reply, err := l.requests.Load().Exchange(ctx, request, timeout)
	switch {
	case err == nil:
		return reply, nil
	case errors.Is(err, wire.ErrUnanswered):
		fault := &Fault{event.ReasonUnanswered, err}
		l.fail(fault)
		return nil, fault
	}
	return nil, channelFault("request", event.ReasonRequestSilent, err)
}

// sealed sends a sealed request and, if the master has lost the session, signs in and sends it once more.
func sealed[Reply any](ctx context.Context, l *Link, load *value.Dict,
	send func(context.Context, *value.Dict) (value.Value, error),
	open func(wire.Session, value.Value, string) (Reply, error),
) (result Reply, err error) {
	for retried := false; ; retried = true {
		session := l.session.Load()
		envelope, nonce, err := session.SealRequest(load, time.Now())
		if err != nil {
			return result, err
		}
		reply, err := send(ctx, envelope)
		if err != nil {
			return result, err
		}
		if result, err = open(*session, reply, nonce); !errors.Is(err, wire.ErrWrongKey) {
			return result, err
		}
		if retried {
			fault := &Fault{event.ReasonProtocol, fmt.Errorf("the master refuses requests even after a sign-in (%.60s); see its log, and compare clocks if it sets request_server_ttl", value.Repr(reply))}
			l.fail(fault)
			return result, fault
		}
		if err := l.signIn(ctx, session); err != nil {
			return result, err
		}
	}
}

// Request sends load, which names its cmd, and returns the master's result.
func (l *Link) Request(ctx context.Context, load *value.Dict) (value.Value, error) {
	return sealed(ctx, l, load, l.exchange, wire.Session.OpenReply)
}

// Probe makes the cheapest request that every master answers.
func (l *Link) Probe(ctx context.Context) error {
	_, err := l.Request(ctx, value.NewDict().SetStr("cmd", "_file_envs"))
	return err
}

// Context ends when the link does.
func (l *Link) Context() context.Context { return l.ctx }

// Err is why the link ended, or nil.
func (l *Link) Err() error { return context.Cause(l.ctx) }

// Close ends the link and waits for its goroutines.
func (l *Link) Close() {
	l.fail(context.Canceled)
	l.tasks.Wait()
}
