package views

import (
	"fmt"
	"time"
)

// tabs is the first row. As room runs out it gives up the zone, the padding, the program's name, and then the names of the other views.
func (s screen) tabs() line {
	now, name := s.Now.In(s.Zone), ink(accent, " brine ")
	clock := spaced(" ", s.badge(), ink(dim, now.Format(time.TimeOnly+" ")))
	layouts := [][2]line{
		{join(name, s.viewNames("  ", true)), join(clock, ink(dim, now.Format("MST ")))},
		{join(name, s.viewNames("  ", true)), clock},
		{join(name, s.viewNames(" ", true)), clock},
		{s.viewNames(" ", true), clock},
		{s.viewNames(" ", false), clock},
	}
	for _, layout := range layouts {
		if layout[0].width()+layout[1].width() < s.Width {
			return between(layout[0], layout[1], s.Width)
		}
	}
	return between(s.viewNames(" ", false), s.badge(), s.Width)
}

// viewNames lets the chosen view's highlight take a cell of the gap on each side, so that no name moves.
func (s screen) viewNames(gap string, named bool) (tabs line) {
	for view := range ViewCount {
		before := gap
		if view == 0 {
			before = " "
		} else if view-1 == s.View {
			before = gap[1:]
		}
		switch number := fmt.Sprint(int(view + 1)); {
		case view == s.View:
			tabs = join(tabs, ink(plain, before[1:]), ink(cursor, " "+number+" "+view.String()+" "))
		case named:
			tabs = join(tabs, ink(dim, before+number+" "), ink(plain, view.String()))
		default:
			tabs = join(tabs, ink(dim, before+number))
		}
	}
	if s.View != ViewCount-1 {
		tabs = join(tabs, blank(1))
	}
	return tabs
}

func (s screen) badge() line {
	switch {
	case s.Reveal:
		return ink(alarm, " revealed ")
	case s.Playback != "":
		return ink(caution, " "+s.Playback+" ")
	case s.replaying():
		return ink(caution, " recording ")
	case s.ReadOnly:
		return ink(idleCursor, " read-only ")
	}
	return nil
}

// keyCounts are what the Keys view adds to the counts that need attention.
func (s screen) keyCounts() (parts []line) {
	if n := s.Agreement.Pending; n > 0 {
		parts = append(parts, ink(warn, count(n, "key")+" pending"))
	}
	if n := s.Agreement.Disputed; n > 0 {
		parts = append(parts, ink(warn, count(n, "disagreement")))
	}
	return parts
}

// reminders start the footer: what the next action is aimed at, where that is not the selected row, and failures that may have gone unseen.
func (s screen) reminders() (badges line) {
	if s.Target != "" {
		badges = ink(caution, " target "+shorten(s.Target, 24)+" ")
	} else if len(s.Marked) > 0 {
		badges = ink(caution, fmt.Sprintf(" %d marked ", len(s.Marked)))
	}
	if s.Unread > 0 {
		badges = join(badges, ink(alarm, fmt.Sprintf(" %d failed :log ", s.Unread)))
	}
	return badges
}
