//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/atomicfile"
	"brine/internal/event"
	"brine/internal/pki"
	"brine/internal/relay"
	"brine/internal/testpg"
)

const (
	// Each chaos event gets a runner reaction, which fires this prefix, the minion and the event's tag.
	reactedPrefix = "reacted/"
	reaction      = "tell:\n  runner.event.send:\n    - args:\n      - tag: " + reactedPrefix + "{{ data['id'] }}/{{ tag }}\n"
	// Keys of minions that do not exist are accepted on one master and deleted on another.
	ghostPrefix = "ghost"
)

// clusterSettings gives a master a way of its own to the database, and the reactor.
func (f *fleet) clusterSettings(m *master) (_ string, err error) {
	if f.database == nil {
		return "", nil
	}
	if m.toDatabase, err = relay.Listen(m.address+":25433", f.database.Address()); err != nil {
		return "", err
	}
	f.relays = append(f.relays, m.toDatabase)
	path := filepath.Join(f.dir, "react.sls")
	settings := fmt.Sprintf("brine: {cluster: '%s'}\nreactor: [{'%s*': [%s]}]\n", testpg.URL(m.toDatabase.Addr(), "postgres"), eventPrefix, path)
	return settings, os.WriteFile(path, []byte(reaction), 0o600)
}

func (f *fleet) databaseFault(random *rand.Rand) fault {
	m := pick(random, f.masters)
	way, name := m.toDatabase, m.name+" to the database"
	heal := func() error {
		way.Thaw()
		return way.Reopen()
	}
	return pick(random, []fault{
		{"database stops", "the database", f.database.Stop, f.database.Start},
		{"database crashes", "the database", f.database.Crash, f.database.Start},
		{"cut database links", name, way.Cut, heal},
		{"refused database links", name, way.Refuse, heal},
		{"frozen database links", name, way.Freeze, heal},
		{"frozen database links", name, way.FreezeEstablished, heal},
	})
}

func (m *master) keyPath(id string) string {
	return filepath.Join(m.dir, "pki", string(pki.Accepted), id)
}

// ghostTasks accept a key, and then delete it on a master that may have it by then.
func (w *workload) ghostTasks(id string) []task {
	from, on := pick(w.random, w.fleet.masters), pick(w.random, w.fleet.masters)
	return []task{func(context.Context) {
		key, err := os.ReadFile(filepath.Join(w.fleet.dir, "minion-key", "minion.pub"))
		w.mu.Lock()
		defer w.mu.Unlock()
		if err == nil && atomicfile.Write(from.keyPath(id), key, 0o600) == nil {
			w.ghosts[id] = true
		}
	}, func(context.Context) {
		w.mu.Lock()
		defer w.mu.Unlock()
		// Only a key that the master has noted can be told from one that never came.
		ledger, _ := os.ReadFile(filepath.Join(on.dir, "pki", ".brine-cluster.json"))
		if strings.Contains(string(ledger), `"`+id+`":{"folder"`) && os.Remove(on.keyPath(id)) == nil {
			w.ghosts[id] = false
		}
	}}
}

// sighting is a message or a reaction on the master where it happened.
type sighting struct {
	master string
	message
}

// auditCluster checks that all masters have the same history and keys, and that no reaction ran twice.
func (found *findings) auditCluster(ctx context.Context, f *fleet, work *workload) error {
	holders := map[sighting][]string{}
	for _, m := range f.masters {
		if err := m.sightings(ctx, func(s sighting) {
			if slices.Contains(holders[s], m.name) {
				found.twice = append(found.twice, fmt.Sprintf("%s has %s from %s again", m.name, s.tag, s.master))
			} else {
				holders[s] = append(holders[s], m.name)
			}
		}); err != nil {
			return err
		}
		for id, accepted := range work.ghosts {
			if _, err := os.Stat(m.keyPath(id)); accepted != (err == nil) {
				found.lost = append(found.lost, fmt.Sprintf("%s missed that the key of %s was %s", m.name, id, map[bool]string{true: "accepted", false: "deleted"}[accepted]))
			}
		}
	}
	reacted := map[string]bool{}
	for s, masters := range holders {
		if len(masters) < len(f.masters) {
			found.lost = append(found.lost, fmt.Sprintf("only %v have %s from %s", masters, s.tag, s.master))
		}
		if strings.HasPrefix(s.tag, reactedPrefix) {
			if reacted[s.tag] {
				found.twice = append(found.twice, "two masters ran the reaction "+s.tag)
			}
			reacted[s.tag] = true
		}
	}
	deleted := 0
	for _, accepted := range work.ghosts {
		if !accepted {
			deleted++
		}
	}
	found.cluster = fmt.Sprintf("cluster: %d events compared on every master; %d reactions to %d events; %d keys accepted, %d of them deleted again\n",
		len(holders), len(reacted), found.events, len(work.ghosts), deleted)
	if len(reacted) == 0 {
		found.lost = append(found.lost, "no reaction ran")
	}
	return nil
}

func (m *master) sightings(ctx context.Context, see func(sighting)) error {
	stored, err := m.openHistory(ctx)
	if err != nil {
		return err
	}
	for e, err := range stored.Events(ctx, time.Time{}, 0) {
		if err != nil {
			return errors.Join(err, stored.Close())
		}
		if strings.HasPrefix(e.Tag, eventPrefix) || strings.HasPrefix(e.Tag, reactedPrefix) || e.Data.Str("cmd") == "_return" {
			_, member, _ := event.Attribution(e.Event)
			if member == "" {
				member = m.name
			}
			see(sighting{member, message{e.Data.Str("id"), e.Tag}})
		}
	}
	return stored.Close()
}
