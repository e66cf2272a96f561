//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/event"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

// The timers are a brine minion's defaults.
const (
	heartbeatInterval = time.Second
	heartbeatsMissed  = 5
	requestTimeout    = time.Minute
	firstRetry        = 250 * time.Millisecond
	slowestRetry      = 5 * time.Second
)

// minion is a simulated minion. It makes every check that a real one does. Like a brine minion
// it sends heartbeats and origin ids; like a stock one, it must sign in again after a key rotation.
type minion struct {
	swarm    *swarm
	identity wire.Identity
	epoch    string
	sequence atomic.Int64

	requests atomic.Pointer[wire.Requester]
	session  atomic.Pointer[wire.Session]
	jobs     *zmtp.Conn
	admitted atomic.Int64 // when it last signed in, in Unix nanoseconds
	serving  atomic.Bool
}

// readySince reports whether the minion takes jobs under a session newer than a time.
func (m *minion) readySince(since time.Time) bool {
	return m.serving.Load() && m.admitted.Load() > since.UnixNano()
}

func (m *minion) heartbeat() zmtp.Heartbeat {
	interval := heartbeatInterval
	if session := m.session.Load(); session != nil {
		interval = max(interval, session.Heartbeat)
	}
	return zmtp.Heartbeat{Interval: interval, Timeout: heartbeatsMissed * interval}
}

func dial(ctx context.Context, port int) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprintf("%s:%d", loopback, port))
}

func (m *minion) dialRequests(ctx context.Context) (*wire.Requester, error) {
	socket, err := dial(ctx, m.swarm.master.config.RetPort)
	if err != nil {
		return nil, err
	}
	return wire.NewRequester(ctx, socket, m.heartbeat())
}

func (m *minion) connect(ctx context.Context) error {
	requests, err := m.dialRequests(ctx)
	if err != nil {
		return err
	}
	m.requests.Store(requests)
	return m.signIn(ctx)
}

func (m *minion) signIn(ctx context.Context) error {
	attempt := wire.NewSignIn(m.identity, m.swarm.trust)
	request, err := attempt.Request()
	if err != nil {
		return err
	}
	reply, err := m.requests.Load().Exchange(ctx, request, requestTimeout)
	if err != nil {
		return err
	}
	var session wire.Session
	if m.swarm.decrypt(func() { session, err = attempt.Finish(reply) }); err != nil {
		return err
	}
	m.session.Store(&session)
	m.requests.Load().SetHeartbeat(m.heartbeat())
	m.admitted.Store(time.Now().UnixNano())
	m.swarm.signIns.Add(1)
	return nil
}

func (m *minion) request(ctx context.Context, load *value.Dict) (value.Value, error) {
	session := m.session.Load()
	envelope, nonce, err := session.SealRequest(load, time.Now())
	if err != nil {
		return nil, err
	}
	reply, err := m.requests.Load().Exchange(ctx, envelope, requestTimeout)
	if err != nil {
		return nil, err
	}
	return session.OpenReply(reply, nonce)
}

// post sends a return or an event.
func (m *minion) post(ctx context.Context, load *value.Dict) error {
	reply, err := m.request(ctx, load.SetStr(event.OriginKey, fmt.Sprintf("%s-%d", m.epoch, m.sequence.Add(1))))
	if fields, _ := reply.(*value.Dict); fields.Has(wire.RetryField) {
		return errors.New(fields.Str(wire.RetryField))
	}
	return err
}

func (m *minion) fire(ctx context.Context, tag string, data value.Value) error {
	return m.post(ctx, value.NewDict().SetStr("cmd", "_minion_event").SetStr("tag", tag).Set("data", data).Set("pretag", nil))
}

// pillar asks on a connection of its own, as both kinds of minion do.
func (m *minion) pillar(ctx context.Context) error {
	requests, err := m.dialRequests(ctx)
	if err != nil {
		return err
	}
	defer requests.Close()
	session := m.session.Load()
	envelope, nonce, err := session.SealRequest(value.NewDict().SetStr("cmd", "_pillar").SetStr("ver", "2").
		Set("grains", m.swarm.grains.Copy().SetStr("id", m.identity.ID)).Set("saltenv", nil).Set("pillarenv", nil).
		Set("pillar_override", value.NewDict()).Set("extra_minion_data", value.NewDict()), time.Now())
	if err != nil {
		return err
	}
	reply, err := requests.Exchange(ctx, envelope, 3*requestTimeout)
	if err != nil {
		return err
	}
	var got wire.Pillar
	if m.swarm.decrypt(func() { got, err = session.OpenPillar(reply, nonce) }); err != nil {
		return err
	}
	return checkPillar(m.identity.ID, got.Data)
}

func (m *minion) subscribe(ctx context.Context) error {
	socket, err := dial(ctx, m.swarm.master.config.PublishPort)
	if err != nil {
		return err
	}
	if m.jobs, err = wire.Handshake(ctx, socket, zmtp.Options{Role: zmtp.Subscribe, Heartbeat: m.heartbeat()}); err != nil {
		return err
	}
	// Any answer shows that the master has the subscription.
	if err = cmp.Or(m.jobs.Send(wire.Subscription("")), m.jobs.Ping()); err == nil {
		_, err = m.jobs.ReceiveOrPong()
	}
	return cmp.Or(err, m.fire(ctx, "salt/minion/"+m.identity.ID+"/start", value.Str("Minion "+m.identity.ID+" started")))
}

// live answers jobs until ctx ends, and comes back whenever its master does.
func (m *minion) live(ctx context.Context) {
	for ctx.Err() == nil {
		m.swarm.noteEnd(m.serve(ctx))
		for wait := firstRetry; ctx.Err() == nil; wait = min(wait*8/5, slowestRetry) {
			m.hangUp()
			pause(ctx, wait*4/5+rand.N(wait*2/5))
			if m.rejoin(ctx) == nil {
				break
			}
		}
	}
	m.hangUp()
}

func (m *minion) rejoin(ctx context.Context) error {
	for _, step := range []func(context.Context) error{m.connect, m.pillar, m.subscribe} {
		if err := step(ctx); err != nil {
			m.swarm.noteEnd(err)
			return err
		}
	}
	return nil
}

func (m *minion) hangUp() {
	if requests := m.requests.Load(); requests != nil {
		requests.Close()
	}
	if m.jobs != nil {
		_ = m.jobs.Close()
	}
}

func (m *minion) serve(ctx context.Context) error {
	m.serving.Store(true)
	defer m.serving.Store(false)
	jobs := m.jobs
	defer context.AfterFunc(ctx, func() { _ = jobs.Close() })()
	var (
		answering sync.WaitGroup
		turn      sync.Mutex
	)
	defer answering.Wait()
	for {
		frames, err := jobs.Receive()
		if err != nil {
			return err
		}
		answering.Go(func() {
			turn.Lock()
			defer turn.Unlock()
			if err := m.answer(ctx, frames[len(frames)-1]); err != nil {
				m.swarm.noteEnd(err)
				_ = jobs.Close()
			}
		})
	}
}

func (m *minion) answer(ctx context.Context, frame []byte) error {
	job, err := m.session.Load().OpenPublication(frame)
	if errors.Is(err, wire.ErrWrongKey) {
		if err = m.signIn(ctx); err == nil {
			job, err = m.session.Load().OpenPublication(frame)
		}
	}
	if err != nil || !job.Bool("jid") || job.Str("tgt") != "*" && !slices.Contains(value.Strings(job.Get("tgt")), m.identity.ID) {
		return err
	}
	var result value.Value = value.Bool(true)
	if job.Str("fun") == "saltutil.find_job" {
		result = value.NewDict()
	}
	return m.post(ctx, value.NewDict().SetStr("cmd", "_return").Set("jid", job.Get("jid")).Set("fun", job.Get("fun")).Set("fun_args", job.Get("arg")).
		Set("user", job.Get("user")).Set("return", result).Set("retcode", value.Int(0)).Set("success", value.Bool(true)))
}

func pause(ctx context.Context, wait time.Duration) {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
}
