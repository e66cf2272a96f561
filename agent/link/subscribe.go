package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/value"
	"brine/internal/wire"
)

// Publications wait here while the minion is busy. Beyond this, TCP holds them back.
const inboxSize = 256

// Serials remembers, across a master's links, the last publication seen under
// its current key, so that none can be replayed.
type Serials struct {
	mu   sync.Mutex
	key  *wire.Key
	last int64
}

func (s *Serials) admit(key *wire.Key, serial int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key.Equal(key) && serial <= s.last {
		return false
	}
	s.key, s.last = key, serial
	return true
}

func (l *Link) subscribe() error {
	port := cmp.Or(l.options.PublishPort, l.session.Load().PublishPort)
	conn, err := l.options.dialPublications(l.ctx, netip.AddrPortFrom(l.address.Addr(), uint16(port)))
	if err != nil {
		return &Fault{event.ReasonUnreachable, fmt.Errorf("publish port %d: %w", port, err)}
	}
	l.publications, l.inbox = conn, make(chan [][]byte, inboxSize)
	l.tasks.Go(func() {
		<-l.ctx.Done()
		_ = conn.Close()
	})
	l.topic = wire.NoticeTopic{Minion: l.options.Identity.ID, Nonce: wire.NewNonce()}
	topics := []string{l.topic.String(), ""}
	if l.options.Filtering {
		topics = []string{l.topic.String(), wire.BroadcastTopic, wire.MinionTopic(l.options.Identity.ID)}
	}
	for _, topic := range topics {
		err = cmp.Or(err, conn.Send(wire.Subscription(topic)))
	}
	// Any answer shows that the master has the subscriptions, so no job can be missed after this.
	if err = cmp.Or(err, conn.Ping()); err == nil {
		err = l.readOne()
	}
	if err != nil {
		return channelFault("publish", event.ReasonPublishSilent, err)
	}
	l.tasks.Go(func() {
		for {
			if err := l.readOne(); err != nil {
				l.fail(channelFault("publish", event.ReasonPublishSilent, err))
				return
			}
		}
	})
	return nil
}

func (l *Link) readOne() error {
	frames, err := l.publications.ReceiveOrPong()
	if err != nil || frames == nil {
		return err
	}
	select {
	case l.inbox <- frames:
		return nil
	case <-l.ctx.Done():
		return l.Err()
	}
}

// Listener is told what a master publishes.
type Listener struct {
	Job           func(job *value.Dict)
	PillarChanged func()
	Skipped       func(err error) // a publication that could not be read
}

// Listen hands over what the master publishes until the link ends, and returns the fault.
func (l *Link) Listen(listener Listener) error {
	var lastNotice int64
	for {
		var frames [][]byte
		select {
		case frames = <-l.inbox:
		case <-l.ctx.Done():
			// Jobs that arrived before the fault are still meant to run.
			if len(l.inbox) == 0 || errors.Is(l.Err(), context.Canceled) {
				return l.Err()
			}
			continue
		}
		var err error
		if len(frames) == 2 && string(frames[0]) == l.topic.String() {
			err = l.takeNotice(frames[1], &lastNotice, listener)
		} else {
			err = l.takeJob(frames[len(frames)-1], listener)
		}
		if errors.Is(err, wire.ErrBadSignature) {
			l.fail(err)
		} else if err != nil {
			listener.Skipped(err)
		}
	}
}

// withFreshKeys runs open and, if the master has changed a key, signs in and runs it again.
func (l *Link) withFreshKeys(open func(*wire.Session) error) error {
	session := l.session.Load()
	if err := open(session); !errors.Is(err, wire.ErrWrongKey) {
		return err
	}
	if err := l.signIn(l.ctx, session); err != nil {
		l.fail(err)
		return err
	}
	return open(l.session.Load())
}

func (l *Link) takeJob(frame []byte, listener Listener) error {
	return l.withFreshKeys(func(session *wire.Session) error {
		job, err := session.OpenPublication(frame)
		if err == nil && (!job.Has("serial") || l.options.Serials.admit(session.Shared, job.Int("serial"))) {
			job.Delete("serial")
			listener.Job(job)
		}
		return err
	})
}

func (l *Link) takeNotice(frame []byte, last *int64, listener Listener) error {
	session := l.session.Load()
	notice, err := session.OpenNotice(frame, l.topic)
	if errors.Is(err, wire.ErrWrongKey) {
		// The session was renewed. Asking for pillar signs in, and covers whatever this said.
		listener.PillarChanged()
		return nil
	}
	if err != nil || notice.Sequence <= *last {
		return err
	}
	*last = notice.Sequence
	if notice.Shared != nil {
		renewed := *session
		renewed.Shared = notice.Shared
		l.session.CompareAndSwap(session, &renewed)
	}
	if notice.PillarChanged {
		listener.PillarChanged()
	}
	return nil
}

// LastHeard is when the publish channel last showed life.
func (l *Link) LastHeard() time.Time { return l.publications.LastHeard() }

// RoundTrip is how long the publish channel's last heartbeat took.
func (l *Link) RoundTrip() time.Duration { return l.publications.RoundTrip() }
