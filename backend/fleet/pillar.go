package fleet

import (
	"slices"
	"time"

	"brine/backend/source"
	"brine/internal/value"
)

const (
	maxGenerations   = 16       // of one minion on one master
	fleetGenerations = 60_000   // shared by a large fleet, down to two each
	maxPillarBytes   = 16 << 20 // of all generations; past it the oldest lose their data but stay listed
)

// Generation is one pillar that a master compiled for a minion, different from the one before.
type Generation struct {
	Serial   uint64 // tells it from every other
	Column   int    // the master's index in Snapshot.Masters
	Env      string
	Time     time.Time
	Digest   string
	Revision string
	Errors   []string
	Masked   bool // it comes from a recording made without values

	packed *[]byte // nil once it is let go
}

// Data is the pillar itself, unless it was let go to bound memory.
func (g Generation) Data() (*value.Dict, bool) {
	if g.packed == nil {
		return nil, false
	}
	data, err := value.UnpackDict(*g.packed)
	return data, err == nil
}

func (g Generation) size() int {
	if g.packed == nil {
		return 0
	}
	return len(*g.packed)
}

// Latest is the newest generation from one master in one pillarenv.
func (m *Minion) Latest(column int, env string) (Generation, bool) {
	return latest(m.Generations, column, env)
}

// Before is the generation to compare the one at index i with: the last from the
// same master or, if this is its first, from any.
func (m *Minion) Before(i int) (Generation, bool) {
	g := m.Generations[i]
	if before, ok := latest(m.Generations[:i], g.Column, g.Env); ok {
		return before, true
	}
	for _, before := range slices.Backward(m.Generations[:i]) {
		if before.Env == g.Env && before.Masked == g.Masked {
			return before, true
		}
	}
	return Generation{}, false
}

func latest(generations []Generation, column int, env string) (Generation, bool) {
	for _, g := range slices.Backward(generations) {
		if g.Column == column && g.Env == env {
			return g, true
		}
	}
	return Generation{}, false
}

// pillarBudget knows which generations hold data, oldest first.
type pillarBudget struct {
	held    []heldPillar
	bytes   int
	serial  uint64
	minions int // in the fleet
}

type heldPillar struct {
	minion *minion
	serial uint64
	bytes  int
}

func (f *Fleet) applyPillar(from int, p source.Pillar) {
	m := f.change(p.Minion)
	if m == nil {
		return
	}
	if last, ok := latest(m.generations, from, p.Env); ok && last.Digest == p.Digest {
		return
	}
	g := f.pillars.generation(from, p)
	kept := min(maxGenerations, max(2, fleetGenerations/(len(f.minions)*len(f.sources))))
	var room [8]Generation // enough for a large fleet, and on the stack
	generations := append(append(room[:0], m.generations...), g)
	count := 0
	for i := len(generations) - 1; i >= 0; i-- {
		if generations[i].Column != from {
			continue
		}
		if count++; count > kept {
			generations = slices.Delete(generations, i, i+1)
		}
	}
	// One master's generations keep their order, even if its clock was set back.
	for i := len(generations) - 1; i > 0 && generations[i-1].Column != from && generations[i-1].Time.After(g.Time); i-- {
		generations[i-1], generations[i] = generations[i], generations[i-1]
	}
	m.generations = exact(generations)
	f.pillars.hold(m, g.Serial, g.size())
}

func (b *pillarBudget) generation(from int, p source.Pillar) Generation {
	b.serial++
	g := Generation{
		Column: from, Env: p.Env, Time: p.Compiled, Digest: p.Digest, Revision: p.Revision, Masked: p.Masked,
		Errors: value.Strings(p.Data.Get("_errors")), Serial: b.serial,
	}
	intern(&g.Env, &g.Revision)
	packed, _ := value.Pack(p.Data) // what cannot be packed is shown as not held
	g.packed = new(exact(packed))
	return g
}

func (b *pillarBudget) hold(m *minion, serial uint64, bytes int) {
	const overhead = 64
	b.held, b.bytes = append(b.held, heldPillar{m, serial, bytes + overhead}), b.bytes+bytes+overhead
	for b.bytes > Budget(maxPillarBytes, b.minions) && len(b.held) > 1 {
		oldest := b.held[0]
		b.held, b.bytes = b.held[1:], b.bytes-oldest.bytes
		owner := oldest.minion
		if i := slices.IndexFunc(owner.generations, func(g Generation) bool { return g.Serial == oldest.serial }); i >= 0 {
			owner.thaw()
			owner.generations = exact(owner.generations)
			owner.generations[i].packed = nil
		} else if i := slices.IndexFunc(owner.holdings, func(h *holding) bool { return h != nil && h.held.Serial == oldest.serial }); i >= 0 {
			emptied := *owner.holdings[i]
			emptied.held.packed, emptied.compiled.packed = nil, nil
			owner.thaw()
			owner.holdings = slices.Clone(owner.holdings)
			owner.holdings[i] = &emptied
		}
	}
}
