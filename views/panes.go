package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// page is a view: a list, and a pane with the detail of its selected row.
type page struct {
	name      string
	total     int // rows before the filter
	matching  int // after it, where that is not the number of rows
	status    line
	legend    func(drawn []line) line // may be nil
	empty     []line
	rows      int
	key       func(row int) string
	follow    bool // with nothing selected, the last row is
	listWidth int  // above 0, the detail is beside the list and not under it
	maxShare  int  // otherwise the most of the height, in percent, that the list may take
	minShare  int

	// draw is given the list's inner width and the selected row. It returns the heading and a way to draw a row.
	draw   func(width, selected int) (heading line, row func(row int) line)
	detail func(row, width int, frame *Frame) detail
}

type detail struct {
	title, status line
	rows          []line
	indent        int // of wrapped rows
}

func (d detail) text() string {
	var text strings.Builder
	for _, row := range append([]line{d.title}, d.rows...) {
		text.WriteString(strings.TrimRight(row.String(), " ") + "\n")
	}
	return text.String()
}

// A longer detail is cut, and says so.
const maxDetailRows = 5000

func (s screen) body(p page, height int, frame *Frame) []line {
	frame.Rows, frame.Key = p.rows, p.key
	frame.Place.Index = p.find(frame.Place)
	list := box{width: s.Width, height: height, focused: !s.InDetail}
	if p.rows == 0 {
		list.focused = true
		return s.drawList(p, list, frame)
	}
	side := box{width: s.Width, height: height, focused: s.InDetail}
	const chrome, leastDetail = 3, 4 // borders and heading; borders and two rows
	switch {
	case s.Expanded || s.InDetail && height < 2*leastDetail+chrome:
		return s.drawDetail(p, side, frame)
	case p.listWidth > 0:
		list.width, side.width = p.listWidth, s.Width-p.listWidth
		rows, beside := s.drawList(p, list, frame), s.drawDetail(p, side, frame)
		for y := range rows {
			rows[y] = join(rows[y], beside[y])
		}
		return rows
	case height < 2*leastDetail+chrome:
		s.drawDetail(p, side, frame)
		return s.drawList(p, list, frame)
	}
	list.height = min(max(p.rows+chrome, height*p.minShare/100), height*p.maxShare/100, height-leastDetail)
	side.height = height - list.height
	return append(s.drawList(p, list, frame), s.drawDetail(p, side, frame)...)
}

// find is the selected row: by its key if that is still there, or else by its last position.
func (p page) find(place Place) int {
	if place.Selected == "" {
		if p.follow {
			return max(0, p.rows-1)
		}
		return 0
	}
	near := max(0, min(place.Index, p.rows-1))
	for i := range p.rows {
		if row := (near + i) % p.rows; p.key(row) == place.Selected {
			return row
		}
	}
	return near
}

func (s screen) drawList(p page, pane box, frame *Frame) []line {
	place := &frame.Place
	pane.title, pane.status = join(ink(pane.titleStyle(), p.name), ink(dim, fmt.Sprintf(" %d", p.total))), p.status
	if place.Filter != "" {
		pane.title = join(ink(pane.titleStyle(), p.name), ink(dim, fmt.Sprintf(" %d of %d ", cmp.Or(p.matching, p.rows), p.total)), ink(warn, "/"+place.Filter))
	}
	width := pane.width - 4
	if p.rows == 0 {
		if place.Filter != "" && p.total > 0 {
			p.empty = []line{ink(dim, "Nothing matches the filter. Press esc to clear it.")}
		}
		pane.rows = []line{nil}
		for _, row := range p.empty {
			pane.rows = append(pane.rows, row.wrap(width, 2)...)
		}
		return pane.draw()
	}
	frame.Page = pane.height - 3
	place.Top = max(0, min(place.Top, place.Index, p.rows-frame.Page), place.Index-frame.Page+1)
	heading, row := p.draw(width, place.Index)
	pane.rows = []line{heading}
	for i := place.Top; i < min(p.rows, place.Top+frame.Page); i++ {
		if pane.rows = append(pane.rows, row(i)); len(s.Marked) > 0 && s.Marked[p.key(i)] {
			pane.marked = append(pane.marked, len(pane.rows)-1)
		}
	}
	if p.legend != nil {
		pane.legend = p.legend(pane.rows)
	}
	pane.selected = 1 + place.Index - place.Top
	if p.rows > frame.Page {
		pane.position = fmt.Sprintf("%d/%d", place.Index+1, p.rows)
	}
	return pane.draw()
}

func (s screen) drawDetail(p page, pane box, frame *Frame) []line {
	width := pane.width - 4
	d := p.detail(frame.Place.Index, width, frame)
	pane.title, pane.status, frame.DetailText = d.title, d.status, d.text
	var rows []line
	for i, row := range d.rows {
		if len(rows) >= maxDetailRows {
			rows = append(rows, ink(warn, fmt.Sprintf("… and %s not shown", count(len(d.rows)-i, "more line"))))
			break
		}
		if s.NoWrap || row.width() <= width {
			rows = append(rows, row)
		} else {
			text := row.String()
			rows = append(rows, row.wrap(width, max(d.indent, 2+len(text)-len(strings.TrimLeft(text, " "))))...)
		}
	}
	frame.Place.Scroll, frame.DetailPage = pane.scroll(rows, frame.Place.Scroll), pane.height-2
	return pane.draw()
}

// box is a pane with a border.
type box struct {
	width, height int
	focused       bool
	title, status line // in the top border
	legend        line // in the bottom border, with position
	position      string
	rows          []line
	marked        []int
	selected      int // 0 for none, as that is the heading
}

func (b *box) titleStyle() style {
	if b.focused {
		return accent
	}
	return strong
}

// scroll shows rows from an offset, and returns that offset brought into range.
func (b *box) scroll(rows []line, offset int) int {
	room := b.height - 2
	offset = max(0, min(offset, len(rows)-room))
	b.rows = rows[offset:]
	if len(rows) > room {
		b.position = fmt.Sprintf("%d-%d of %d", offset+1, offset+room, len(rows))
	}
	return offset
}

func (b *box) draw() []line {
	edge, highlight := border, idleCursor
	if b.focused {
		edge, highlight = accent, cursor
	}
	rows := []line{b.rule(edge, "╭", b.title, b.status, "╮")}
	for y := range b.height - 2 {
		var row line
		if y < len(b.rows) {
			row = b.rows[y]
		}
		inner := join(blank(1), row.fit(b.width-4), blank(1))
		if y == b.selected && y > 0 {
			inner = join(ink(plain, "▸"), inner[1:]).restyled(highlight)
		}
		if slices.Contains(b.marked, y) {
			_, rest := inner.split(1)
			inner = join(ink(caution, "+"), rest)
		}
		rows = append(rows, join(ink(edge, "│"), inner, ink(edge, "│")))
	}
	return append(rows, b.rule(edge, "╰", b.legend, ink(dim, b.position), "╯"))
}

func (b *box) rule(edge style, opening string, left, right line, closing string) line {
	pad := func(l line, room int) line {
		if len(l) == 0 || room < 6 {
			return nil
		}
		return join(blank(1), l.clip(room-2), blank(1))
	}
	room := b.width - 4
	right = pad(right, max(room/2, room-left.width()-3))
	left = pad(left, room-right.width()-1)
	fill := strings.Repeat("─", room-left.width()-right.width())
	return join(ink(edge, opening+"─"), left, ink(edge, fill), right, ink(edge, "─"+closing))
}
