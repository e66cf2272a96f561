//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"brine/internal/client"
	"brine/internal/pki"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

// So many minions take a measured step at once.
const atOnce = 16

// swarm is one master's simulated minions. They share one RSA key, since making thousands takes minutes.
type swarm struct {
	master  *master
	trust   wire.Trust
	grains  *value.Dict
	minions []*minion

	signIns      atomic.Int64
	declaredDead atomic.Int64 // links that a heartbeat or a request timeout ended

	decrypting sync.Mutex
	lives      sync.WaitGroup
	end        context.CancelFunc
}

func minionID(i int) string { return fmt.Sprintf("minion-%05d.example.test", i) }

func newSwarm(m *master, size int, key pki.KeyPair, grains *value.Dict) (s *swarm, err error) {
	s = &swarm{master: m, grains: grains, end: func() {}}
	identity := wire.NewIdentity("", key, wire.Algorithms{Encryption: wire.OAEPSHA1, Signing: wire.PKCS1SHA1})
	for i := range size {
		identity.ID = minionID(i)
		s.minions = append(s.minions, &minion{swarm: s, identity: identity, epoch: wire.NewNonce()[:16]})
	}
	s.trust.Pinned, err = pki.ReadPublicKey(filepath.Join(m.config.PKIDir, "master.pub"))
	return s, err
}

// decrypt keeps the swarm's private-key work to one core. Real minions do theirs on machines of their own.
func (s *swarm) decrypt(work func()) {
	s.decrypting.Lock()
	defer s.decrypting.Unlock()
	work()
}

func (s *swarm) each(ctx context.Context, step func(*minion, context.Context) error) error {
	steps, failed := errgroup.WithContext(ctx)
	steps.SetLimit(atOnce)
	for _, m := range s.minions {
		steps.Go(func() error {
			if failed.Err() != nil {
				return failed.Err()
			}
			if err := step(m, ctx); err != nil {
				return fmt.Errorf("%s: %w", m.identity.ID, err)
			}
			return nil
		})
	}
	return steps.Wait()
}

// listen subscribes every minion, and has it answer jobs until stop.
func (s *swarm) listen(ctx context.Context) error {
	ctx, s.end = context.WithCancel(ctx)
	return s.each(ctx, func(m *minion, ctx context.Context) error {
		err := m.subscribe(ctx)
		if err == nil {
			s.lives.Go(func() { m.live(ctx) })
		}
		return err
	})
}

func (s *swarm) stop() {
	s.end()
	s.lives.Wait()
	for _, m := range s.minions {
		m.hangUp()
	}
}

func (s *swarm) serving() (count int) {
	for _, m := range s.minions {
		if m.serving.Load() {
			count++
		}
	}
	return count
}

func (s *swarm) noteEnd(err error) {
	if errors.Is(err, zmtp.ErrSilent) || errors.Is(err, wire.ErrUnanswered) {
		s.declaredDead.Add(1)
	}
}

// ping times a test.ping from its publication to its last return on the event bus. With no ids it pings all.
func (s *swarm) ping(ctx context.Context, ids ...string) (time.Duration, error) {
	return s.pingThrough(ctx, s.master, ids...)
}

func (s *swarm) pingThrough(ctx context.Context, m *master, ids ...string) (time.Duration, error) {
	job, want := client.Job{Target: value.Str("*"), Fun: value.Str("test.ping"), Timeout: 3 * time.Minute}, len(s.minions)
	if len(ids) > 0 {
		job.Target, job.TargetType, want = value.FromStrings(ids), "list", len(ids)
	}
	began, answers := time.Now(), 0
	var last time.Time
	_, err := client.New(m.config).Run(ctx, job, client.Watcher{Returned: func(r client.Return) {
		if last = time.Now(); r.Data.Get("return") == value.Bool(true) {
			answers++
		}
	}})
	if err == nil && answers != want {
		err = fmt.Errorf("%d of %d minions answered a ping", answers, want)
	}
	return last.Sub(began), err
}
