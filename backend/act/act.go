// Package act does what an operator asks of the fleet, through all the masters at
// once. Each action has two steps: a plan, which changes nothing and says whom it
// would reach, and carrying that plan out, which reaches nobody else.
package act

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
)

// patience is how long one master may take over one step.
const patience = 20 * time.Second

// Master is the way to act through one source.
type Master struct {
	Name   string
	Actor  source.Actor
	Unable error // why Actor is nil
}

// Masters are all the sources.
type Masters []Master

// Through returns the masters behind the sources.
func Through(sources []source.Source) (masters Masters) {
	for _, s := range sources {
		actor, err := s.Actor()
		masters = append(masters, Master{s.Names()[0], actor, err})
	}
	return masters
}

// Unable says why nothing can be done through any of them, if that is so.
func (ms Masters) Unable() error {
	if len(ms) == 0 {
		return errors.New("there is no source to act through")
	}
	var reasons []error
	for _, m := range ms {
		if m.Unable == nil {
			return nil
		}
		reasons = append(reasons, m.Unable)
	}
	return errors.Join(reasons...)
}

// Whom is some minions by id or, if Target is set, a glob or a compound target.
type Whom struct {
	Minions []string
	Target  string
}

// Leg is the part of a plan that goes through one master.
type Leg struct {
	Master  string
	Minions []string

	do func(context.Context) error
}

// Plan is whom an action would reach. Each list is sorted.
type Plan struct {
	Legs    []Leg
	Minions []string // of all the legs
	Unsure  []string // among them, those that will themselves decide whether the target names them
	Missing []string // asked for, but out of every leg
	Skipped []error  // why each master that has no leg could not be used
}

func (p *Plan) add(leg Leg) {
	if len(leg.Minions) > 0 {
		p.Legs, p.Minions = append(p.Legs, leg), union(p.Minions, leg.Minions)
	}
}

// Carry carries the plan out. It returns the masters that did all of their part, and why the others did not.
func (p Plan) Carry(ctx context.Context) (done []string, _ error) {
	problems := atOnce(ctx, len(p.Legs), func(ctx context.Context, i int) error { return p.Legs[i].do(ctx) })
	for i, leg := range p.Legs {
		if problems[i] == nil {
			done = append(done, leg.Master)
		} else {
			problems[i] = fmt.Errorf("%s: %w", leg.Master, problems[i])
		}
	}
	return done, errors.Join(problems...)
}

// atOnce keeps one slow master from delaying the others.
func atOnce(ctx context.Context, n int, do func(context.Context, int) error) []error {
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	problems := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			if problems[i] = do(ctx, i); problems[i] != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				problems[i] = fmt.Errorf("no answer in %s, so the outcome is unknown", patience)
			}
		})
	}
	group.Wait()
	return problems
}

func columnOf(snapshot *fleet.Snapshot, name string) int {
	return slices.IndexFunc(snapshot.Masters, func(m fleet.Master) bool { return m.Watched && m.Name == name })
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func without(ids, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, found := slices.BinarySearch(sorted, id)
		return found
	})
}
