package tui

import (
	"math"
	"slices"

	"brine/backend/fleet"
	"brine/views"
)

// distance is how far a key moves, given the rows in a page.
func distance(key string, page int) int {
	switch key {
	case "up", "k", "left", "h":
		return -1
	case "pgup":
		return -page
	case "pgdown":
		return page
	case "g", "home":
		return -math.MaxInt32
	case "G", "end":
		return math.MaxInt32
	}
	return 1
}

func (m *model) move(key string) {
	switch {
	case m.helping:
		m.state.HelpScroll = max(0, m.state.HelpScroll+distance(key, m.frame.DetailPage))
	case m.state.InDetail:
		m.place().Scroll = max(0, m.place().Scroll+distance(key, m.frame.DetailPage))
	case m.state.View == views.Events && (key == "G" || key == "end"):
		m.follow()
	case m.frame.Rows > 0:
		row := max(0, min(m.place().Index+distance(key, m.frame.Page), m.frame.Rows-1))
		if m.state.View != views.Events || row != m.place().Index {
			m.choose(row)
		}
	}
}

// choose puts the cursor on a row, and keeps it on that row's identity from now on.
func (m *model) choose(row int) {
	place := m.place()
	if row != place.Index {
		place.Scroll, m.state.Generation = 0, 0
	}
	place.Selected, place.Index = m.frame.Key(row), row
	if m.state.View == views.Events && m.state.Paused == nil {
		m.state.Paused = m.snapshot
	}
}

func (m *model) follow() {
	m.state.Paused, m.place().Selected, m.place().Scroll = nil, "", 0
}

func (m *model) togglePause(string) {
	switch {
	case m.state.Paused != nil:
		m.follow()
	case m.frame.Rows > 0:
		m.choose(m.place().Index)
	default:
		m.state.Paused = m.snapshot
	}
}

// enterDetail holds the selection still, so that the detail does not change under the reader.
func (m *model) enterDetail() bool {
	if m.helping || m.frame.Rows == 0 {
		return false
	}
	m.choose(m.place().Index)
	m.state.InDetail = true
	return true
}

func (m *model) switchPane(string) {
	if m.state.InDetail {
		m.state.InDetail, m.state.Expanded = false, false
	} else {
		m.enterDetail()
	}
}

func (m *model) expand(string) { m.state.Expanded = m.enterDetail() }

func (m *model) back(string) {
	switch state := &m.state; {
	case m.helping:
		m.helping = false
	case state.InDetail:
		state.InDetail, state.Expanded = false, false
	case m.place().Filter != "":
		m.place().Filter = ""
	case state.View == views.Events && state.OnlyDuplicates:
		state.OnlyDuplicates = false
	case m.leaveMode():
	case state.View == views.Events:
		m.follow()
	case state.View == views.Jobs && !m.inJobList():
		m.backToJobList()
	case state.View == views.Jobs:
		state.JobsView.Failures = false
	case state.View == views.Keys:
		state.KeysView = views.KeysState{}
	case state.View == views.Pillar:
		state.AcrossMasters, state.Generation = false, 0
	}
}

// show changes view. What was revealed is masked again.
func (m *model) show(view views.View) {
	m.state.Reveal = m.state.Reveal && view == m.state.View
	m.state.View, m.state.InDetail, m.state.Expanded, m.helping = view, false, false, false
}

func (m *model) openMinion(key string) {
	minion := m.frame.Minion
	if minion == nil {
		m.state.Message = "Select a minion first."
		return
	}
	switch key {
	case "e":
		m.show(views.Events)
		m.follow()
		m.place().Filter, m.state.Stream.Search, m.state.Stream.Noise = minion.ID, nil, false
	case "p":
		m.show(views.Pillar)
		*m.place(), m.state.PillarMode = views.Place{Selected: minion.ID}, views.PillarMode{}
	default:
		m.show(views.Timeline)
		*m.place(), m.state.OnlyIncidents = views.Place{Selected: views.LaneKey(minion)}, false
	}
}

func (m *model) chooseMaster(key string) {
	m.state.Column = max(0, min(m.state.Column+distance(key, 1), len(m.snapshot.Masters)-1))
}

func (m *model) chooseGeneration(key string) {
	minion := m.frame.Minion
	if minion == nil || len(minion.Generations) == 0 {
		return
	}
	m.choose(m.place().Index)
	m.compareGenerations()
	i := max(0, views.ChosenGeneration(minion, m.state.Generation)+distance(key, 1))
	if m.state.Generation = 0; i < len(minion.Generations)-1 {
		m.state.Generation = minion.Generations[i].Serial
	}
}

func (m *model) goToFirst(string) {
	entry := m.frame.Entry
	if entry == nil || entry.Verdict.First == 0 {
		m.state.Message = "No earlier event is known to be the same as this one."
		return
	}
	m.choose(m.place().Index)
	all := m.state.Entries(m.snapshot)
	i := slices.IndexFunc(all, func(e *fleet.Entry) bool { return e.Verdict.Number == entry.Verdict.First })
	if i < 0 {
		m.state.Message = "Its first has left the scrollback."
		return
	}
	place := m.place()
	place.Selected, place.Scroll = views.EntryKey(all[i]), 0
	for row := range m.frame.Rows {
		if m.frame.Key(row) == place.Selected {
			return
		}
	}
	place.Filter, m.state.OnlyDuplicates, m.state.Stream.Folded = "", false, false // they hide it
}

func (m *model) zoom(key string) {
	windows := views.Windows()
	i := slices.Index(windows, m.frame.Window)
	switch key {
	case "0":
		m.state.Window = 0
	case "-":
		m.state.Window = windows[min(i+1, len(windows)-1)]
	default:
		m.state.Window = windows[max(i-1, 0)]
	}
}
