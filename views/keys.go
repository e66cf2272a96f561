package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/event"
)

// KeysState is what the operator has chosen in the Keys view.
type KeysState struct {
	Only     string // the one master on which keys are changed; empty for all
	Disputed bool   // leave out the minions on which the masters agree
}

func (s screen) keysPage() page {
	var columns []int
	for column := range s.Masters {
		if s.Masters[column].Watched {
			columns = append(columns, column)
		}
	}
	minions := s.minions(func(m *fleet.Minion) []string { return s.keyFields(m, columns) })
	if s.KeysView.Disputed {
		minions = slices.DeleteFunc(minions, func(m *fleet.Minion) bool { return s.Disputes(m) == 0 })
	}
	minions = byRank(minions, func(m *fleet.Minion) int { return s.keyRank(m, columns) })
	p := page{
		name: "Keys", total: len(s.Minions), rows: len(minions), minShare: 45, maxShare: 60,
		legend: func([]line) line { return s.agreement(len(columns)) },
		empty:  s.nothing("No keys yet. A minion's appears when it first signs in."),
		key:    func(row int) string { return minions[row].ID },
		draw: func(width, _ int) (line, func(int) line) {
			table := s.newKeyTable(width, columns)
			return table.heading(), func(row int) line { return table.row(minions[row]) }
		},
		detail: func(row, width int, frame *Frame) detail {
			frame.Minion = minions[row]
			return s.keyDetail(minions[row], columns, width)
		},
	}
	if s.KeysView.Only != "" {
		p.status = ink(warn, "changes only on "+s.KeysView.Only)
	}
	if s.KeysView.Disputed {
		p.status = spaced(" · ", p.status, ink(warn, "disagreements only"))
		if len(s.Minions) > 0 {
			p.empty = []line{s.agreement(len(columns)), ink(dim, "No disagreement is known. Press d to see the rest.")}
		}
	}
	return p
}

// keyFields has fingerprints only for a filter with a colon, since any short word would match one.
func (s screen) keyFields(m *fleet.Minion, columns []int) []string {
	fields := append(make([]string, 0, 2+len(columns)), disputeWords(s.Disputes(m)))
	for _, column := range columns {
		key := s.Key(m, column)
		if fields = append(fields, keyWord(key)); strings.Contains(s.Places[Keys].Filter, ":") {
			fields = append(fields, key.Fingerprint, key.Denied)
		}
	}
	return fields
}

func keyWord(key fleet.Key) string {
	if !key.Known {
		return "unknown"
	}
	return cmp.Or(string(key.State), "no key")
}

func (s screen) keyRank(m *fleet.Minion, columns []int) int {
	switch disputes := s.Disputes(m); {
	case disputes&fleet.OnFingerprint != 0:
		return 0
	case disputes != 0:
		return 1
	}
	rank := 4
	for _, column := range columns[:min(len(columns), 1)] { // the others agree
		if key := s.Key(m, column); key.State == source.KeyPending {
			rank = 2
		} else if key.State != source.KeyAccepted || key.Denied != "" {
			rank = 3
		}
	}
	return rank
}

// agreement answers whether the masters agree, and never says so of what could not be compared.
func (s screen) agreement(masters int) line {
	if masters < 2 {
		return ink(dim, "one master, so nothing to compare")
	}
	verdict := func(subject string, disputed, compared int) line {
		switch {
		case disputed > 0:
			return join(ink(dim, subject+": "), ink(warn, fmt.Sprintf("≠ %d of %d", disputed, compared)))
		case compared == 0:
			return ink(dim, subject+": ? unknown")
		}
		return join(ink(dim, subject+": "), ink(good, fmt.Sprintf("agree on %d", compared)))
	}
	a := s.Agreement
	return spaced(" · ", verdict("keys", a.Keys, a.KeysCompared), verdict("pillar", a.Pillar, a.PillarCompared), verdict("who is up", a.Presence, a.PresenceCompared))
}

func disputeWords(disputes fleet.Dispute) string {
	var words []string
	for i, word := range [...]string{"fingerprint", "key state", "pillar", "who is up"} {
		if disputes&(1<<i) != 0 {
			words = append(words, word)
		}
	}
	return strings.Join(words, ", ")
}

func keyLabel(key fleet.Key) line {
	switch {
	case !key.Known:
		return ink(dim, "? unknown")
	case key.State == "":
		return ink(dim, "- no key")
	case key.State == source.KeyAccepted && key.Denied != "":
		return ink(warn, "! accepted")
	case key.State == source.KeyAccepted:
		return ink(good, "● accepted")
	case key.State == source.KeyPending:
		return ink(warn, "! pending")
	}
	return ink(bad, "✕ "+string(key.State))
}

type keyTable struct {
	screen
	id, cell int
	columns  []int // those that fit
	hidden   int
}

func (s screen) newKeyTable(width int, columns []int) keyTable {
	const leastCell, roomyCell, disputeWidth = 12, 36, 14
	t := keyTable{screen: s, id: s.idWidth(max(12, width/4)) + 2}
	room := width - t.id - disputeWidth
	shown := min(len(columns), max(1, room/leastCell))
	chosen := slices.IndexFunc(columns, func(column int) bool { return s.Masters[column].Name == s.KeysView.Only })
	first := max(0, chosen-shown+1)
	t.columns, t.hidden, t.cell = columns[first:first+shown], len(columns)-shown, max(leastCell, min(roomyCell, room/max(1, shown)))
	return t
}

func (t keyTable) heading() line {
	heading := ink(dim, "MINION").fit(t.id)
	for _, column := range t.columns {
		name := ink(masterStyle(column), t.Masters[column].Name)
		if t.Masters[column].Name == t.KeysView.Only {
			name = join(ink(dim, "["), name.clip(t.cell-3), ink(dim, "]"))
		}
		heading = join(heading, name.clip(t.cell-1).fit(t.cell))
	}
	if t.hidden > 0 {
		heading = join(heading, ink(dim, fmt.Sprintf("+%d› ", t.hidden)))
	}
	return join(heading, ink(dim, "DIFFER ON"))
}

func (t keyTable) row(m *fleet.Minion) line {
	const labelWidth = 11
	row, look, printLook := join(fitEnds(plain, m.ID, t.id-2), blank(2)), warn, dim
	if t.Disputes(m)&fleet.OnFingerprint != 0 {
		look, printLook = bad, bad
	}
	for _, column := range t.columns {
		key := t.Key(m, column)
		start := key.Fingerprint[:min(len(key.Fingerprint), max(0, (t.cell-labelWidth-1)/3*3-1))]
		row = join(row, join(keyLabel(key).fit(labelWidth), ink(printLook, start)).fit(t.cell))
	}
	if disputes := t.Disputes(m); disputes != 0 {
		row = join(row, ink(look, "≠ "+disputeWords(disputes)))
	}
	return row
}

func (s screen) keyDetail(m *fleet.Minion, columns []int, width int) detail {
	d := detail{title: ink(strong, m.ID), rows: s.disputeRows(m, columns)}
	for _, column := range columns {
		d.indent = min(width/4, max(d.indent, cells(Clean(s.Masters[column].Name))+2))
	}
	var prints []line
	for _, column := range columns {
		name, key := join(fitEnds(masterStyle(column), s.Masters[column].Name, d.indent-2), blank(2)), s.Key(m, column)
		d.rows = append(d.rows, join(name, spaced(" · ", keyLabel(key), s.presenceOn(m, column), pillarOn(m, column))))
		if key.Fingerprint != "" && (len(prints) == 0 || s.Disputes(m)&fleet.OnFingerprint != 0) {
			prints = append(prints, fingerprintRows(name, key.Fingerprint, width)...)
		}
		if key.Denied != "" {
			prints = append(prints, join(name, ink(warn, "denied another key that claimed this id:")))
			prints = append(prints, fingerprintRows(blank(d.indent), key.Denied, width)...)
		}
	}
	if len(prints) > 0 {
		d.rows, d.status = slices.Concat(d.rows, []line{nil}, prints), ink(dim, "SHA-256 fingerprints")
	}
	return d
}

// fingerprintRows breaks a fingerprint in the middle if it must, so that two line up.
func fingerprintRows(label line, sum string, width int) []line {
	if half := (len(sum) + 1) / 2; label.width()+len(sum) > width {
		return []line{join(label, ink(plain, sum[:half])), join(blank(label.width()), ink(plain, sum[half:]))}
	}
	return []line{join(label, ink(plain, sum))}
}

func (s screen) presenceOn(m *fleet.Minion, column int) line {
	cell := m.Cells[column]
	if s.Key(m, column).State != source.KeyAccepted && !cell.Holds() {
		return nil
	}
	if ping := s.MissedPing(m, column); ping != nil {
		return ink(warn, "no answer to a ping at "+s.clock(ping.Time))
	}
	brief, _ := fleet.Explain(cell.Reason)
	if cell.Holds() || cell.State == event.LinkStandby {
		brief = ""
	}
	return spaced(" ", stateLabel(cell), ink(dim, brief))
}

func pillarOn(m *fleet.Minion, column int) line {
	if len(m.Generations) > 0 {
		if g, served := m.Latest(column, m.Generations[len(m.Generations)-1].Env); served {
			return ink(dim, "pillar "+g.Digest[:min(7, len(g.Digest))])
		}
	}
	return nil
}

func (s screen) disputeRows(m *fleet.Minion, columns []int) (rows []line) {
	if s.Disputes(m)&fleet.OnFingerprint != 0 {
		rows = append(rows, ink(bad, "Different keys, so at most one is that of the machine's minion.pub."))
	}
	if s.Disputes(m)&fleet.OnKeyState != 0 {
		var lacking []string
		for _, column := range columns {
			if key := s.Key(m, column); key.Known && key.State != source.KeyAccepted {
				lacking = append(lacking, s.Masters[column].Name+" ("+keyWord(key)+")")
			}
		}
		rows = append(rows, ink(warn, "It can take no jobs from "+strings.Join(lacking, " or ")+"."))
	}
	if s.Disputes(m)&fleet.OnPillar != 0 {
		rows = append(rows, ink(warn, "The masters last served it different pillars. Press p, then m, for the diff."))
	}
	if s.Disputes(m)&fleet.OnPresence != 0 && m.Report == nil {
		rows = append(rows, ink(warn, "One master hears it and another does not: normal only if it fails over."))
	} else if s.Disputes(m)&fleet.OnPresence != 0 {
		rows = append(rows, ink(warn, "It is up on one master and not on another."))
	}
	return rows
}
