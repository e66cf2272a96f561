package value

import "slices"

// index finds the entries of a large map. Removing one moves those after it;
// that is counted rather than written into each position.
type index struct {
	positions map[Value]int // by hashKey, as if nothing had been removed
	removed   []int         // sorted
}

func newIndex(entries []entry) *index {
	x := &index{positions: make(map[Value]int, len(entries))}
	for i, e := range entries {
		x.positions[hashKey(e.key)] = i
	}
	return x
}

func (x *index) find(hashed Value) int {
	position, ok := x.positions[hashed]
	if !ok {
		return -1
	}
	before, _ := slices.BinarySearch(x.removed, position)
	return position - before
}

func (x *index) remove(hashed Value) {
	position := x.positions[hashed]
	at, _ := slices.BinarySearch(x.removed, position)
	x.removed = slices.Insert(x.removed, at, position)
	delete(x.positions, hashed)
}
