package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"brine/backend/fleet"
	"brine/internal/event"
)

// group is the minions that share a cause, or a grain's value.
type group struct {
	name    string
	minions []*fleet.Minion // the most pressing first
	open    bool
}

// key cannot be a minion's id, which holds no slash.
func (g *group) key() string { return "group/" + g.name }

func (g *group) troubles() int { return min(1, causeOf(g.minions[0]).count) }

// linkRow is a row of Connections: a minion or, without one, a group's heading.
type linkRow struct {
	minion *fleet.Minion
	group  *group
}

func (r linkRow) key() string {
	if r.minion == nil {
		return r.group.key()
	}
	return r.minion.ID
}

// linkRows opens every group where all fit on the screen, and otherwise none, so that each heading is seen.
func (s screen) linkRows(minions []*fleet.Minion) []linkRow {
	groups := []*group{{minions: minions, open: true}}
	if s.Grouping.On && s.Grouping.Grain == "" {
		groups = gather(minions, causeOf, s.causeName)
	} else if s.Grouping.On {
		groups = gather(minions, grainOf(s.Grouping.Grain), func(text string) string { return s.Grouping.Grain + ": " + text })
	}
	rows := make([]linkRow, 0, len(minions)+len(groups))
	for _, g := range groups {
		if s.Grouping.On {
			g.open = len(minions)+len(groups) <= s.Height/2 != s.Grouping.Toggled[g.key()]
			rows = append(rows, linkRow{group: g})
		}
		for i := 0; g.open && i < len(g.minions); i++ {
			rows = append(rows, linkRow{minion: g.minions[i]})
		}
	}
	return rows
}

// gather puts the groups with the most pressing minions first, and then the largest.
func gather[K comparable](minions []*fleet.Minion, keyOf func(*fleet.Minion) K, name func(K) string) (groups []*group) {
	byKey := map[K]*group{}
	for _, m := range minions {
		key := keyOf(m)
		g := byKey[key]
		if g == nil {
			g = &group{name: name(key)}
			byKey[key], groups = g, append(groups, g)
		}
		g.minions = append(g.minions, m)
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.minions[0].Condition, b.minions[0].Condition), b.troubles()-a.troubles(), len(b.minions)-len(a.minions))
	})
	return groups
}

func grainOf(name string) func(*fleet.Minion) string {
	read := fleet.GrainReader(name)
	return func(m *fleet.Minion) string {
		if text, known := read(m); known {
			return text
		}
		return "? not known"
	}
}

// cause is a condition, with the first few links that bring it about.
type cause struct {
	condition fleet.Condition
	count     int
	inferred  bool
	links     [3]struct {
		column int
		state  event.LinkState
		reason event.Reason
	}
}

func causeOf(m *fleet.Minion) (c cause) {
	c.condition, c.inferred = m.Condition, m.Certainty() == fleet.Inferred
	for column, cell := range m.Cells {
		if c.count < len(c.links) && (m.Troubles(cell)) {
			link := &c.links[c.count]
			link.column, link.state, link.reason = column, cell.State, cell.Reason
			c.count++
		}
	}
	return c
}

func (s screen) causeName(c cause) string {
	var parts []string
	for _, link := range c.links[:c.count] {
		_, clause := fleet.Explain(link.reason)
		if link.state == fleet.StateGone {
			clause = "it no longer sees them"
		}
		parts = append(parts, s.Masters[link.column].Name+": "+cmp.Or(clause, string(link.state)))
	}
	name := c.condition.String()
	if c.inferred {
		name = "~" + name
	}
	return strings.TrimSuffix(name+" · "+strings.Join(parts, "; "), " · ")
}

func (s screen) groupRow(g *group, width int) line {
	mark, tally := "⊞ ", line(nil)
	if g.open {
		mark = "⊟ "
	}
	if s.Grouping.Grain != "" {
		tally = conditionTally(g.minions)
	}
	look := conditionStyle(g.minions[0].Condition)
	if look == good {
		look = strong
	}
	return between(join(ink(dim, mark), ink(strong, fmt.Sprintf("%d ", len(g.minions))), ink(look, g.name)), tally, width)
}

func conditionTally(minions []*fleet.Minion) line {
	var counts [fleet.Connected + 1]int
	for _, m := range minions {
		counts[m.Condition]++
	}
	var parts []line
	for condition, n := range counts {
		if n > 0 {
			parts = append(parts, ink(conditionStyle(fleet.Condition(condition)), fmt.Sprintf("%d %s", n, fleet.Condition(condition))))
		}
	}
	return spaced(" · ", parts...)
}

func (s screen) groupDetail(g *group) detail {
	const shown = 200
	ids := make([]string, min(len(g.minions), shown))
	for i := range ids {
		ids[i] = g.minions[i].ID
	}
	d := detail{title: ink(strong, g.name), status: conditionTally(g.minions)}
	if first := g.minions[0]; causeOf(first).count > 0 {
		d.rows = slices.Concat([]line{ink(dim, "As for "+first.ID+":")}, s.diagnosisRows(first), []line{nil})
	}
	d.rows = append(d.rows, ink(plain, strings.Join(ids, " ")))
	if over := len(g.minions) - shown; over > 0 {
		d.rows = append(d.rows, ink(dim, fmt.Sprintf("and %d more", over)))
	}
	return d
}

func (s screen) groupingStatus() line {
	if !s.Grouping.On {
		return nil
	}
	return ink(warn, "by "+cmp.Or(s.Grouping.Grain, "cause"))
}
