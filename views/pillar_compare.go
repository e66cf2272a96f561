package views

import (
	"cmp"
	"slices"

	"brine/backend/fleet"
)

// compared draws two pillars that are not one minion's generations, each under its name.
func (s screen) compared(from, to line, older, newer fleet.Generation, width int) []line {
	return slices.Concat([]line{nil, join(ink(bad, "- "), from).clip(width), join(ink(good, "+ "), to).clip(width), nil}, s.diff(older, newer, width))
}

// betweenMinions takes both pillars from one master where it can, so that only the minions differ.
func (s screen) betweenMinions(m *fleet.Minion, width int) []line {
	other := s.Minion(s.PillarMode.Against)
	switch {
	case other == m:
		return []line{nil, ink(warn, "Move to another minion to compare it with this one.")}
	case other == nil || len(other.Generations) == 0:
		return []line{nil, ink(dim, "? No pillar of "+s.PillarMode.Against+" is known, so there is nothing to compare with.")}
	}
	mine := m.Generations[len(m.Generations)-1]
	theirs, found := other.Latest(mine.Column, mine.Env)
	if !found {
		theirs = other.Generations[len(other.Generations)-1]
	}
	return s.compared(join(ink(strong, other.ID+" "), s.generation(theirs)), join(ink(strong, m.ID+" "), s.generation(mine)), theirs, mine, width)
}

// heldAgainstShould shows what a refresh would change in the minion's memory.
func (s screen) heldAgainstShould(m *fleet.Minion, width int) []line {
	h := m.Holding()
	_, kept := h.Held.Data()
	switch {
	case h.Held.Digest == "":
		return []line{nil, ink(dim, "Only the minion knows."+s.howToAsk())}
	case h.Should.Digest == "":
		return []line{nil, ink(dim, "? What it should hold is not known: no source shows what its master compiled.")}
	case !h.Behind():
		return []line{nil, ink(good, "● It holds what its master last compiled."), s.generation(h.Should)}
	case !kept:
		return []line{nil, join(ink(warn, "It should hold "), s.generation(h.Should)), ink(dim, "? What it holds is known only by its digest."+s.howToAsk())}
	}
	return s.compared(ink(plain, "holds  "+shortDigest(h.Held.Digest)), join(ink(plain, "should "), s.generation(h.Should)), h.Held, h.Should, width)
}

func (s screen) howToAsk() string {
	if s.ReadOnly || s.replaying() {
		return ""
	}
	return " Press A to ask."
}

// troublePage lists who is stale or failing to render, across the fleet.
func (s screen) troublePage(minions []*fleet.Minion) page {
	const statusWidth, revisionWidth = 11, 16
	minions = slices.DeleteFunc(minions, func(m *fleet.Minion) bool { return !m.Pillar.NeedsAttention() })
	total, unasked := 0, 0
	for i := range s.Minions {
		if m := &s.Minions[i]; m.Pillar.NeedsAttention() {
			total++
		} else if !m.TellsHolding() {
			unasked++
		}
	}
	var caveat line
	if unasked > 0 {
		caveat = ink(dim, "? Held pillar is unknown for "+count(unasked, "minion")+"."+s.howToAsk())
	}
	return page{
		name: "Stale or failing", total: total, rows: len(minions), maxShare: 50,
		empty:  append(s.nothing("No minion is known to be stale or failing to render."), caveat),
		legend: func([]line) line { return caveat },
		key:    func(row int) string { return minions[row].ID },
		draw: func(width, _ int) (line, func(int) line) {
			id := s.idWidth(width/4) + 2
			heading := join(ink(dim, "MINION").fit(id), ink(dim, "STATUS").fit(statusWidth), ink(dim, "REVISION").fit(revisionWidth), ink(dim, "WHY"))
			return heading, func(row int) line {
				m := minions[row]
				revision, why := s.pillarTrouble(m)
				return join(fitEnds(plain, m.ID, id-2), blank(2), pillarLabel(m.Pillar).fit(statusWidth),
					ink(dim, cmp.Or(shortRevision(revision), "-")).fit(revisionWidth-1), blank(1), ink(plain, why))
			}
		},
		detail: func(row, width int, frame *Frame) detail {
			frame.Minion = minions[row]
			return s.pillarDetail(minions[row], width)
		},
	}
}

// pillarTrouble gives the revision that fails or that the minion is stuck on, and why.
func (s screen) pillarTrouble(m *fleet.Minion) (revision, why string) {
	switch m.Pillar {
	case fleet.PillarStale:
		return m.Report.Pillar.Revision, shorten(m.Report.Pillar.Error, 400)
	case fleet.PillarBehind:
		h := m.Holding()
		return h.Held.Revision, "holds " + shortDigest(h.Held.Digest) + ", should hold " + shortDigest(h.Should.Digest)
	case fleet.PillarFailing:
		newest := m.Generations[len(m.Generations)-1]
		return newest.Revision, s.renderError(newest, newest.Errors[0])
	}
	return m.Generations[len(m.Generations)-1].Revision, "its masters serve it different pillars"
}
