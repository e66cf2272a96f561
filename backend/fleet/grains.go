package fleet

import (
	"slices"
	"strings"
	"unique"

	"brine/backend/source"
	"brine/internal/value"
)

const maxGrains, maxGrainBytes = 300, 160 // of one minion, and of one value; the rest is left out

// Grain is one top-level grain, with its value as text.
type Grain struct{ Name, Text string }

// Most of a minion's grains are the same as its neighbours', so each is held once.
type grains []unique.Handle[Grain]

func (f *Fleet) applyGrains(told source.Grains) {
	m := f.change(told.Minion)
	if m == nil {
		return
	}
	m.grains = make(grains, 0, min(told.Data.Len(), maxGrains))
	for key, item := range told.Data.All() {
		if len(m.grains) < maxGrains {
			m.grains = append(m.grains, unique.Make(Grain{cut(value.Text(key)), cut(grainText(item))}))
		}
	}
	slices.SortFunc(m.grains, func(a, b unique.Handle[Grain]) int { return strings.Compare(a.Value().Name, b.Value().Name) })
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
	all := make([]Grain, len(m.record.grains))
	for i, grain := range m.record.grains {
		all[i] = grain.Value()
	}
	return all
}

// Grain is the value of one top-level grain.
func (m *Minion) Grain(name string) (text string, known bool) {
	i, found := slices.BinarySearchFunc(m.record.grains, name, func(g unique.Handle[Grain], name string) int {
		return strings.Compare(g.Value().Name, name)
	})
	if !found {
		return "", false
	}
	return m.record.grains[i].Value().Text, true
}
