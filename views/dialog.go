package views

import (
	"fmt"
	"slices"
	"strings"
)

// Dialog is a box over the view: a menu, a question or a list.
type Dialog struct {
	Title  string
	Danger bool
	Rows   []DialogRow
	Ask    string // the last row, which never scrolls away
	Typed  *string
	Scroll int
}

// DialogRow is a label and its text, or its names. Without either it is a blank row.
type DialogRow struct {
	Label, Text string
	Names       []string
	Tone        Tone
}

// Tone is how much a row should stand out.
type Tone uint8

// The tones.
const (
	Plain Tone = iota
	Quiet
	Warning
)

// overlay draws the dialog over the middle of the rows.
func (s screen) overlay(rows []line, frame *Frame) []line {
	d := s.Dialog
	width := min(s.Width-2, max(76, min(s.Width*2/3, 120)))
	body, ask := d.body(width-4), ink(strong, d.Ask)
	if d.Typed != nil {
		ask = join(ask, blank(1), ink(plain, *d.Typed), ink(cursor, " "))
	}
	var foot []line
	if d.Ask != "" {
		foot = append([]line{nil}, ask.wrap(width-4, 0)...)
	}
	pane := box{title: ink(accent, d.Title), width: width, height: max(3, min(len(body)+2, len(rows)-len(foot))), focused: true}
	if d.Danger {
		pane.title = ink(alarm, " "+d.Title+" ")
	}
	frame.DialogScroll, frame.DetailPage = pane.scroll(body, d.Scroll), pane.height-2
	pane.rows = slices.Concat(pane.rows[:min(len(pane.rows), pane.height-2)], foot)
	pane.height += len(foot)
	for y := range rows {
		rows[y] = rows[y].restyled(border)
	}
	left, top := (s.Width-width)/2, max(0, (len(rows)-pane.height)/3)
	for y, row := range pane.draw() {
		if top+y < len(rows) {
			before, _ := rows[top+y].split(left)
			_, after := rows[top+y].split(left + width)
			if room := s.Width - left - width; after.width() > room {
				after = nil // a wide character lies across the edge
			}
			rows[top+y] = join(before.fit(left), row, after)
		}
	}
	return rows
}

func (d *Dialog) body(width int) (rows []line) {
	const maxNames = 1000
	indent := 0
	for _, row := range d.Rows {
		if row.Label != "" {
			indent = min(width/3, max(indent, cells(Clean(row.Label))+2))
		}
	}
	for _, row := range d.Rows {
		text := row.Text + strings.Join(row.Names[:min(len(row.Names), maxNames)], " ")
		if len(row.Names) > maxNames {
			text += fmt.Sprintf(" and %d more", len(row.Names)-maxNames)
		}
		look, label := [...]style{plain, dim, warn}[row.Tone], accent
		if row.Tone != Plain {
			label = look
		}
		for i, part := range strings.Split(text, "\n") {
			start := blank(indent)
			if i == 0 && row.Label != "" {
				start = join(fitEnds(label, row.Label, indent-2), blank(2))
			}
			rows = append(rows, join(start, ink(look, part)).wrap(width, indent)...)
		}
	}
	return rows
}
