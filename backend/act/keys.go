package act

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/target"
)

// KeyOrder is a change to some minions' keys.
type KeyOrder struct {
	Whom
	Action source.KeyAction
	Only   string // one master; empty for all
}

// KeyPlan is a plan with the keys that it would change.
type KeyPlan struct {
	Plan
	Keys []PlannedKey // by minion
}

// PlannedKey is one minion's key on one master.
type PlannedKey struct {
	Minion, Master string
	fleet.Key
	Contested bool // another master holds a different key for this id
}

// PlanKeys works from the snapshot alone, so that what is changed is what was on the screen.
func (ms Masters) PlanKeys(snapshot *fleet.Snapshot, order KeyOrder) (p KeyPlan, _ error) {
	ids := union(order.Minions, nil)
	if order.Target != "" {
		if !IsGlob(order.Target) {
			return p, errors.New("keys are chosen by id or by a glob: a minion that is not accepted has no grains to match")
		}
		for i := range snapshot.Minions {
			if id := snapshot.Minions[i].ID; target.Glob(order.Target, id) {
				ids = append(ids, id)
			}
		}
	}
	for _, m := range ms {
		switch column := columnOf(snapshot, m.Name); {
		case order.Only != "" && order.Only != m.Name:
		case m.Unable != nil:
			p.Skipped = append(p.Skipped, m.Unable)
		case column < 0 || !snapshot.Masters[column].KeysKnown():
			p.Skipped = append(p.Skipped, fmt.Errorf("%s: its keys are not known", m.Name))
		default:
			p.addKeys(snapshot, m, column, order.Action, ids)
		}
	}
	slices.SortStableFunc(p.Keys, func(a, b PlannedKey) int { return cmp.Compare(a.Minion, b.Minion) })
	p.Missing = without(order.Minions, p.Minions)
	return p, nil
}

func (p *KeyPlan) addKeys(snapshot *fleet.Snapshot, through Master, column int, action source.KeyAction, ids []string) {
	var changed []string
	for _, id := range ids {
		if m := snapshot.Minion(id); m != nil && changes(action, snapshot.Key(m, column).State) {
			changed = append(changed, id)
			p.Keys = append(p.Keys, PlannedKey{id, through.Name, snapshot.Key(m, column), snapshot.Disputes(m)&fleet.OnFingerprint != 0})
		}
	}
	p.add(Leg{through.Name, changed, func(ctx context.Context) error { return through.Actor.ChangeKeys(ctx, action, changed) }})
}

func changes(action source.KeyAction, state source.KeyState) bool {
	switch action {
	case source.AcceptKey:
		return state == source.KeyPending || state == source.KeyRejected
	case source.RejectKey:
		return state == source.KeyPending || state == source.KeyAccepted
	}
	return state != ""
}

// Holds reports whether every key is still the one that was planned on.
func (p KeyPlan) Holds(snapshot *fleet.Snapshot) bool {
	return !slices.ContainsFunc(p.Keys, func(k PlannedKey) bool {
		m := snapshot.Minion(k.Minion)
		return m == nil || snapshot.Key(m, columnOf(snapshot, k.Master)) != k.Key
	})
}
