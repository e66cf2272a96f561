package packages

import (
	"context"
	"fmt"
	"slices"

	"brine/internal/value"
)

// Holds lists the packages that are kept at their version.
func (m *Manager) Holds(ctx context.Context) ([]string, error) {
	inventory, err := m.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	return m.provider.holds(ctx, inventory)
}

// Hold is the outcome of holding or releasing one package.
type Hold struct {
	Name, Comment string
	// Change is nil if nothing changed.
	Change          *Change
	Failed, Planned bool
}

// Dict is the outcome as pkg.hold returns it.
func (h Hold) Dict() *value.Dict {
	changes, result := value.NewDict(), value.Value(value.Bool(!h.Failed))
	if h.Change != nil {
		changes = h.Change.Dict()
	}
	if h.Planned {
		result = nil
	}
	return value.NewDict().SetStr("name", h.Name).Set("changes", changes).Set("result", result).SetStr("comment", h.Comment)
}

type holdWords struct{ already, planned, done, failed string }

func (m *Manager) holdWords(hold bool) holdWords {
	switch {
	case hold:
		return holdWords{"is already set to be held", "is set to be held", "is now being held", "was unable to be held"}
	case m.IsApt():
		return holdWords{"is already set not to be held", "is set not to be held", "is no longer being held", "was unable to be unheld"}
	}
	return holdWords{"is not being held", "is set to be unheld", "is no longer held", "was unable to be unheld"}
}

// SetHolds holds or releases packages. With dryRun it only says what that would change.
func (m *Manager) SetHolds(ctx context.Context, names []string, hold, dryRun bool) ([]Hold, error) {
	holds, err := m.Holds(ctx)
	if err != nil {
		return nil, err
	}
	words := m.holdWords(hold)
	outcomes := make([]Hold, len(names))
	for i, name := range names {
		outcome, said := Hold{Name: name}, words.already
		switch {
		case slices.Contains(holds, m.Normalize(name)) == hold:
		case dryRun:
			outcome.Planned, said = true, words.planned
		default:
			if outcome.Change, err = m.setHold(ctx, name, hold); err != nil {
				return nil, err
			}
			if said = words.done; outcome.Change == nil {
				outcome.Failed, said = true, words.failed
			}
		}
		outcome.Comment = fmt.Sprintf("Package %s %s.", name, said)
		outcomes[i] = outcome
	}
	return outcomes, nil
}

// setHold returns nil if the hold did not take: both package managers pass over names that they do not know.
func (m *Manager) setHold(ctx context.Context, name string, hold bool) (*Change, error) {
	change, err := m.provider.setHold(ctx, name, hold)
	if err != nil {
		return nil, err
	}
	inventory, err := m.inventoryAfterChange(ctx)
	if err != nil {
		return nil, err
	}
	holds, err := m.provider.holds(ctx, inventory)
	if err != nil || slices.Contains(holds, m.Normalize(name)) != hold {
		return nil, err
	}
	return &change, nil
}
