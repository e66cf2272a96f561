package source

import (
	"context"
	"slices"

	"brine/internal/pki"
	"brine/internal/target"
	"brine/internal/value"
)

// AcceptedGrains gives the last grains of each accepted minion, and nil for one that has sent none.
// The source must have Settings.
func (s Source) AcceptedGrains(ctx context.Context) (map[string]*value.Dict, error) {
	accepted, err := pki.List(s.master.keys, pki.Accepted)
	if err != nil {
		return nil, err
	}
	grains := make(map[string]*value.Dict, len(accepted))
	for _, id := range accepted {
		grains[id] = nil
	}
	return grains, s.master.eachMinion(ctx, accepted, false, func(minion target.Minion) {
		if _, found := slices.BinarySearch(accepted, minion.ID); found {
			grains[minion.ID] = minion.Grains
		}
	})
}

// IsMinion reports whether the source is a minion's config folder on this machine.
func (s Source) IsMinion() bool { return s.master != nil && s.master.minion != "" }
