package views

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
)

// EntryKey is the key of an entry's row in the event view.
func EntryKey(e *fleet.Entry) string { return strconv.FormatUint(e.Row, 10) }

func byRow(a, b *fleet.Entry) int { return cmp.Compare(a.Row, b.Row) }

// Entries are all that the event view has to show, before its filter.
func (s *State) Entries(snapshot *fleet.Snapshot) []*fleet.Entry {
	if s.Stream.Search != nil {
		return s.Stream.Search.Entries
	}
	shown := cmp.Or(s.Paused, snapshot)
	if !s.WithReports {
		return shown.Events
	}
	return slices.SortedFunc(slices.Values(slices.Concat(shown.Events, shown.Reports)), byRow)
}

func (s screen) eventsPage() page {
	if s.Stream.Noise {
		return s.noisePage()
	}
	all := s.Entries(s.Snapshot)
	entries, sizes := s.matchingEntries(all), map[uint64]int(nil)
	p := page{
		name: "Events", total: len(all), matching: len(entries), follow: true, minShare: 55, maxShare: 55,
		status: s.streamStatus(), empty: s.noEvents(), legend: func([]line) line { return s.streamLegend() },
		key: func(row int) string { return EntryKey(entries[row]) },
		draw: func(width, selected int) (line, func(int) line) {
			table := s.newEventTable(width, all)
			if group := entries[selected].Group(); sizes == nil && slices.ContainsFunc(all, func(e *fleet.Entry) bool { return e.Verdict.First == group }) {
				table.group = group
			}
			table.sizes = sizes
			return table.heading(), func(row int) line { return table.row(entries[row]) }
		},
		detail: func(row, _ int, frame *Frame) detail {
			frame.Entry, frame.Minion = entries[row], s.Minion(entries[row].Minion)
			return s.eventDetail(entries[row], all)
		},
	}
	if s.Stream.Folded {
		entries, sizes = folded(entries)
	}
	if p.rows = len(entries); s.Stream.Search != nil {
		p.name = "History"
	}
	if s.Width >= 180 {
		p.listWidth = s.Width - 70
	}
	return p
}

func (s screen) noEvents() []line {
	switch search := s.Stream.Search; {
	case search != nil && search.Pending:
		return []line{ink(dim, "Searching…")}
	case search != nil:
		rows := []line{ink(dim, "No event was found. Press esc to go back.")}
		for _, lack := range search.Lacks {
			rows = append(rows, ink(warn, "Only the scrollback was searched: "+lack.Error()))
		}
		return rows
	case s.OnlyDuplicates:
		return s.nothing("No duplicates in the scrollback.")
	}
	return s.nothing("No events yet. They appear as they happen.")
}

func (s screen) streamLegend() line {
	switch search, hidden := s.Stream.Search, cmp.Or(s.Paused, s.Snapshot).Totals.Reports; {
	case search != nil && !search.Paused.IsZero():
		return ink(warn, "searched back to "+search.Paused.In(s.Zone).Format(time.DateTime))
	case search != nil && search.More:
		return ink(warn, "there are older ones, H goes on")
	case search != nil && len(search.Lacks) > 0:
		return ink(warn, "scrollback only: "+search.Lacks[0].Error())
	case search == nil && !s.WithReports && hidden > 0:
		return ink(dim, count(int(hidden), "link report")+" hidden, n shows them")
	}
	return nil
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
	if search := s.Stream.Search; search != nil {
		status = ink(caution, " "+search.Title+" ")
	} else if recent := s.Recent(); recent.Count() > 0 {
		status = spaced(" · ", ink(dim, rate(recent.Count(), recent.Over)), status)
	}
	if s.Stream.Folded {
		status = spaced(" · ", ink(warn, "folded"), status)
	}
	if s.OnlyDuplicates {
		status = spaced(" · ", ink(warn, "duplicates only"), status)
	}
	return status
}

const sizeWidth = 6

// eventTable is the layout of the stream. A width of 0 drops that column.
type eventTable struct {
	screen
	layout                     string
	source, class, minion, tag int
	width                      int
	group                      uint64         // of the selected event, unless that is alone
	sizes                      map[uint64]int // of the groups, where they are folded
}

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
	if t.sizes != nil {
		heading = join(heading, ink(dim, "SEEN").fit(sizeWidth))
	}
	if t.tag == 0 {
		return join(heading, ink(dim, "EVENT"))
	}
	return join(heading, ink(dim, "MINION").fit(t.minion), ink(dim, "TAG").fit(t.tag), ink(dim, "SUMMARY"))
}

func (t eventTable) row(e *fleet.Entry) line {
	row := join(ink(dim, e.Time.In(t.Zone).Format(t.layout)+" "), fitEnds(t.sourceStyle(e.Source), e.Source, t.source), blank(1))
	note := t.class
	if t.sizes != nil {
		note += sizeWidth
	}
	switch {
	case e.Gap:
		return join(row, blank(2), ink(alarm, " gap ").fit(note), ink(bad, e.Note))
	case e.Note != "":
		return join(row, blank(2), ink(good, "back").fit(note), ink(good, e.Note))
	}
	link := blank(2)
	if e.Group() == t.group {
		link = ink(accent, "• ")
	}
	row = join(row, link, classLabel(e.Verdict.Class, t.tag > 0).fit(t.class))
	if size := t.sizes[e.Group()]; t.sizes != nil && size > 1 {
		row = join(row, ink(accent, fmt.Sprintf("×%d", size)).fit(sizeWidth))
	} else if t.sizes != nil {
		row = join(row, blank(sizeWidth))
	}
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
