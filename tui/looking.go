package tui

import (
	"context"
	"slices"
	"strings"

	"brine/backend/act"
	"brine/backend/fleet"
	"brine/backend/source"
	"brine/views"
)

// lookingBindings are the keys that dig into connections, events, pillar and the timeline.
func lookingBindings() []binding {
	const section = "This view"
	connections, events, pillar := in(views.Connections), in(views.Events), in(views.Pillar)
	return []binding{
		{keys: []string{"b"}, section: section, help: "group by cause, os, or not", hint: "group", when: connections, do: (*model).cycleGrouping},
		{keys: []string{"enter"}, section: section, help: "open or close the group", hint: "open, close",
			when: func(m *model) bool { return m.frame.Group != "" }, do: (*model).toggleGroup},
		{keys: []string{"z"}, section: section, help: "fold each group into a row", hint: "fold", when: events,
			do: toggle(func(s *views.State) *bool { return &s.Stream.Folded })},
		{keys: []string{"H"}, section: section, help: "search history for the filter", hint: "history", when: events, do: (*model).searchHistory},
		{keys: []string{"o"}, section: section, help: "noisiest tags and minions", hint: "noisiest", when: events, do: (*model).toggleNoise},
		{keys: []string{"J"}, section: section, help: "detail as JSON, or YAML", when: events, do: toggle(func(s *views.State) *bool { return &s.Stream.JSON })},
		{keys: []string{"enter"}, section: section, help: "its events", hint: "events", when: func(m *model) bool { return m.frame.Words != "" }, do: (*model).openLoud},
		{keys: []string{"s"}, section: section, help: "only the stale and failing", hint: "stale", when: pillar,
			do: toggle(func(s *views.State) *bool { return &s.PillarMode.Troubled })},
		{keys: []string{"v"}, section: section, help: "what it holds against what it should", hint: "held", when: pillar, do: (*model).toggleHolding},
		{keys: []string{"c"}, section: section, help: "compare other minions with it", hint: "compare", when: pillar, do: (*model).toggleAgainst},
		{keys: []string{"A"}, section: section, help: "ask what pillar is held", acts: true, when: pillar, do: (*model).askHolding},
		{keys: []string{"i"}, section: section, help: "all incidents, or the lanes", hint: "incidents", when: in(views.Timeline), do: (*model).toggleIncidents},
		{keys: []string{"enter"}, section: section, help: "the events of that moment", hint: "its events",
			when: func(m *model) bool { return m.frame.Incident != nil }, do: (*model).openMoment},
	}
}

// leaveMode backs out of one of the modes above, and reports whether there was one.
func (m *model) leaveMode() bool {
	switch s := &m.state; {
	case s.View == views.Connections && s.Grouping.On:
		s.Grouping = views.Grouping{}
	case s.View == views.Events && s.Stream.Noise:
		m.toggleNoise("")
	case s.View == views.Events && s.Stream.Search != nil:
		if m.follow(); m.searchedFrom != views.Events {
			m.show(m.searchedFrom)
		}
		s.Stream.Search = nil
	case s.View == views.Pillar && (s.PillarMode.Holding || s.PillarMode.Against != ""):
		m.compareGenerations()
	case s.View == views.Pillar && s.PillarMode.Troubled:
		s.PillarMode.Troubled = false
	case s.View == views.Timeline && s.OnlyIncidents:
		m.toggleIncidents("")
	default:
		return false
	}
	return true
}

// restart puts the cursor at the start of a list that has other rows now.
func (m *model) restart() {
	*m.place(), m.state.InDetail, m.state.Expanded = views.Place{}, false, false
}

func (m *model) cycleGrouping(string) {
	switch g := m.state.Grouping; {
	case !g.On:
		m.groupBy("")
	case g.Grain == "":
		m.groupBy("os")
		m.state.Message = "For another grain, write :group GRAIN."
	default:
		m.state.Grouping = views.Grouping{}
	}
}

func (m *model) groupBy(grain string) {
	m.show(views.Connections)
	m.state.Grouping = views.Grouping{On: true, Grain: grain, Toggled: map[string]bool{}}
	*m.place() = views.Place{Filter: m.place().Filter}
}

func (m *model) toggleGroup(string) {
	m.choose(m.place().Index)
	m.state.Grouping.Toggled[m.frame.Group] = !m.state.Grouping.Toggled[m.frame.Group]
}

func (m *model) toggleNoise(string) {
	m.restart()
	m.state.Paused, m.state.Stream.Search, m.state.Stream.Noise = nil, nil, !m.state.Stream.Noise
}

func (m *model) openLoud(string) {
	m.toggleNoise("")
	m.place().Filter = m.frame.Words
}

func (m *model) toggleIncidents(string) {
	m.restart()
	m.state.OnlyIncidents = !m.state.OnlyIncidents
}

// searchHistory looks for the filter's words in all that is stored or, pressed again, goes further back.
func (m *model) searchHistory(string) {
	filter := strings.TrimSpace(m.place().Filter)
	switch last := m.state.Stream.Search; {
	case strings.HasPrefix(filter, "!"):
		m.state.Message = "History cannot be searched for what an event lacks. Take the ! off the filter."
	case last == nil || filter != "":
		m.searchedFrom = views.Events
		m.search(strings.TrimSpace("all stored "+filter), source.Query{Words: strings.Fields(filter)})
	case last.Pending:
	case last.More:
		query := last.Query
		query.Before = last.Entries[0].Time
		m.search(last.Title, query)
	default:
		m.state.Message = "Nothing older matches."
	}
}

func (m *model) openMoment(string) {
	m.choose(m.place().Index)
	m.searchedFrom = views.Timeline
	m.state.OnlyDuplicates = false
	m.search(views.MomentTitle(m.frame.Incident, m.state.Zone), m.frame.Incident.Around())
}

func (m *model) search(title string, query source.Query) {
	search := &views.Search{Title: title, Query: query}
	if !m.searchOn(search, m.snapshot) {
		return
	}
	m.show(views.Events)
	m.restart()
	m.state.Paused, m.state.Stream.Noise, m.state.Stream.Search = nil, false, search
}

// searchOn takes a search to its next pause, and from there on for as long as it is shown. It ends any other.
func (m *model) searchOn(search *views.Search, snapshot *fleet.Snapshot) bool {
	archives, query, sofar := m.archives, search.Query, search.Recalled
	ctx, cancel := context.WithCancel(context.Background())
	if search.Pending = m.later(func(quitting context.Context) answer {
		defer cancel()
		defer context.AfterFunc(quitting, cancel)()
		found := snapshot.Recall(ctx, archives, query, sofar)
		return func(m *model) {
			if m.showFound(search, found); m.state.Stream.Search == search && !found.Paused.IsZero() {
				m.searchOn(search, snapshot)
			}
		}
	}); !search.Pending {
		cancel()
		return false
	}
	if m.stopSearch != nil {
		m.stopSearch()
	}
	m.stopSearch = cancel
	return true
}

// showFound starts a moment's events at the incident itself, and any other search at its newest.
func (m *model) showFound(search *views.Search, found fleet.Recalled) {
	search.Recalled, search.Pending = found, false
	if m.state.Stream.Search != search || search.Query.Since.IsZero() {
		return
	}
	start := search.Query.Since.Add(fleet.MomentMargin)
	if i := slices.IndexFunc(found.Entries, func(e *fleet.Entry) bool { return !e.Time.Before(start) }); i >= 0 {
		place := &m.state.Places[views.Events]
		place.Selected, place.Index, place.Top = views.EntryKey(found.Entries[i]), i, max(0, i-1)
	}
}

// compareGenerations is what the pillar view does unless it is told to compare something else.
func (m *model) compareGenerations() {
	m.state.PillarMode.Holding, m.state.PillarMode.Against, m.state.AcrossMasters, m.place().Scroll = false, "", false, 0
}

func (m *model) toggleAcrossMasters(string) {
	was := m.state.AcrossMasters
	m.compareGenerations()
	m.state.AcrossMasters = !was
}

func (m *model) toggleHolding(string) {
	was := m.state.PillarMode.Holding
	m.compareGenerations()
	m.state.PillarMode.Holding = !was
}

func (m *model) toggleAgainst(string) {
	was := m.state.PillarMode.Against
	if m.compareGenerations(); m.frame.Minion != nil && m.frame.Minion.ID != was {
		m.state.PillarMode.Against = m.frame.Minion.ID
	}
}

// askHolding asks the chosen minions or, from the stale list with none marked, all that do not report it.
func (m *model) askHolding(string) {
	var whom act.Whom
	if m.state.PillarMode.Troubled && m.state.Target == "" && len(m.state.Marked) == 0 {
		for i := range m.snapshot.Minions {
			if minion := &m.snapshot.Minions[i]; minion.Report == nil {
				whom.Minions = append(whom.Minions, minion.ID)
			}
		}
	}
	if chosen := len(whom.Minions) > 0; !chosen {
		if whom, chosen = m.whom(""); !chosen {
			return
		}
		m.holdSelection()
		m.state.PillarMode.Holding, m.state.PillarMode.Against = true, ""
	}
	m.propose(proposal{
		Order: act.Order{Whom: whom, Fun: strings.Join(fleet.HoldingCheck(), ","), Apart: true},
		verb:  "ask", what: "Ask for the pillar held by", stay: true,
		warning: "The answers put pillar values, secrets included, on the master's event bus and in its job cache.",
	})
}
