//go:build linux

package main

import (
	"context"
	"path/filepath"
	"time"

	"brine/internal/client"
	"brine/internal/history"
	"brine/internal/value"
)

const pollEvery = time.Second

// rollCall pings until each minion has answered through every master that it should hold: all
// if hot or in a cluster, the primary with failback, and otherwise any. It returns those that did not, of how many.
func (f *fleet) rollCall(ctx context.Context) (deaf []string, links int) {
	pings, heard := map[*master][]string{}, map[string]bool{}
	for deadline := time.Now().Add(f.settle); ; {
		for _, m := range f.masters {
			pings[m] = append(pings[m], m.ping(ctx, f.jobIDs.next()))
		}
		live := pause(ctx, pollEvery)
		for _, m := range f.masters {
			for _, name := range m.answers(ctx, pings[m]) {
				heard[name+" through "+m.name], heard[name+" through any master"] = true, true
			}
		}
		deaf, links = nil, 0
		for _, m := range f.minions {
			for _, through := range f.shouldHold(m) {
				if links++; !heard[m.name+" through "+through] {
					deaf = append(deaf, m.name+" through "+through)
				}
			}
		}
		if len(deaf) == 0 || !live || time.Now().After(deadline) {
			return deaf, links
		}
	}
}

func (f *fleet) shouldHold(m *minion) (names []string) {
	if m.mode == failover && !f.cluster {
		return []string{"any master"}
	}
	for _, candidate := range f.masters {
		if m.mode == hot || f.cluster || candidate == m.primary {
			names = append(names, candidate.name)
		}
	}
	return names
}

func (m *master) ping(ctx context.Context, jid string) string {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	_, _ = m.client.Publish(ctx, client.Job{Target: value.Str("*"), Fun: value.Str("test.ping"), JID: jid}) // a failure shows as silence
	return jid
}

func (m *master) openHistory(ctx context.Context) (*history.Reader, error) {
	return history.Open(ctx, history.Path(filepath.Join(m.dir, "cache")))
}

// answers returns the minions whose answer to one of the pings this master has stored.
func (m *master) answers(ctx context.Context, pings []string) (names []string) {
	stored, err := m.openHistory(ctx)
	if err != nil {
		return nil
	}
	defer stored.Close()
	for _, jid := range pings {
		for answer, err := range stored.Returns(ctx, jid) {
			if err == nil && answer.Data.Get("return") == value.Bool(true) {
				names = append(names, answer.Minion)
			}
		}
	}
	return names
}
