package views

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/yaml"
)

// EntryKey is the key of an entry's row in the event view.
func EntryKey(e *fleet.Entry) string { return strconv.FormatUint(e.Row, 10) }

func (s screen) eventsPage() page {
	shown := cmp.Or(s.Paused, s.Snapshot)
	all := shown.Events
	if s.WithReports {
		all = slices.Concat(all, shown.Reports)
		slices.SortFunc(all, func(a, b *fleet.Entry) int { return cmp.Compare(a.Row, b.Row) })
	}
	entries := s.matchingEntries(all)
	quiet := "No events yet. They appear as they happen."
	if s.OnlyDuplicates {
		quiet = "No duplicates in the scrollback."
	}
	p := page{
		name: "Events", total: len(all), rows: len(entries), follow: true, minShare: 70, maxShare: 70,
		status: s.streamStatus(), empty: s.nothing(quiet),
		key: func(row int) string { return EntryKey(entries[row]) },
		draw: func(width, selected int) (line, func(int) line) {
			table := s.newEventTable(width, all)
			if group := groupOf(entries[selected]); slices.ContainsFunc(all, func(e *fleet.Entry) bool { return e.Verdict.First == group }) {
				table.group = group
			}
			return table.heading(), func(row int) line { return table.row(entries[row]) }
		},
		detail: func(row, _ int, frame *Frame) detail {
			frame.Entry, frame.Minion = entries[row], s.Minion(entries[row].Minion)
			return s.eventDetail(entries[row], all)
		},
	}
	if !s.WithReports && shown.Totals.Reports > 0 {
		p.legend = func([]line) line {
			return ink(dim, count(int(shown.Totals.Reports), "link report")+" hidden, n shows them")
		}
	}
	if s.Width >= 180 {
		p.listWidth = s.Width - 60
	}
	return p
}

// matchingEntries always keeps gaps: they may hide the very events that are looked for.
func (s screen) matchingEntries(all []*fleet.Entry) []*fleet.Entry {
	if len(s.filter.words) == 0 && !s.OnlyDuplicates {
		return all
	}
	duplicated := map[uint64]bool{}
	for _, e := range all {
		if e.Verdict.Class.IsDuplicate() {
			duplicated[e.Verdict.First] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(e *fleet.Entry) bool {
		if e.Note != "" {
			return !e.Gap
		}
		return s.OnlyDuplicates && !e.Verdict.Class.IsDuplicate() && !duplicated[e.Verdict.Number] ||
			!s.filter.matches(func() []string {
				return []string{e.Tag, e.Minion, e.Source, string(e.Verdict.Class), e.Data.Str("fun")}
			})
	})
}

func (s screen) streamStatus() line {
	status := ink(good, "following")
	if s.Paused != nil {
		waiting := s.Totals.Rows - s.Paused.Totals.Rows
		if !s.WithReports {
			waiting -= s.Totals.Reports - s.Paused.Totals.Reports
		}
		status = ink(caution, fmt.Sprintf(" paused, %d waiting ", waiting))
	}
	if s.OnlyDuplicates {
		return spaced(" · ", ink(warn, "duplicates only"), status)
	}
	return status
}

// eventTable is the layout of the stream. A width of 0 drops that column.
type eventTable struct {
	screen
	layout                     string
	source, class, minion, tag int
	width                      int
	group                      uint64 // of the selected event, unless that is alone
}

func groupOf(e *fleet.Entry) uint64 { return cmp.Or(e.Verdict.First, e.Verdict.Number) }

func (s screen) newEventTable(width int, all []*fleet.Entry) eventTable {
	t := eventTable{screen: s, layout: "15:04:05", source: len("SOURCE"), class: len(fleet.Duplicate) + 1, width: width}
	for _, master := range s.Masters {
		if master.Watched {
			t.source = min(width/7, max(t.source, cells(Clean(master.Name))))
		}
	}
	if width >= 120 {
		t.layout, t.minion, t.tag = "15:04:05.000", s.idWidth(20)+2, 44
	}
	if slices.ContainsFunc(all, func(e *fleet.Entry) bool { return e.Verdict.Class == fleet.ProbableDuplicate }) {
		t.class = classLabel(fleet.ProbableDuplicate, t.tag > 0).width() + 1
	}
	return t
}

func (t eventTable) heading() line {
	heading := join(ink(dim, "TIME").fit(len(t.layout)+1), ink(dim, "SOURCE").fit(t.source+1), ink(dim, "  CLASS").fit(t.class+2))
	if t.tag == 0 {
		return join(heading, ink(dim, "EVENT"))
	}
	return join(heading, ink(dim, "MINION").fit(t.minion), ink(dim, "TAG").fit(t.tag), ink(dim, "SUMMARY"))
}

func (t eventTable) row(e *fleet.Entry) line {
	row := join(ink(dim, e.Time.In(t.Zone).Format(t.layout)+" "), fitEnds(t.sourceStyle(e.Source), e.Source, t.source), blank(1))
	switch {
	case e.Gap:
		return join(row, blank(2), ink(alarm, " gap ").fit(t.class), ink(bad, e.Note))
	case e.Note != "":
		return join(row, blank(2), ink(good, "back").fit(t.class), ink(good, e.Note))
	}
	link := blank(2)
	if groupOf(e) == t.group {
		link = ink(accent, "• ")
	}
	row = join(row, link, classLabel(e.Verdict.Class, t.tag > 0).fit(t.class))
	look := plain
	if e.Tag == source.ReactorErrorTag {
		look = bad
	} else if e.Verdict.Class.IsDuplicate() {
		look = warn
	}
	if t.tag > 0 {
		return join(row, fitEnds(plain, e.Minion, t.minion-2), blank(2), fitEnds(look, shorten(e.Tag, 400), t.tag-2), blank(2), t.summary(e))
	}
	tag, minion := shortTag(shorten(e.Tag, 400)), line(nil)
	if !strings.Contains(tag, e.Minion) {
		minion = ink(plain, e.Minion)
	}
	return join(row, spaced(" ", ink(look, tag), minion, t.summary(e)))
}

// shortTag keeps the end of a job id, which is what differs.
func shortTag(tag string) string {
	const jidLength, kept = 20, 6
	parts := strings.Split(tag, "/")
	if len(parts) > 3 && parts[0] == "salt" && len(parts[2]) == jidLength && strings.Trim(parts[2], "0123456789") == "" {
		parts[2] = "…" + parts[2][jidLength-kept:]
	}
	return strings.Join(parts, "/")
}

func (s screen) sourceStyle(name string) style {
	return masterStyle(slices.IndexFunc(s.Masters, func(m fleet.Master) bool { return m.Name == name }))
}

func classLabel(class fleet.Class, inFull bool) line {
	switch {
	case class == fleet.ProbableDuplicate && !inFull:
		return ink(caution, "probable dup")
	case class.IsDuplicate():
		return ink(caution, string(class))
	case class != fleet.Copy:
		return ink(dim, string(class))
	}
	return ink(plain, string(class))
}

func (s screen) eventDetail(e *fleet.Entry, all []*fleet.Entry) detail {
	d := detail{title: ink(strong, shorten(e.Tag, 400))}
	if e.Note != "" {
		d.title, d.rows = ink(strong, e.Source), []line{ink(plain, s.clock(e.Time)+" "+e.Note)}
		if e.Gap {
			d.rows = append(d.rows, ink(dim, "Events may have been missed here. Nothing is inferred across a gap."))
		}
		return d
	}
	d.rows = append(d.rows, s.evidence(e, all))
	if e.Tag == source.ReactorErrorTag {
		d.rows = []line{s.summary(e)}
	}
	shown, masked := s.visible(e)
	if masked {
		d.status = ink(warn, "masked")
	}
	const maxBytes, maxLineBytes = 256 << 10, 4000
	text := shorten(yaml.Dump(abridged(shown.Data), yaml.DumpOptions{Width: -1}), maxBytes)
	for row := range strings.Lines(text) {
		d.rows = append(d.rows, yamlRow(shorten(strings.TrimSuffix(row, "\n"), maxLineBytes)))
	}
	return d
}

func (s screen) visible(e *fleet.Entry) (_ source.Event, masked bool) {
	if s.Reveal {
		return e.Event, false
	}
	return e.Masked()
}

func yamlRow(text string) line {
	key, rest, found := strings.Cut(text, ":")
	if !found || rest != "" && rest[0] != ' ' {
		return ink(plain, text)
	}
	return join(ink(dim, key+":"), ink(plain, rest))
}

// evidence says why an event has its class, or what followed a first one.
func (s screen) evidence(e *fleet.Entry, all []*fleet.Entry) line {
	v := e.Verdict
	text := classLabel(v.Class, true)
	if v.First != 0 {
		text = join(text, ink(plain, fmt.Sprintf(" of the event on %s at %s, %s earlier: %s.",
			v.FirstSource, s.clock(v.FirstTime), lasting(e.Time.Sub(v.FirstTime)), v.Basis)))
	} else if v.Class != fleet.Unique {
		text = join(text, ink(plain, " of an event that the console did not see."))
	}
	if e.Dropped {
		return join(text, ink(plain, " The master dropped it."))
	}
	if v.Class != fleet.Unique {
		return text
	}
	counts := map[fleet.Class]int{}
	for _, other := range all {
		if other.Verdict.First == v.Number {
			counts[other.Verdict.Class]++
		}
	}
	var later []line
	for _, class := range []fleet.Class{fleet.Duplicate, fleet.ProbableDuplicate, fleet.Copy, fleet.Repeat} {
		if counts[class] > 0 {
			later = append(later, join(ink(plain, fmt.Sprintf("%d × ", counts[class])), classLabel(class, true)))
		}
	}
	text = join(text, ink(dim, fmt.Sprintf(" on %s at %s", e.Source, s.clock(e.Time))))
	if len(later) > 0 {
		text = join(text, ink(dim, ", then "), spaced(", ", later...))
	}
	return text
}
