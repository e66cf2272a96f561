//go:build linux

package main

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"brine/internal/relay"
)

const (
	meanFaultGap = 500 * time.Millisecond
	// Well past the heartbeat's timeout, so that some faults are noticed and some are not.
	longestFault = 15 * time.Second
)

type fault struct {
	kind, target string
	begin        func()
	heal         func() error
}

// planFaults returns the whole run's faults, each healed by its end, and how many there are of each kind.
func planFaults(f *fleet) (steps []step, summary string) {
	random := rand.New(rand.NewPCG(f.seed, 1))
	counts, brokenUntil := map[string]int{}, map[string]time.Duration{}
	for at := time.Duration(0); at < f.length; at += between(random, 0, 2*meanFaultGap) {
		chosen, end := f.chooseFault(random), min(f.length, at+between(random, 0, longestFault))
		if at < brokenUntil[chosen.target] {
			continue
		}
		brokenUntil[chosen.target] = end
		counts[chosen.kind]++
		steps = append(steps, step{at, func() error {
			chosen.begin()
			return f.note(chosen, "begins")
		}}, step{end, func() error { return errors.Join(chosen.heal(), f.note(chosen, "ends")) }})
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
	}
	return steps, strings.Join(parts, ", ")
}

func (f *fleet) note(chosen fault, what string) error {
	log, err := os.OpenFile(filepath.Join(f.dir, "faults.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(log, "%s %s: %s %s\n", time.Now().Format(time.StampMilli), chosen.target, chosen.kind, what)
	return errors.Join(err, log.Close())
}

func (f *fleet) chooseFault(random *rand.Rand) fault {
	m := pick(random, f.minions)
	switch n := random.IntN(100); {
	case n < 6:
		return pick(random, f.daemonFaults(pick(random, f.masters).daemon))
	case n >= 88 && f.cluster:
		return f.databaseFault(random)
	case n < 40:
		return pick(random, f.daemonFaults(m.daemon))
	}
	return pick(random, pick(random, m.routes).faults())
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (f *fleet) daemonFaults(d *daemon) []fault {
	kill := fault{d.role + " kills", d.name, func() { d.signal(syscall.SIGKILL) }, func() error {
		if d.await(); f.sabotage == sabotageOutbox {
			_ = os.Remove(filepath.Join(d.dir, "cache", "brine.outbox")) // a master has none
		}
		return d.start()
	}}
	stop := fault{d.role + " stops", d.name, func() { d.signal(syscall.SIGTERM) }, d.start}
	freeze := fault{d.role + " freezes", d.name, func() { d.signal(syscall.SIGSTOP) }, func() error {
		d.signal(syscall.SIGCONT)
		return nil
	}}
	return []fault{kill, kill, kill, freeze, freeze, stop}
}

func (r *route) faults() []fault {
	heal := func() error {
		r.both((*relay.Relay).Thaw)
		return errors.Join(r.publish.Reopen(), r.requests.Reopen())
	}
	return []fault{
		{"cut links", r.name, func() { r.both((*relay.Relay).Cut) }, heal},
		{"refused links", r.name, func() { r.both((*relay.Relay).Refuse) }, heal},
		{"frozen links", r.name, r.freeze, heal},
		{"frozen publish channels", r.name, r.publish.FreezeEstablished, heal},
		{"frozen request channels", r.name, r.requests.FreezeEstablished, heal},
		// This one waits for a reply, so on an idle link it can strike after its time.
		{"lost replies", r.name, func() { r.requests.SwallowNextReply() }, heal},
	}
}
