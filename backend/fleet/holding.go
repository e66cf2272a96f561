package fleet

import (
	"slices"
	"strings"
	"time"

	"brine/backend/source"
	"brine/internal/value"
)

// HoldingCheck is the compound job that asks a minion what pillar it holds, and has its master compile what it should.
func HoldingCheck() []string { return []string{"pillar.raw", "pillar.items"} }

// holding is a minion's answer to pillar.raw. Its generations have no data once the budget lets that go.
type holding struct{ held, compiled Generation }

// noteHolding takes in an event from a minion that tells what pillar it holds, or makes that out of date.
func (f *Fleet) noteHolding(m *minion, from int, at time.Time, e source.Event) {
	fun := e.Data.Str("fun")
	if e.IsStart() || strings.HasPrefix(fun, "saltutil.refresh_pillar") || strings.HasPrefix(fun, "saltutil.sync_") {
		m.holdings = nil
		return
	}
	var held, compiled *value.Dict
	if fun == "pillar.raw" && len(e.Data.Items("fun_args")) == 0 {
		held = e.Data.Dict("return")
	} else if fun == "" && slices.Equal(value.Strings(e.Data.Get("fun")), HoldingCheck()) {
		held, compiled = e.Data.Dict("return").Dict("pillar.raw"), e.Data.Dict("return").Dict("pillar.items")
	}
	if _, _, returned := e.Return(); !returned || held == nil || hidesValues(held) {
		return
	}
	h := &holding{held: f.answered(from, at, held)}
	if compiled != nil && !hidesValues(compiled) {
		h.compiled = f.answered(from, at, compiled)
	}
	m.holdings = grown(slices.Clone(m.holdings), from)
	m.holdings[from] = h
	f.pillars.hold(m, h.held.Serial, h.held.size()+h.compiled.size())
}

func (f *Fleet) answered(from int, at time.Time, data *value.Dict) Generation {
	return f.pillars.generation(from, source.Pillar{Compiled: at, Digest: value.Digest(data), Data: data})
}

// hidesValues is true of what Salt 3008 or a recording has masked, and of what a master trimmed.
func hidesValues(data *value.Dict) bool {
	text := value.JSON(data)
	return strings.Contains(text, `"`+source.Mask+`"`) || strings.Contains(text, `"VALUE_TRIMMED"`)
}

// Holding is the pillar that the minion has in memory and the one that it should have.
// Either has no Digest where it is not known, and no data where only its digest is.
type Holding struct {
	Held, Should Generation
	Asked        bool // Held is its answer to pillar.raw, and not from a link report
}

// Behind reports whether both are known, and differ.
func (h Holding) Behind() bool {
	return h.Held.Digest != "" && h.Should.Digest != "" && h.Held.Digest != h.Should.Digest
}

// Holding goes by a brine minion's link report, or else by the minion's answers to pillar.raw: one that is behind, if any is.
func (m *Minion) Holding() Holding {
	h := m.holdingBy(nil)
	for _, asked := range m.record.holdings {
		if asked != nil && (!h.Asked || !h.Behind()) {
			h = m.holdingBy(asked)
		}
	}
	return h
}

func (m *Minion) holdingBy(asked *holding) (h Holding) {
	if m.Report != nil && m.Report.Pillar.Digest != "" {
		status := m.Report.Pillar
		h.Held = Generation{Column: m.Column(status.Master), Time: status.Time.Add(m.Skew), Digest: status.Digest, Revision: status.Revision}
		if i := slices.IndexFunc(m.Generations, func(g Generation) bool { return g.Digest == status.Digest }); i >= 0 {
			h.Held.Env, h.Held.packed = m.Generations[i].Env, m.Generations[i].packed
		}
		if asked != nil && asked.held.Digest != status.Digest {
			asked = nil
		}
	}
	if asked != nil {
		h.Held, h.Should, h.Asked = asked.held, asked.compiled, true
	}
	if served, found := m.Latest(h.Held.Column, h.Held.Env); found && !served.Masked && h.Held.Digest != "" {
		h.Should = served
	}
	return h
}

// TellsHolding reports whether the minion has said what pillar it holds.
func (m *Minion) TellsHolding() bool {
	return m.record.holdings != nil || m.Report != nil && m.Report.Pillar.Digest != ""
}
