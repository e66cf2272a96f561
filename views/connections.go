package views

import (
	"cmp"
	"fmt"
	"slices"

	"brine/backend/fleet"
	"brine/internal/event"
)

func (s screen) minions(fields func(*fleet.Minion) []string) []*fleet.Minion {
	minions := make([]*fleet.Minion, 0, len(s.Minions))
	for i := range s.Minions {
		if m := &s.Minions[i]; s.filter.matches(func() []string { return append(fields(m), m.ID) }) {
			minions = append(minions, m)
		}
	}
	return minions
}

// linkFields returns what a filter looks at in a minion. Each answer takes the place of the last.
func linkFields() func(*fleet.Minion) []string {
	var fields []string
	return func(m *fleet.Minion) []string {
		fields = append(slices.Grow(fields[:0], 3+2*len(m.Cells)), m.Condition.String(), mode(m))
		for i := range m.Cells {
			fields = append(fields, string(m.Cells[i].State), string(m.Cells[i].Reason))
		}
		return fields
	}
}

// byRank puts minions in order of a small rank, and by id within each.
func byRank(minions []*fleet.Minion, rank func(*fleet.Minion) int) []*fleet.Minion {
	var ranks [][]*fleet.Minion
	for _, m := range minions {
		r := rank(m)
		ranks = append(ranks, make([][]*fleet.Minion, max(0, r+1-len(ranks)))...)
		ranks[r] = append(ranks[r], m)
	}
	return slices.Concat(ranks...)
}

// idWidth is the width of a column of ids.
func (s screen) idWidth(limit int) int {
	const measured = 500 // of the rest, only those with more bytes than there are cells
	width := len("MINION")
	for i := 0; i < len(s.Minions) && width < limit; i++ {
		if id := s.Minions[i].ID; len(id) > width || i < measured {
			width = max(width, cells(Clean(id)))
		}
	}
	return min(width, limit)
}

func (s screen) connectionsPage() page {
	minions := byRank(s.minions(linkFields()), func(m *fleet.Minion) int { return int(m.Condition) })
	rows := s.linkRows(minions)
	return page{
		name: "Minions", total: len(s.Minions), matching: len(minions), rows: len(rows), maxShare: 65, status: s.groupingStatus(),
		legend: func([]line) line { return ink(dim, "~ inferred  ? unknown  the rest is reported") },
		empty:  s.nothing("No minions yet. They appear from the master's keys and from what they send."),
		key:    func(row int) string { return rows[row].key() },
		draw: func(width, _ int) (line, func(int) line) {
			table := s.newLinkTable(width)
			return table.heading(), func(row int) line {
				if rows[row].minion == nil {
					return s.groupRow(rows[row].group, width)
				}
				return table.row(rows[row].minion)
			}
		},
		detail: func(row, width int, frame *Frame) detail {
			if frame.Minion = rows[row].minion; frame.Minion == nil {
				frame.Group = rows[row].key()
				return s.groupDetail(rows[row].group)
			}
			return s.minionDetail(frame.Minion, width)
		},
	}
}

// linkTable is the layout of minions by masters.
type linkTable struct {
	screen
	id, cell    int // widths
	first, last int // the masters that fit
	extras      bool
}

const statusWidth, modeWidth, reportWidth, pillarWidth = 10, 10, 13, 11

func (s screen) newLinkTable(width int) linkTable {
	const leastCell, roomyCell = 14, 40
	t := linkTable{screen: s, id: s.idWidth(max(12, width/4)) + 2}
	room, masters := width-t.id-statusWidth, max(1, len(s.Masters))
	if extras := modeWidth + reportWidth + pillarWidth + len("LAST ERROR"); room-extras >= 30*masters {
		t.extras, room = true, room-extras
	}
	shown := max(1, min(masters, room/leastCell))
	t.cell = min(roomyCell, room/shown)
	t.first = max(0, min(s.Column, masters-1)-shown+1)
	t.last = min(len(s.Masters), t.first+shown)
	return t
}

func (t linkTable) heading() line {
	heading := join(ink(dim, "MINION").fit(t.id), ink(dim, "STATUS").fit(statusWidth))
	for column := t.first; column < t.last; column++ {
		name, note := ink(masterStyle(column), t.Masters[column].Name), ""
		if column == t.Column && t.ChoosesMaster(t.Snapshot) {
			name = join(ink(dim, "["), name.clip(t.cell-6), ink(dim, "]"))
		}
		switch {
		case column == t.last-1 && t.last < len(t.Masters):
			note = fmt.Sprintf(" +%d›", len(t.Masters)-t.last)
		case !t.Masters[column].Watched && name.width()+13 < t.cell:
			note = " (no source)"
		}
		heading = join(heading, join(name.clip(t.cell-1-cells(note)), ink(dim, note)).fit(t.cell))
	}
	if t.extras {
		heading = join(heading, ink(dim, "MODE").fit(modeWidth), ink(dim, "LAST REPORT").fit(reportWidth), ink(dim, "PILLAR").fit(pillarWidth), ink(dim, "LAST ERROR"))
	}
	return heading
}

func (t linkTable) row(m *fleet.Minion) line {
	row := join(fitEnds(plain, m.ID, t.id-2), blank(2), conditionLabel(m).fit(statusWidth))
	for _, cell := range m.Cells[t.first:t.last] {
		row = join(row, t.linkCell(cell).fit(t.cell))
	}
	if t.extras {
		reported := "-"
		if m.Report != nil {
			reported = age(t.Now.Sub(m.Heard)) + " ago"
		}
		row = join(row, ink(dim, mode(m)).fit(modeWidth), ink(dim, reported).fit(reportWidth), pillarLabel(m.Pillar).fit(pillarWidth), lastError(m))
	}
	return row
}

// lastError is that of the first link that is failing.
func lastError(m *fleet.Minion) line {
	for _, cell := range m.Cells {
		if cell.Faulty() && cell.Link != nil && cell.Link.LastError != "" {
			return ink(dim, shorten(cell.Link.LastError, 400))
		}
	}
	return nil
}

func conditionLabel(m *fleet.Minion) line {
	label := m.Condition.String()
	if m.Certainty() == fleet.Inferred {
		label = "~" + label
	}
	return ink(conditionStyle(m.Condition), label)
}

func (t linkTable) linkCell(cell fleet.Cell) line {
	text := stateLabel(cell)
	if !cell.Since.IsZero() {
		if t.cell >= 30 {
			text = text.fit(max(12, text.width()))
		}
		text = join(text, ink(plain, " "+age(t.Now.Sub(cell.Since))))
	}
	brief, _ := fleet.Explain(cell.Reason)
	notes := []string{brief}
	switch cell.State {
	case fleet.StateSeen:
		notes = []string{"ago", brief}
	case event.LinkStandby:
		notes = nil
	}
	if cell.State == event.LinkUp && cell.Link != nil && cell.Link.RoundTrip > 0 {
		notes = append(notes, lasting(cell.Link.RoundTrip))
	}
	for _, note := range notes {
		if note != "" && text.width()+cells(note)+2 <= t.cell {
			text = join(text, ink(dim, " "+note))
		}
	}
	return text.clip(t.cell - 1)
}

func stateLabel(cell fleet.Cell) line {
	glyph, look := "✕", bad
	switch cell.State {
	case fleet.StateNone:
		return ink(dim, "-")
	case event.LinkUp, fleet.StateSeen:
		glyph, look = "●", good
	case event.LinkStandby, fleet.StateLeft, fleet.StateUnknown:
		glyph, look = "○", dim
	case event.LinkStopped:
		glyph, look = "■", dim
	case event.LinkConnecting, event.LinkProbing:
		glyph, look = "◐", warn
	case event.LinkPending:
		glyph, look = "!", warn
	}
	if cell.Certainty != fleet.Reported {
		glyph = certaintyMark(cell.Certainty)
	}
	return ink(look, glyph+" "+string(cell.State))
}

func mode(m *fleet.Minion) string {
	switch {
	case m.Report == nil:
		return "-"
	case len(m.Report.Links) == 1:
		return "single"
	case m.Report.Failover:
		return "failover"
	}
	return "hot"
}

func (s screen) linkLines(m *fleet.Minion, width int) (rows []line) {
	indent := 0
	for _, master := range s.Masters {
		indent = min(width/4, max(indent, cells(Clean(master.Name))+2))
	}
	for column, cell := range m.Cells {
		name := join(fitEnds(masterStyle(column), s.Masters[column].Name, indent-2), blank(2))
		rows = append(rows, join(name, s.linkSentence(cell)))
		for _, fact := range s.linkFacts(&s.Masters[column], cell) {
			rows = append(rows, join(blank(indent+2), fact))
		}
	}
	if r := m.Report; r != nil && r.Outbox != (event.OutboxStatus{}) {
		rows = append(rows, ink(warn, fmt.Sprintf("outbox: %d waiting, %d dropped", r.Outbox.Waiting, r.Outbox.Dropped)))
	}
	if m.Skew != 0 {
		rows = append(rows, ink(warn, "its clock is off by "+lasting(m.Skew.Abs())+"; the times shown are corrected"))
	}
	return rows
}

func (s screen) linkSentence(cell fleet.Cell) line {
	_, clause := fleet.Explain(cell.Reason)
	if cell.State == fleet.StateNone {
		return ink(dim, clause)
	}
	since := ""
	if cell.State == fleet.StateSeen {
		since = " at " + s.clock(cell.Since)
	} else if !cell.Since.IsZero() {
		since = " since " + s.clock(cell.Since)
	}
	switch cell.State {
	case event.LinkProbing:
		clause = "to fail back if it stays healthy"
	case event.LinkStandby:
		_, clause = fleet.Explain(event.ReasonOtherActive)
	}
	if cell.State == event.LinkUp && cell.Reason == event.ReasonStart || cell.State == event.LinkConnecting || clause == "" {
		return join(stateLabel(cell), ink(plain, since))
	}
	return join(stateLabel(cell), ink(plain, since+", "+clause))
}

func (s screen) linkFacts(master *fleet.Master, cell fleet.Cell) (facts []line) {
	if link := cell.Link; link != nil {
		if link.LastError != "" {
			facts = append(facts, join(ink(dim, "last error "), ink(plain, shorten(link.LastError, 1000))))
		}
		parts := []line{ink(dim, "configured as "+link.Master), ink(dim, cmp.Or(link.Address, "no address yet"))}
		if link.RoundTrip > 0 {
			parts = append(parts, ink(dim, "round trip "+lasting(link.RoundTrip)))
		}
		if link.State != cell.State {
			parts = append(parts, ink(dim, "last reported "+string(link.State)))
		}
		facts = append(facts, spaced(" · ", parts...))
	}
	if gap, down := master.Down(); down {
		facts = append(facts, ink(bad, "source down: "+gap.Reason))
	}
	if master.Skewed() {
		facts = append(facts, ink(warn, fmt.Sprintf("its clock is %s from ours, give or take %s", signed(master.Skew.Ahead), lasting(master.Skew.Within))))
	}
	if master.Notice != "" {
		facts = append(facts, ink(warn, master.Notice))
	}
	return facts
}
