package fleet

import (
	"slices"

	"brine/backend/source"
)

// heldInCluster reports whether a job from a column reaches a minion through any member of its cluster.
func (s *Snapshot) heldInCluster(m *Minion, column int) bool {
	for i, cell := range m.Cells {
		if s.Masters[column].Member != "" && s.Masters[i].Member != "" && cell.Holds() {
			return true
		}
	}
	return false
}

// attribute gives a source's stored events to the members where they happened. It
// leaves out those of a member that is a source itself, or is seen through another.
func (s *Snapshot) attribute(stored []source.Observation) (kept []source.Observation) {
	for _, o := range stored {
		o, member := o.Attributed()
		if i := slices.IndexFunc(s.Masters, func(m Master) bool { return m.Member == member }); member != "" && i < 0 {
			o.Source = member
		} else if member != "" {
			if s.Masters[i].Through != o.Source && s.Masters[i].Name != o.Source {
				continue
			}
			o.Source = s.Masters[i].Name
		}
		kept = append(kept, o)
	}
	return kept
}

// withMembers adds, to the names of sources, those of the members that are seen through them.
func (s *Snapshot) withMembers(names []string) []string {
	for i := range s.Masters {
		if m := &s.Masters[i]; m.Through != "" && slices.Contains(names, m.Through) {
			names = append(names, m.Name)
		}
	}
	return names
}
