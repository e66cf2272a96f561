package views

import (
	"fmt"
	"slices"
	"strings"

	"brine/backend/fleet"
)

func pillarLabel(p fleet.PillarState) line {
	return ink([...]style{bad, bad, warn, warn, accent, dim, dim}[p], [...]string{"✕ ", "✕ ", "! ", "≠ ", "", "", "? "}[p]+p.String())
}

func (s screen) pillarPage() page {
	minions := s.minions(func(m *fleet.Minion) []string { return []string{pillarLabel(m.Pillar).String()} })
	minions = byRank(minions, func(m *fleet.Minion) int { return int(m.Pillar) })
	if s.PillarMode.Troubled {
		return s.troublePage(minions)
	}
	const statusWidth, ageWidth = 10, 10
	id := s.idWidth(max(12, s.Width/6)) + 1
	p := page{
		name: "Pillar", total: len(s.Minions), rows: len(minions), maxShare: 40,
		empty: s.nothing("No minions yet, so there is no pillar to show."),
		key:   func(row int) string { return minions[row].ID },
		draw: func(width, _ int) (line, func(int) line) {
			heading := join(ink(dim, "MINION").fit(id), ink(dim, "STATUS").fit(statusWidth-1))
			dated := width >= id+statusWidth+ageWidth
			if dated {
				heading = join(heading, ink(dim, "  NEWEST"))
			}
			return heading, func(row int) line {
				m := minions[row]
				text := join(fitEnds(plain, m.ID, id-1), blank(1), pillarLabel(m.Pillar).fit(statusWidth-1))
				if n := len(m.Generations); dated && n > 0 {
					text = join(text, ink(dim, "  "+age(s.Now.Sub(m.Generations[n-1].Time))+" ago"))
				}
				return text
			}
		},
		detail: func(row, width int, frame *Frame) detail {
			frame.Minion = minions[row]
			return s.pillarDetail(minions[row], width)
		},
	}
	if s.Width >= 120 {
		p.listWidth = id + statusWidth + ageWidth + 4
	} else if s.Width >= 72 {
		p.listWidth = id + statusWidth + 3
	}
	return p
}

// ChosenGeneration is the index of the generation with this serial, or else of the newest.
func ChosenGeneration(m *fleet.Minion, serial uint64) int {
	if i := slices.IndexFunc(m.Generations, func(g fleet.Generation) bool { return g.Serial == serial }); i >= 0 {
		return i
	}
	return len(m.Generations) - 1
}

func (s screen) pillarDetail(m *fleet.Minion, width int) detail {
	d := detail{title: ink(strong, m.ID), status: ink(dim, "values masked"), rows: s.held(m)}
	if s.Reveal {
		d.status = ink(bad, "values revealed")
	}
	if s.PillarMode.Holding || s.PillarMode.Troubled && m.Pillar == fleet.PillarBehind {
		d.rows = append(d.rows, s.heldAgainstShould(m, width)...)
		return d
	}
	if len(m.Generations) == 0 {
		d.rows = append(d.rows, s.noPillar()...)
		return d
	}
	chosen := ChosenGeneration(m, s.Generation)
	switch {
	case s.PillarMode.Against != "":
		d.rows = append(d.rows, s.betweenMinions(m, width)...)
	case s.AcrossMasters || s.PillarMode.Troubled && m.Pillar == fleet.PillarDiffers:
		d.rows = append(d.rows, s.acrossMasters(m, m.Generations[chosen], width)...)
	default:
		d.rows = append(d.rows, s.overTime(m, chosen, width)...)
	}
	return d
}

func (s screen) overTime(m *fleet.Minion, chosen, width int) []line {
	rows := []line{nil}
	before, found := m.Before(chosen)
	shown := max(3, s.Height/6)
	top := min(len(m.Generations)-1, max(chosen+shown/2, shown-1))
	for i := top; i >= max(0, top-shown+1); i-- {
		mark := ink(dim, "    ")
		if i == chosen {
			mark = ink(accent, "new ")
		} else if found && m.Generations[i].Serial == before.Serial {
			mark = ink(accent, "old ")
		}
		rows = append(rows, join(mark, s.generation(m.Generations[i])).clip(width))
	}
	if hidden := len(m.Generations) - shown; hidden > 0 {
		if at := slices.IndexFunc(m.Generations, func(g fleet.Generation) bool { return g.Serial == before.Serial }); found && at <= top-shown {
			rows = append(rows, join(ink(accent, "old "), s.generation(before)).clip(width))
		}
		rows = append(rows, ink(dim, fmt.Sprintf("    generation %d of %d", chosen+1, len(m.Generations))))
	}
	if !found {
		before = m.Generations[chosen]
	}
	after := m.Generations[chosen]
	if !s.Ordered(s.Masters[before.Column].Name, before.Time, s.Masters[after.Column].Name, after.Time) {
		rows = append(rows, ink(warn, "? Their masters' clocks cannot say which of the two is older."))
	}
	return append(append(rows, nil), s.diff(before, after, width)...)
}

// held says what the minion has in memory, which a brine minion reports and a stock one must be asked.
func (s screen) held(m *fleet.Minion) []line {
	if h := m.Holding(); m.Report == nil && h.Asked {
		return []line{join(ink(dim, "Held "), ink(plain, shortDigest(h.Held.Digest)), ink(dim, " when asked at "+s.clock(h.Held.Time)))}
	} else if m.Report == nil {
		return []line{ink(dim, "? The minion does not report what it holds.")}
	}
	status := m.Report.Pillar
	rows := []line{ink(dim, "The minion holds no pillar yet.")}
	if status.Digest != "" {
		rows[0] = join(ink(dim, "Holds "), ink(plain, shortDigest(status.Digest)), ink(dim, " from "),
			ink(masterStyle(m.Column(status.Master)), s.MasterName(m, status.Master)), ink(dim, ", reported "+age(s.Now.Sub(m.Heard))+" ago"))
	}
	if status.Stale {
		rows = append(rows, ink(bad, "Stale: "+shorten(status.Error, 2000)))
	}
	return rows
}

func (s screen) noPillar() []line {
	rows := []line{nil, ink(dim, "No master is known to have served it pillar.")}
	for column, master := range s.Masters {
		if name := ink(masterStyle(column), master.Name); master.Notice != "" {
			rows = append(rows, join(name, ink(warn, ": "+master.Notice)))
		} else if master.Watched && !master.HasPillar {
			rows = append(rows, join(name, ink(dim, " gives only events. Pillar needs a master's config folder.")))
		}
	}
	return rows
}

func shortDigest(digest string) string { return digest[:min(len(digest), 7)] }

func (s screen) generation(g fleet.Generation) line {
	text := join(ink(plain, s.clock(g.Time)+" "), ink(masterStyle(g.Column), s.Masters[g.Column].Name), ink(plain, " "+shortDigest(g.Digest)))
	if len(g.Errors) > 0 {
		text = join(text, ink(bad, " ✕"))
	}
	if g.Env != "" {
		text = join(text, ink(dim, " env "+g.Env))
	}
	if g.Revision != "" {
		text = join(text, ink(dim, " rev "+shortRevision(g.Revision)))
	}
	return text
}

// shortRevision cuts the hashes in a revision as git does.
func shortRevision(revision string) string {
	const longHash, shortHash = 16, 8
	notHex := func(r rune) bool { return !strings.ContainsRune("0123456789abcdef", r) }
	for _, word := range strings.FieldsFunc(revision, notHex) {
		if len(word) >= longHash {
			revision = strings.Replace(revision, word, word[:shortHash], 1)
		}
	}
	return revision
}

func (s screen) acrossMasters(m *fleet.Minion, chosen fleet.Generation, width int) (rows []line) {
	var first *fleet.Generation
	for column := range s.Masters {
		g, ok := m.Latest(column, chosen.Env)
		if ok && first == nil {
			first = &g
		} else if ok {
			rows = append(rows, s.compared(s.generation(*first), s.generation(g), *first, g, width)...)
		}
	}
	if rows == nil {
		return []line{nil, ink(dim, "Only "+s.Masters[chosen.Column].Name+" has served it pillar, so there is no other master to compare with.")}
	}
	return rows
}
