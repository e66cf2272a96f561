package views

import (
	"fmt"
	"strings"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
)

// Below this size there is only a message.
const minWidth, minHeight = 40, 10

// screen is what one frame is drawn from.
type screen struct {
	*fleet.Snapshot
	*State
	filter filter
}

// Render draws one frame, exactly State.Height rows of State.Width cells.
func Render(snapshot *fleet.Snapshot, state *State) Frame {
	s := screen{snapshot, state, newFilter(state.Places[state.View].Filter)}
	frame := Frame{Place: state.Places[state.View]}
	var rows []line
	if s.Width < minWidth || s.Height < minHeight {
		rows = ink(plain, fmt.Sprintf("The window is too small: brine needs %dx%d.", minWidth, minHeight)).wrap(s.Width, 0)
	} else {
		top, bottom := []line{s.tabs(), s.health()}, s.footer()
		height := s.Height - len(top) - len(bottom)
		if s.Help != nil {
			rows = s.help(height, &frame)
		} else {
			rows = s.body(s.page(), height, &frame)
		}
		if s.Dialog != nil {
			rows = s.overlay(rows, &frame)
		}
		rows = append(append(top, rows...), bottom...)
	}
	var out strings.Builder
	for i := range s.Height {
		var row line
		if i < len(rows) {
			row = rows[i]
		}
		if i > 0 {
			out.WriteByte('\n')
		}
		s.Palette.paint(&out, row.fit(s.Width))
	}
	frame.Text = out.String()
	return frame
}

func (s screen) page() page {
	switch s.View {
	case Events:
		return s.eventsPage()
	case Pillar:
		return s.pillarPage()
	case Timeline:
		return s.timelinePage()
	case Jobs:
		return s.jobsPage()
	case Keys:
		return s.keysPage()
	}
	return s.connectionsPage()
}

func (s screen) replaying() bool {
	for _, master := range s.Masters {
		if master.Watched && !master.Recorded {
			return false
		}
	}
	return len(s.Masters) > 0
}

// health shows each source, and the counts that need attention.
func (s screen) health() line {
	var troubled, well line
	all := blank(1)
	for column := range s.Masters {
		if master := &s.Masters[column]; master.Watched {
			status := join(s.sourceStatus(column), blank(2))
			if all = join(all, status); master.Connected() && master.Notice == "" {
				well = join(well, status)
			} else {
				troubled = join(troubled, status)
			}
		}
	}
	counts := s.counts()
	if all.width()+counts.width() > s.Width {
		all, counts = join(blank(1), troubled, well), terse(counts)
	}
	return between(all, counts.clip(max(s.Width/2, s.Width-all.width()-1)), s.Width)
}

// terse shortens the counts, so that a narrow screen loses their words before it loses one of them.
func terse(counts line) line {
	shorter := strings.NewReplacer(" · ", "  ", " problems", "", " problem", "", " errors", "", " error", "",
		"duplicates", "dup", "duplicate", "dup", "disagreements", "disagree", "disagreement", "disagree", " keys ", " ", " key ", " ")
	for i := range counts {
		counts[i].text = shorter.Replace(counts[i].text)
	}
	return counts
}

func (s screen) sourceStatus(column int) line {
	master := &s.Masters[column]
	name := ink(masterStyle(column), master.Name).clip(24)
	if master.Skewed() {
		name = join(name, ink(warn, " clock "+signed(master.Skew.Ahead)))
	}
	switch gap, down := master.Down(); {
	case down && master.Through != "":
		return join(ink(bad, "✕ "), name, ink(bad, " unseen "+age(s.Now.Sub(gap.From))))
	case down:
		return join(ink(bad, "✕ "), name, ink(bad, " down "+age(s.Now.Sub(gap.From))))
	case !master.Connected():
		return join(ink(dim, "◌ "), name)
	case strings.HasPrefix(master.Notice, source.CutOff):
		return join(ink(warn, "! "), name, ink(warn, " "+source.CutOff))
	case master.Notice != "":
		return join(ink(warn, "! "), name)
	}
	return join(ink(good, "● "), name)
}

func (s screen) counts() line {
	var conditions [fleet.Connected + 1]int
	oldPillars := 0
	for i := range s.Minions {
		conditions[s.Minions[i].Condition]++
		if s.Minions[i].Pillar.NeedsAttention() {
			oldPillars++
		}
	}
	var parts []line
	for condition, n := range conditions[:fleet.Starting] {
		if n > 0 {
			parts = append(parts, ink(conditionStyle(fleet.Condition(condition)), fmt.Sprintf("%d %s", n, fleet.Condition(condition))))
		}
	}
	if oldPillars > 0 {
		parts = append(parts, ink(warn, count(oldPillars, "pillar problem")))
	}
	if n := s.Totals.ReactorErrors; n > 0 {
		parts = append(parts, ink(bad, count(int(n), "reactor error")))
	}
	if n := s.Totals.Overloads; n > 0 {
		parts = append(parts, ink(warn, count(int(n), "overload report")))
	}
	if n := s.Totals.Duplicates; n > 0 {
		parts = append(parts, ink(warn, count(int(n), "duplicate")))
	}
	parts = append(parts, s.keyCounts()...)
	if s.Overflowed {
		parts = append(parts, ink(warn, fmt.Sprintf("only the first %d minions", fleet.MaxMinions)))
	}
	if len(s.Minions) > 0 {
		parts = append(parts, ink(dim, fmt.Sprintf("%d/%d ok", conditions[fleet.Connected], len(s.Minions))))
	}
	return join(spaced(" · ", parts...), blank(1))
}

func (s screen) footer() []line {
	var rows []line
	if s.Height >= 16 && len(s.ExtraHints) > 0 {
		rows = append(rows, join(ink(cursor, " demo "), blank(1), ink(strong, s.Banner)), hintLine(s.ExtraHints, 0, s.Width))
	}
	switch {
	case s.Prompt != "":
		typed := ink(plain, s.Prompt[1:])
		if over := typed.width() - (s.Width - 4); over > 0 {
			_, typed = typed.split(over)
		}
		return append(rows, join(ink(accent, " "+s.Prompt[:1]), typed, ink(cursor, " "), ink(dim, s.Completion)))
	case s.Message != "":
		return append(rows, ink(warn, " "+s.Message))
	}
	reminders := s.reminders().clip(s.Width / 2)
	return append(rows, join(reminders, hintLine(s.Hints, 2, s.Width-reminders.width())))
}

// hintLine shows as many hints as fit. The last few always do, at the right.
func hintLine(hints []Hint, pinned, width int) line {
	draw := func(hint Hint) line { return join(ink(accent, " "+hint.Key), ink(dim, " "+hint.Label+" ")) }
	var left, right line
	free := max(0, len(hints)-pinned)
	for _, hint := range hints[free:] {
		right = join(right, draw(hint))
	}
	for _, hint := range hints[:free] {
		if longer := join(left, draw(hint)); longer.width()+right.width() <= width {
			left = longer
		}
	}
	return join(left.fit(width-right.width()), right)
}

func (s screen) help(height int, frame *Frame) []line {
	const columnWidth = 38
	columns := make([][]line, max(1, min(len(s.Help), (s.Width-4)/columnWidth)))
	width := min(60, (s.Width-4)/len(columns))
	for _, section := range s.Help {
		shortest := 0
		for i := range columns {
			if len(columns[i]) < len(columns[shortest]) {
				shortest = i
			}
		}
		columns[shortest] = append(columns[shortest], ink(strong, section.Title))
		keyWidth := 0
		for _, hint := range section.Hints {
			keyWidth = max(keyWidth, cells(hint.Key)+2)
		}
		for _, hint := range section.Hints {
			columns[shortest] = append(columns[shortest], join(ink(accent, hint.Key).fit(keyWidth), ink(plain, hint.Label)).wrap(width-2, keyWidth)...)
		}
		columns[shortest] = append(columns[shortest], nil)
	}
	var rows []line
	for i, column := range columns {
		for y, row := range column[:max(0, len(column)-1)] {
			if y >= len(rows) {
				rows = append(rows, nil)
			}
			rows[y] = join(rows[y].fit(i*width), row)
		}
	}
	pane := box{title: ink(accent, "Help"), width: s.Width, height: height, focused: true}
	frame.HelpScroll, frame.DetailPage = pane.scroll(rows, s.HelpScroll), height-2
	return pane.draw()
}

// clock shows a time of day, with the date if that is not today.
func (s screen) clock(t time.Time) string {
	t, now := t.In(s.Zone), s.Now.In(s.Zone)
	if t.YearDay() != now.YearDay() || t.Year() != now.Year() {
		return t.Format("Jan _2 15:04:05")
	}
	return t.Format(time.TimeOnly)
}

// nothing explains an empty list: a source that is down is not the same as a quiet fleet.
func (s screen) nothing(quiet ...string) []line {
	var rows []line
	reading := false
	for column := range s.Masters {
		master := &s.Masters[column]
		reading = reading || master.Connected()
		if gap, down := master.Down(); down {
			rows = append(rows, join(s.sourceStatus(column), ink(plain, ": "+gap.Reason)))
		} else if master.Notice != "" {
			rows = append(rows, join(s.sourceStatus(column), ink(plain, ": "+master.Notice)))
		}
	}
	switch {
	case reading || s.replaying():
		for _, text := range quiet {
			rows = append(rows, ink(dim, text))
		}
	case len(rows) > 0:
		rows = append(rows, ink(dim, "No source is up, so nothing is known. The console keeps trying."))
	default:
		rows = append(rows, ink(dim, "Connecting…"))
	}
	return rows
}
