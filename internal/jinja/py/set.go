package py

import (
	"math/bits"
	"slices"

	"brine/internal/value"
)

// Set is Python's set. Salt's unique, union and their kin return one for text,
// tuples and generators. Python's order is fixed for integers, and this follows
// it. For text it changes from run to run; this keeps the order of arrival.
type Set struct{ members *value.Dict }

func (*Set) TypeName() string { return "set" }

// NewSet returns the set of the items of each iterable.
func (m *Machine) NewSet(iterables ...Value) *Set {
	s := &Set{value.NewDict()}
	for _, iterable := range iterables {
		for item := range m.Each(iterable) {
			m.Store(s.members, item, nil)
		}
	}
	return s
}

func (s *Set) ordered() []Value {
	items := s.members.Keys()
	if slices.ContainsFunc(items, func(item Value) bool { n, ok := item.(value.Int); return !ok || n < 0 }) {
		return items
	}
	table := make(slots, 8)
	for i, item := range items {
		if table.place(item); (i+1)*5 >= (len(table)-1)*3 {
			old := table.items()
			table = make(slots, 1<<bits.Len(uint(4*len(old))))
			for _, kept := range old {
				table.place(kept)
			}
		}
	}
	return table.items()
}

// slots is the hash table of a Python set of natural numbers.
type slots []Value

func (t slots) items() []Value {
	return slices.DeleteFunc(t, func(item Value) bool { return item == nil })
}

func (t slots) place(item Value) {
	const linearProbes = 9
	perturb, mask := uint(item.(value.Int)), uint(len(t)-1)
	for i := perturb & mask; ; i = (i*5 + 1 + perturb) & mask {
		last := i
		if i+linearProbes <= mask {
			last += linearProbes
		}
		if free := slices.Index(t[i:last+1], nil); free >= 0 {
			t[i+uint(free)] = item
			return
		}
		perturb >>= 5
	}
}

func (s *Set) where(other *Set, shared bool) *Set {
	kept := value.NewDict()
	for key := range s.members.All() {
		if _, found := other.members.LookupKey(key); found == shared {
			kept.SetKey(key, nil)
		}
	}
	return &Set{kept}
}

// Difference is s - other.
func (s *Set) Difference(other *Set) *Set { return s.where(other, false) }

// Intersection is s & other.
func (s *Set) Intersection(other *Set) *Set { return s.where(other, true) }

// SymmetricDifference is s ^ other.
func (s *Set) SymmetricDifference(other *Set) *Set {
	return &Set{s.Difference(other).members.Update(other.Difference(s).members)}
}

func isView(v Value) bool {
	view, ok := v.(View)
	return ok && view.Part != "values"
}

func isSetLike(v Value) bool {
	_, ok := v.(*Set)
	return ok || isView(v)
}

func (m *Machine) subset(a, b Value) bool {
	m.Enter()
	defer m.Leave()
	for item := range m.Each(a) {
		if !m.Contains(b, item) {
			return false
		}
	}
	return true
}

func (m *Machine) orderSets(a, b Value) int {
	switch within, around := m.subset(a, b), m.subset(b, a); {
	case within && around:
		return 0
	case within:
		return -1
	case around:
		return 1
	}
	return unordered
}

func setMethods() Table {
	t := Table{}
	self := func(c Call) *Set { return c.Self.(*Set) }
	t.Def("copy union", "*", func(c Call) Value { return c.NewSet(append([]Value{c.Self}, c.Rest...)...) })
	t.Def("difference", "*", func(c Call) Value { return c.NewSet(c.Self).Difference(c.NewSet(c.Rest...)) })
	t.Def("intersection", "other", func(c Call) Value { return self(c).Intersection(c.NewSet(c.Args[0])) })
	t.Def("symmetric_difference", "other", func(c Call) Value {
		return c.NewSet(c.Self).SymmetricDifference(c.NewSet(c.Args[0]))
	})
	t.Def("issubset", "other", func(c Call) Value { return value.Bool(c.subset(c.Self, c.NewSet(c.Args[0]))) })
	t.Def("issuperset", "other", func(c Call) Value { return value.Bool(c.subset(c.Args[0], c.Self)) })
	t.Def("isdisjoint", "other", func(c Call) Value {
		return value.Bool(!c.Truth(self(c).Intersection(c.NewSet(c.Args[0]))))
	})
	t.Def("add", "item", func(c Call) Value { c.Store(self(c).members, c.Args[0], nil); return nil })
	t.Def("update", "*", func(c Call) Value { self(c).members.Update(c.NewSet(c.Rest...).members); return nil })
	t.Def("discard remove", "item", func(c Call) Value {
		if !self(c).members.DeleteKey(c.Key(c.Args[0])) && c.Name == "remove" {
			Raise("KeyError: %s", c.Repr(c.Args[0]))
		}
		return nil
	})
	return t
}
