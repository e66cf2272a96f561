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

// grains are by name.
type grains []*Grain

// grainPool lets minions share the grains that they have in common, which is most.
type grainPool map[Grain]*Grain

func (p grainPool) share(grain Grain) *Grain {
	const remembered = 20_000
	if p[grain] == nil {
		if len(p) == remembered {
			clear(p)
		}
		kept := Grain{unique.Make(grain.Name).Value(), grain.Text}
		p[kept] = &kept
	}
	return p[grain]
}

func (f *Fleet) applyGrains(told source.Grains) {
	m := f.change(told.Minion)
	if m == nil {
		return
	}
	m.grains = make(grains, 0, min(told.Data.Len(), maxGrains))
	for key, item := range told.Data.All() {
		if len(m.grains) < maxGrains {
			m.grains = append(m.grains, f.grains.share(Grain{cut(value.Text(key)), cut(grainText(item))}))
		}
	}
	slices.SortFunc(m.grains, func(a, b *Grain) int { return strings.Compare(a.Name, b.Name) })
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
		all[i] = *grain
	}
	return all
}

// GrainReader returns a way to read one top-level grain of many minions.
// It looks first where the last minion had it, which is nearly always right.
func GrainReader(name string) func(*Minion) (text string, known bool) {
	at := 0
	return func(m *Minion) (string, bool) {
		all := m.record.grains
		if at >= len(all) || all[at].Name != name {
			var found bool
			if at, found = slices.BinarySearchFunc(all, name, func(g *Grain, name string) int { return strings.Compare(g.Name, name) }); !found {
				return "", false
			}
		}
		return all[at].Text, true
	}
}
