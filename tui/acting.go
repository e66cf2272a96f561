package tui

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"brine/backend/act"
	"brine/backend/source"
	"brine/internal/function"
	"brine/internal/function/common"
	"brine/views"
)

// action is something done to the fleet. The menu and the commands are both made from these.
type action struct {
	key, name, usage, help string
	do                     func(m *model, argument string)
}

func actions() []action {
	keys := func(change source.KeyAction) func(*model, string) {
		return aimed(func(m *model, whom act.Whom) { m.proposeKeys(change, whom) })
	}
	return []action{
		{"p", "ping", "[TARGET]", "ping", aimed(func(m *model, whom act.Whom) {
			m.propose(proposal{Order: act.Order{Whom: whom, Fun: "test.ping"}, verb: "ping", what: "Ping", harmless: true})
		})},
		{"c", "rollcall", "[TARGET]", "ping per master", aimed(func(m *model, whom act.Whom) {
			m.propose(proposal{Order: act.Order{Whom: whom, Fun: "test.ping", Apart: true}, verb: "ping", what: "Call the roll of", harmless: true, stay: true})
		})},
		{"r", "run", "FUN [ARG…]", "run a function", (*model).run},
		{"f", "refresh", "[TARGET]", "refresh pillar", aimed(func(m *model, whom act.Whom) {
			m.propose(proposal{Order: act.Order{Whom: whom, Fun: "saltutil.refresh_pillar"}, verb: "refresh", what: "Refresh pillar on"})
		})},
		{"k", "kill", "[JID]", "kill a job", (*model).kill},
		{"a", "accept", "[GLOB]", "accept keys", keys(source.AcceptKey)},
		{"x", "reject", "[GLOB]", "reject keys", keys(source.RejectKey)},
		{"d", "delete", "[GLOB]", "delete keys", keys(source.DeleteKey)},
	}
}

// aimed gives an action the target that was typed after it, or else what is chosen.
func aimed(do func(*model, act.Whom)) func(*model, string) {
	return func(m *model, target string) {
		if whom, chosen := m.whom(target); chosen {
			do(m, whom)
		}
	}
}

func (m *model) whom(typed string) (whom act.Whom, chosen bool) {
	switch {
	case typed != "" || m.state.Target != "":
		whom.Target = cmp.Or(unquoted(typed), m.state.Target)
	case len(m.state.Marked) > 0:
		whom.Minions = slices.Sorted(maps.Keys(m.state.Marked))
	case m.frame.Minion != nil:
		whom.Minions = []string{m.frame.Minion.ID}
	default:
		m.state.Message = "Select a minion, mark some with space, or set a :target."
		return whom, false
	}
	return whom, true
}

// unquoted takes off the quotes that a shell would have needed.
func unquoted(target string) string {
	if n := len(target); n > 2 && target[0] == target[n-1] && strings.ContainsAny(target[:1], `'"`) {
		return target[1 : n-1]
	}
	return target
}

// mayAct says why not, if nothing can be done at all.
func (m *model) mayAct() bool {
	if m.state.ReadOnly {
		m.state.Message = "This console is read-only."
		return false
	}
	if err := m.masters.Unable(); err != nil {
		m.dialog = &dialog{Dialog: views.Dialog{Title: "No source can act", Rows: []views.DialogRow{{Text: err.Error()}}}}
		return false
	}
	return true
}

func (m *model) openMenu(string) {
	if !m.mayAct() {
		return
	}
	// The choice is fixed now: rows may move while the menu is open.
	m.holdSelection()
	menu := &dialog{Dialog: views.Dialog{Title: "Act on " + m.subject()}, choices: map[string]func(*model){}}
	for _, a := range actions() {
		menu.Rows = append(menu.Rows, views.DialogRow{Label: a.key, Text: a.help})
		menu.choices[a.key] = func(m *model) { a.do(m, "") }
	}
	menu.Rows = append(menu.Rows, views.DialogRow{}, views.DialogRow{Text: "Each shows whom it will reach, and asks first.", Tone: views.Quiet})
	m.helping, m.dialog = false, menu
}

func (m *model) holdSelection() {
	if m.frame.Rows > 0 && !m.helping {
		m.choose(m.place().Index)
	}
}

func (m *model) subject() string {
	switch {
	case m.state.Target != "":
		return "the target " + m.state.Target
	case len(m.state.Marked) > 0:
		return views.Count(len(m.state.Marked), "marked minion")
	case m.frame.Minion != nil:
		return m.frame.Minion.ID
	case m.frame.Job != nil:
		return "job " + m.frame.Job.JID
	}
	return "nothing yet: select a minion, or set a :target"
}

func (m *model) run(call string) {
	whom, chosen := m.whom("")
	if chosen && call == "" {
		m.openPrompt(":")
		m.prompt.text = "run "
	} else if words, ok := m.words(call); chosen && ok {
		m.proposeCall(whom, words)
	}
}

func (m *model) salt(line string) {
	if words, ok := m.words(line); ok && len(words) > 1 && words[0] != "" && !strings.HasPrefix(words[0], "-") {
		m.proposeCall(act.Whom{Target: words[0]}, words[1:])
	} else if ok {
		m.state.Message = "Write :salt TARGET FUN [ARG…], without flags. A target may be compound: 'G@os:Debian and web*'."
	}
}

func (m *model) words(line string) ([]string, bool) {
	words, err := common.SplitWords(line)
	if err != nil {
		m.state.Message = err.Error() + "."
	}
	return words, err == nil
}

func (m *model) proposeCall(whom act.Whom, words []string) {
	flag := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") })
	switch fun := words[0]; {
	case flag >= 0:
		m.state.Message = "The console takes none of salt's flags, such as " + words[flag] + "."
	case !strings.Contains(strings.Trim(fun, "."), ".") || strings.ContainsAny(fun, ", "):
		m.state.Message = "Name one function, as module.function; " + fun + " is not one."
	default:
		m.propose(proposal{Order: act.Order{Whom: whom, Fun: fun, Args: function.ParseArgs(words[1:])}, verb: "run", what: "Run " + fun + " on"})
	}
}

func (m *model) setTarget(target string) {
	m.state.Target, m.state.Marked = unquoted(target), nil
}

// toggleMark goes on to the next row, so that holding the key marks a run of them.
func (m *model) toggleMark(string) {
	if m.frame.Minion == nil {
		m.state.Message = "Only minions can be marked."
		return
	}
	id := m.frame.Minion.ID
	if m.mark([]string{id}, !m.state.Marked[id]); !m.state.InDetail {
		m.move("down")
	}
}

func (m *model) markAll(string) {
	var ids []string
	for row := range m.frame.Rows {
		if id := m.frame.Key(row); m.snapshot.Minion(id) != nil {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		m.state.Message = "This is no list of minions."
		return
	}
	m.mark(ids, slices.ContainsFunc(ids, func(id string) bool { return !m.state.Marked[id] }))
}

func (m *model) mark(ids []string, on bool) {
	if m.state.Target = ""; m.state.Marked == nil {
		m.state.Marked = map[string]bool{}
	}
	for _, id := range ids {
		if m.state.Marked[id] = on; !on {
			delete(m.state.Marked, id)
		}
	}
}

func actingBindings() []binding {
	const section = "Acting"
	listsMinions := func(m *model) bool { return !in(views.Events, views.Timeline)(m) }
	return []binding{
		{keys: []string{"a"}, section: section, help: "the menu of actions", hint: "act", acts: true, do: (*model).openMenu},
		{keys: []string{" "}, shown: "space", section: section, help: "mark or unmark a minion", when: listsMinions, do: (*model).toggleMark},
		{keys: []string{"*"}, section: section, help: "mark or unmark all listed", when: listsMinions, do: (*model).markAll},
		{keys: []string{"u"}, section: section, help: "drop the marks or the target",
			when: func(m *model) bool { return m.state.Target != "" || len(m.state.Marked) > 0 }, hint: "unmark", do: func(m *model, _ string) { m.setTarget("") }},
		{keys: []string{"y", "Y"}, shown: "y/Y", section: section, help: "copy the name, or the detail", do: (*model).copy},
		{keys: []string{"x"}, section: section, help: "export the incident", hint: "export", when: in(views.Timeline), do: func(m *model, _ string) { m.export("") }},
	}
}
