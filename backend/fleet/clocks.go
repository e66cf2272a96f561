package fleet

import "time"

// Skewed reports whether the master's clock is surely off from ours by enough to mislead.
func (m *Master) Skewed() bool { return m.Skew.Ahead.Abs() > m.Skew.Within+time.Second }

// Ordered reports whether two times, each from the named master, show which came first.
// Across masters they do only when further apart than the two clocks can have been measured wrong.
func (s *Snapshot) Ordered(master string, at time.Time, other string, otherAt time.Time) bool {
	var doubt time.Duration
	for i := range s.Masters {
		if m := &s.Masters[i]; m.Name == master || m.Name == other {
			doubt += m.Skew.Within
		}
	}
	return master == other || at.Sub(otherAt).Abs() >= doubt
}
