package fleet

import (
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"brine/backend/source"
	"brine/internal/value"
)

// Of one minion, and of one name or value, whose length must fit a byte. The rest is left out.
const maxGrains, maxGrainBytes = 300, 160

// Grain is one top-level grain, with its value as text.
type Grain struct{ Name, Text string }

func byName(a, b Grain) int { return strings.Compare(a.Name, b.Name) }

// grains are one minion's.
type grains struct {
	common []*Grain // those that another minion has too, by name
	own    string   // the names and texts of the others, each after a byte with its length
}

func (g grains) eachOwn() iter.Seq[Grain] {
	next := func(packed string) (text, rest string) {
		end := 1 + int(packed[0])
		return packed[1:end], packed[end:]
	}
	return func(yield func(Grain) bool) {
		for rest := g.own; rest != ""; {
			var grain Grain
			grain.Name, rest = next(rest)
			if grain.Text, rest = next(rest); !yield(grain) {
				return
			}
		}
	}
}

// grainPool lets minions share the grains that they have in common, which is most.
type grainPool struct {
	seed   maphash.Seed
	seenOn map[uint64]*minion // by a grain's hash, the first to have it
	common map[Grain]*Grain
	lists  map[uint64][]*Grain
}

func newGrainPool() grainPool {
	return grainPool{maphash.MakeSeed(), map[uint64]*minion{}, map[Grain]*Grain{}, map[uint64][]*Grain{}}
}

// remember starts afresh when the map is full.
func remember[K comparable, V any](known map[K]V, key K, item V) {
	const remembered = 14_000
	if len(known) == remembered {
		clear(known)
	}
	known[key] = item
}

// share is nil for a grain that no other minion is known to have.
func (p grainPool) share(m *minion, grain Grain) *Grain {
	if shared := p.common[grain]; shared != nil {
		return shared
	}
	hash := maphash.Comparable(p.seed, grain)
	if first := p.seenOn[hash]; first == nil || first == m {
		remember(p.seenOn, hash, m)
		return nil
	}
	shared := &Grain{grain.Name, grain.Text}
	intern(&shared.Name)
	remember(p.common, *shared, shared)
	return shared
}

func (p grainPool) pack(m *minion, all []Grain) grains {
	var own []byte
	var hash uint64
	common := make([]*Grain, 0, len(all))
	for _, grain := range all {
		if shared := p.share(m, grain); shared != nil {
			common, hash = append(common, shared), hash+maphash.Comparable(p.seed, shared)
			continue
		}
		own = append(append(own, byte(len(grain.Name))), grain.Name...)
		own = append(append(own, byte(len(grain.Text))), grain.Text...)
	}
	if !slices.Equal(p.lists[hash], common) {
		remember(p.lists, hash, exact(common))
	}
	return grains{p.lists[hash], string(own)}
}

func (f *Fleet) applyGrains(told source.Grains) {
	m := f.change(told.Minion)
	if m == nil {
		return
	}
	all := make([]Grain, 0, min(told.Data.Len(), maxGrains))
	for key, item := range told.Data.All() {
		if len(all) < maxGrains {
			all = append(all, Grain{cut(value.Text(key)), cut(grainText(item))})
		}
	}
	slices.SortFunc(all, byName)
	m.grains = f.grains.pack(m, all)
}

func grainText(v value.Value) string {
	if text, ok := value.AsString(v); ok {
		return text
	}
	return value.JSON(v)
}

func cut(text string) string {
	if len(text) <= maxGrainBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxGrainBytes], "") + "…"
}

// Grains are what a master last stored of the minion, by name.
func (m *Minion) Grains() []Grain {
	all := slices.Collect(m.record.grains.eachOwn())
	for _, grain := range m.record.grains.common {
		all = append(all, *grain)
	}
	slices.SortFunc(all, byName)
	return all
}

// GrainReader returns a way to read one top-level grain of many minions.
// It looks first where the last minion had it, which is nearly always right.
func GrainReader(name string) func(*Minion) (text string, known bool) {
	at := 0
	return func(m *Minion) (string, bool) {
		common := m.record.grains.common
		found := at < len(common) && common[at].Name == name
		if !found {
			at, found = slices.BinarySearchFunc(common, name, func(g *Grain, name string) int { return strings.Compare(g.Name, name) })
		}
		if found {
			return common[at].Text, true
		}
		for grain := range m.record.grains.eachOwn() {
			if grain.Name == name {
				return grain.Text, true
			}
		}
		return "", false
	}
}
