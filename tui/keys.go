package tui

import (
	"cmp"
	"slices"

	"brine/views"
)

// binding is a key with all that is said about it. The footer and the help screen are made from these.
type binding struct {
	keys    []string
	shown   string // how to write the keys, if not as the first of them
	section string
	help    string
	hint    string // for the footer; empty for the keys that matter less
	acts    bool   // on the fleet, so a read-only console lacks it
	when    func(*model) bool
	do      func(m *model, key string)
}

func (b binding) applies(m *model) bool { return b.when == nil || b.when(m) }

func (b binding) answers(m *model, key string) bool {
	return slices.Contains(b.keys, key) && b.applies(m)
}

// offers is false also for a binding whose key an earlier one takes.
func (m *model) offers(b binding) bool {
	i := slices.IndexFunc(m.bindings, func(other binding) bool { return other.answers(m, b.keys[0]) })
	return i >= 0 && m.bindings[i].help == b.help
}

func in(wanted ...views.View) func(*model) bool {
	return func(m *model) bool { return slices.Contains(wanted, m.state.View) }
}

func toggle(field func(*views.State) *bool) func(*model, string) {
	return func(m *model, _ string) { *field(&m.state) = !*field(&m.state) }
}

func bindings() []binding {
	return slices.Concat(jobAndKeyBindings(), lookingBindings(), viewBindings(), actingBindings(), playbackBindings(), movingBindings(), generalBindings())
}

func viewBindings() []binding {
	const section = "This view"
	events, pillar := in(views.Events), in(views.Pillar)
	return []binding{
		{keys: []string{"left", "right", "h", "l"}, shown: "←/→", section: section, help: "choose a master", hint: "master",
			when: func(m *model) bool { return in(views.Connections)(m) && m.state.ChoosesMaster(m.snapshot) }, do: (*model).chooseMaster},
		{keys: []string{"e", "p", "t"}, shown: "e/p/t", section: section, help: "its events, pillar, timeline", hint: "events, pillar, timeline",
			when: func(m *model) bool {
				return m.state.View != views.Events && (m.state.View != views.Jobs || !m.inJobList())
			}, do: (*model).openMinion},
		{keys: []string{"s"}, section: section, help: "pause, or follow again", hint: "pause", when: events, do: (*model).togglePause},
		{keys: []string{"d"}, section: section, help: "only duplicates, with firsts", hint: "duplicates", when: events,
			do: toggle(func(s *views.State) *bool { return &s.OnlyDuplicates })},
		{keys: []string{"f"}, section: section, help: "go to the first of its group", hint: "first", when: events, do: (*model).goToFirst},
		{keys: []string{"n"}, section: section, help: "show or hide link reports", when: events,
			do: toggle(func(s *views.State) *bool { return &s.WithReports })},
		{keys: []string{"left", "right", "h", "l"}, shown: "←/→", section: section, help: "older or newer generation", hint: "older, newer",
			when: pillar, do: (*model).chooseGeneration},
		{keys: []string{"m"}, section: section, help: "compare masters, or generations", hint: "masters", when: pillar,
			do: (*model).toggleAcrossMasters},
		{keys: []string{"r"}, section: section, help: "reveal or mask pillar values", hint: "reveal", when: in(views.Events, views.Pillar),
			do: toggle(func(s *views.State) *bool { return &s.Reveal })},
		{keys: []string{"+", "=", "-", "0"}, shown: "+/-", section: section, help: "zoom in or out; 0 fits all", hint: "zoom",
			when: func(m *model) bool { return in(views.Timeline)(m) && !m.state.OnlyIncidents }, do: (*model).zoom},
	}
}

func movingBindings() []binding {
	const section = "Moving"
	return []binding{
		{keys: []string{"up", "down", "k", "j"}, shown: "↑/↓ j/k", section: section, help: "a row up or down", do: (*model).move},
		{keys: []string{"pgup", "pgdown"}, shown: "PgUp/PgDn", section: section, help: "a page up or down", do: (*model).move},
		{keys: []string{"g", "G", "home", "end"}, shown: "g/G", section: section, help: "the first or last row", do: (*model).move},
		{keys: []string{"tab", "shift+tab"}, section: section, help: "the other pane", do: (*model).switchPane},
		{keys: []string{"enter"}, section: section, help: "the detail, full screen", hint: "detail", do: (*model).expand},
		{keys: []string{"esc"}, section: section, help: "back one level", do: (*model).back},
	}
}

func generalBindings() []binding {
	const section = "Everywhere"
	return []binding{
		{keys: []string{"1", "2", "3", "4", "5", "6"}, shown: "1-6", section: section, help: "go to a view",
			do: func(m *model, key string) { m.show(views.View(key[0] - '1')) }},
		{keys: []string{"/"}, section: section, help: "filter; ! first inverts", hint: "filter", do: (*model).openPrompt},
		{keys: []string{":"}, section: section, help: "a command; tab completes", do: (*model).openPrompt},
		{keys: []string{"w"}, section: section, help: "wrap the detail, or not", do: toggle(func(s *views.State) *bool { return &s.NoWrap })},
		{keys: []string{"?"}, section: section, help: "these keys", hint: "help", do: func(m *model, _ string) { m.helping = !m.helping }},
		{keys: []string{"q"}, shown: "q", section: section, help: "quit; so does ctrl+c", hint: "quit", do: func(m *model, _ string) { m.quitting = true }},
	}
}

func (m *model) hints() (hints []views.Hint) {
	var rest []views.Hint
	if m.helping || m.state.InDetail || m.place().Filter != "" || m.state.View == views.Events && m.state.Stream.Search != nil || m.state.View == views.Jobs && !m.inJobList() {
		hints = append(hints, views.Hint{Key: "esc", Label: "back"})
	}
	for _, b := range m.bindings {
		hint := views.Hint{Key: cmp.Or(b.shown, b.keys[0]), Label: b.hint}
		switch {
		case b.hint == "" || b.acts && m.masters.Unable() != nil || !m.offers(b) || hint.Key == "enter" && m.state.Expanded:
		case hint.Key == "?" || hint.Key == "q":
			rest = append(rest, hint) // these never give way
		case !m.helping && (hint.Key == "e/p/t" || hint.Label == "detail"):
			rest = slices.Insert(rest, 0, hint) // and these do first
		case !m.helping:
			hints = append(hints, hint)
		}
	}
	return append(hints, rest...)
}

func (m *model) help() (sections []views.HelpSection) {
	for _, b := range m.bindings {
		if !m.offers(b) {
			continue
		}
		if len(sections) == 0 || sections[len(sections)-1].Title != b.section {
			sections = append(sections, views.HelpSection{Title: b.section})
		}
		last := &sections[len(sections)-1]
		last.Hints = append(last.Hints, views.Hint{Key: cmp.Or(b.shown, b.keys[0]), Label: b.help})
	}
	sections[0].Title = m.state.View.String()
	return append(sections, m.commandHelp())
}
