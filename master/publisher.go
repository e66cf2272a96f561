package master

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"

	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/outqueue"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

const (
	maxTopics       = 16
	maxTopicMessage = 1 << 10
	maxBehindBytes  = 256 << 20 // frames are shared between subscribers, so this is not for each
)

// publisher serves publish_port. A subscriber that falls pub_hwm jobs behind is
// disconnected: unlike a dropped job, that is something a minion notices.
type publisher struct {
	config    *config.Master
	keyring   *keyring
	log       *slog.Logger
	overloads *overloads

	// mu keeps serials, key changes and each subscriber's queue in one order.
	mu          sync.Mutex
	subscribers map[*subscriber]struct{}
	notified    map[string][]*subscriber // by the minion that a subscriber says it is
	serial      int64
	notices     int64
	wakeUp      []byte // made when first needed under each key
}

type subscriber struct {
	queue   outqueue.Queue
	address string
	topics  []string
	notice  wire.NoticeTopic // set by a brine minion
	woken   bool
}

func newPublisher(master *config.Master, keyring *keyring, log *slog.Logger, overloads *overloads) *publisher {
	return &publisher{config: master, keyring: keyring, log: log, overloads: overloads, subscribers: map[*subscriber]struct{}{}, notified: map[string][]*subscriber{}}
}

func (p *publisher) serve(socket net.Conn) {
	address := socket.RemoteAddr().String()
	conn, err := zmtp.Open(socket, zmtp.Options{Role: zmtp.Publish, MaxMessage: maxTopicMessage, Heartbeat: peerHeartbeat()})
	if err != nil {
		noteClosed(p.log, address, err)
		return
	}
	s := &subscriber{address: address, queue: outqueue.Queue{
		MaxMessages: cmp.Or(p.config.PubHWM, 1<<20), MaxBytes: maxBehindBytes, Send: conn.Send, Drop: func() { _ = conn.Close() },
	}}
	for err == nil {
		var frames [][]byte
		if frames, err = conn.Receive(); err == nil {
			err = p.subscribe(s, frames)
		}
	}
	p.remove(s)
	s.queue.Close()
	noteClosed(p.log, address, err)
}

func (p *publisher) subscribe(s *subscriber, frames [][]byte) error {
	topic, wanted, err := wire.ParseSubscription(frames)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if notice, ok := wire.ParseNoticeTopic(topic); ok {
		if s.notice.Minion == "" {
			s.notice, p.notified[notice.Minion] = notice, append(p.notified[notice.Minion], s)
		}
		return nil
	}
	if s.topics = slices.DeleteFunc(s.topics, func(old string) bool { return old == topic }); wanted {
		s.topics = append(s.topics, topic)
	}
	if len(s.topics) > maxTopics {
		return errors.New("too many subscriptions")
	}
	p.subscribers[s] = struct{}{}
	if s.woken || !s.wants(wire.BroadcastTopic) || s.notice.Minion != "" {
		return nil
	}
	s.woken = true
	return p.wake(s)
}

// wake sends a job for nobody. A stock minion that has reconnected stays silent
// until a job fails to decrypt, so this has it sign in before a real one comes.
func (p *publisher) wake(s *subscriber) (err error) {
	if p.wakeUp == nil {
		if p.wakeUp, err = p.seal(pingJob("", nil)); err != nil {
			return err
		}
	}
	p.offer(s, wire.BroadcastTopic, p.wakeUp)
	return nil
}

func pingJob(jid string, minions []string) *value.Dict {
	return value.NewDict().SetStr("fun", "test.ping").Set("arg", value.NewList()).Set("tgt", value.FromStrings(minions)).
		SetStr("tgt_type", "list").SetStr("jid", jid).SetStr("ret", "")
}

// summon pings stock minions. A brine minion always speaks first.
func (p *publisher) summon(jid string, minions []string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	frame, err := p.seal(pingJob(jid, minions))
	for s := range p.subscribers {
		if err == nil && s.woken {
			p.offer(s, wire.BroadcastTopic, frame)
		}
	}
	return err
}

func (p *publisher) remove(s *subscriber) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.subscribers, s)
	minion := s.notice.Minion
	if p.notified[minion] = slices.DeleteFunc(p.notified[minion], func(other *subscriber) bool { return other == s }); len(p.notified[minion]) == 0 {
		delete(p.notified, minion)
	}
}

func (s *subscriber) wants(topic string) bool {
	return slices.ContainsFunc(s.topics, func(prefix string) bool { return strings.HasPrefix(topic, prefix) })
}

func (p *publisher) seal(job *value.Dict) ([]byte, error) {
	return wire.SealPublication(p.keyring.pair.Private, wire.Signing(p.config.PublishSigningAlgorithm), p.keyring.sharedKey(), job)
}

// offer sends frame if the subscriber wants topic. The topic goes along only to a
// subscriber that filters, since others log an error for it; so the two ends need not agree.
func (p *publisher) offer(s *subscriber, topic string, frame []byte) {
	if slices.Contains(s.topics, "") {
		p.push(s, frame)
	} else if s.wants(topic) {
		p.push(s, []byte(topic), frame)
	}
}

func (p *publisher) push(s *subscriber, frames ...[]byte) {
	if !s.queue.Push(frames...) {
		p.overloads.note(event.SubscriberBehind, s.address)
	}
}

// publish sends a job to all subscribers. Given a list of minions, those that filter get it only if listed.
func (p *publisher) publish(job *value.Dict, listed []string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.serial++
	frame, err := p.seal(job.Copy().Set("serial", value.Int(p.serial)))
	if err != nil {
		return err
	}
	topics := make(map[string]bool, len(listed))
	for _, id := range listed {
		topics[wire.MinionTopic(id)] = true
	}
	for s := range p.subscribers {
		topic := wire.BroadcastTopic
		if listed != nil && !slices.Contains(s.topics, "") {
			i := slices.IndexFunc(s.topics, func(topic string) bool { return topics[topic] })
			if i < 0 {
				continue
			}
			topic = s.topics[i]
		}
		p.offer(s, topic, frame)
	}
	return nil
}

// rotate runs change and, if that made a new shared key, hands it to the brine
// minions that still have sessions, which spares each a sign-in.
func (p *publisher) rotate(change func() bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !change() {
		return false
	}
	// Serials keep rising, which suits every minion under a new key too.
	p.wakeUp = nil
	for minion := range p.notified {
		p.notifyLocked(minion, wire.Notice{Shared: p.keyring.sharedKey()})
	}
	return true
}

// notify tells one brine minion something. Anyone may claim its topic, but only it can read the notice.
func (p *publisher) notify(minion string, notice wire.Notice) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notifyLocked(minion, notice)
}

func (p *publisher) notifyLocked(minion string, notice wire.Notice) {
	session := p.keyring.lookup(minion)
	if session == nil {
		return
	}
	p.notices++
	notice.Sequence = p.notices
	for _, s := range p.notified[minion] {
		if frame, err := notice.Seal(session.key, s.notice); err == nil {
			p.push(s, []byte(s.notice.String()), frame)
		}
	}
}

// canNotify reports whether anyone listens for a minion's notices.
func (p *publisher) canNotify(minion string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.notified[minion]) > 0
}
