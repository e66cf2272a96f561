package fleet

import (
	"slices"

	"brine/internal/event"
)

// PillarState sums up a minion's pillar.
type PillarState uint8

// The states, the most pressing first.
const (
	PillarFailing PillarState = iota // the newest failed to render
	PillarStale                      // the minion reports that its last refresh failed
	PillarBehind                     // it holds another pillar than it should
	PillarDiffers                    // masters that it uses last served it different pillars
	PillarChanged
	PillarSteady
	PillarUnknown
)

func (p PillarState) String() string {
	return [...]string{"error", "stale", "behind", "differs", "changed", "steady", "unknown"}[p]
}

// NeedsAttention is true where the minion may be running on the wrong pillar.
func (p PillarState) NeedsAttention() bool { return p <= PillarDiffers }

func pillarStateOf(m *Minion) PillarState {
	if m.Report != nil && m.Report.Pillar.Stale {
		return PillarStale
	}
	holding := m.Holding()
	if len(m.Generations) == 0 && holding.Behind() {
		return PillarBehind
	} else if len(m.Generations) == 0 {
		return PillarUnknown
	}
	newest := m.Generations[len(m.Generations)-1]
	if len(newest.Errors) > 0 {
		return PillarFailing
	}
	if holding.Behind() {
		return PillarBehind
	}
	for column, cell := range m.Cells {
		// A master that the minion does not use has only an old copy, which is no disagreement.
		inUse := cell.Holds() || cell.State == StateUnknown && (cell.Link == nil || cell.Link.State == event.LinkUp)
		if other, ok := m.Latest(column, newest.Env); ok && inUse && other.Digest != newest.Digest && other.Masked == newest.Masked {
			return PillarDiffers
		}
	}
	if slices.ContainsFunc(m.Generations, func(g Generation) bool { return g.Env == newest.Env && g.Digest != newest.Digest }) {
		return PillarChanged
	}
	return PillarSteady
}
