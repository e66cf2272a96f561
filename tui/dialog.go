package tui

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"brine/views"
)

// manyMinions is how many it takes for a y not to be enough.
const manyMinions = 10

// dialog takes every key while it is open. An answer that was meant for one finds it by its address.
type dialog struct {
	views.Dialog
	choices map[string]func(*model) // of a menu, by key
	confirm func(*model)            // nil until there is something to confirm
	word    string                  // to type for that; empty if y will do
	waiting bool
}

func (d *dialog) ask(verb string, minions int, confirm func(*model)) {
	d.confirm, d.Ask = confirm, "Go ahead? y/N"
	if d.Danger && minions >= manyMinions {
		d.word, d.Typed, d.Ask = verb, new(string), fmt.Sprintf("To go ahead, type %s and press enter:", verb)
	}
}

func (m *model) pressInDialog(key string) {
	d := m.dialog
	switch key {
	case "up", "down", "pgup", "pgdown", "home", "end":
		d.Scroll = max(0, d.Scroll+distance(key, m.frame.DetailPage))
		return
	}
	switch choice := d.choices[key]; {
	case choice != nil:
		m.dialog = nil
		choice(m)
	case d.word != "" && key != "esc":
		m.typeWord(key)
	case d.confirm != nil && (key == "y" || key == "Y"):
		m.dialog = nil
		d.confirm(m)
	case key == "esc" || key == "n" || key == "N" || key == "q" || key == "enter":
		if m.dialog = nil; d.confirm != nil || d.waiting {
			m.state.Message = "Nothing was done."
		}
	}
}

func (m *model) typeWord(key string) {
	d := m.dialog
	switch {
	case key == "enter" && strings.TrimSpace(*d.Typed) == d.word:
		m.dialog = nil
		d.confirm(m)
	case key == "enter":
		m.dialog, m.state.Message = nil, "Nothing was done: the word was not "+d.word+"."
	case key == "backspace" || key == "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(*d.Typed)
		*d.Typed = (*d.Typed)[:len(*d.Typed)-size]
	case utf8.RuneCountInString(key) == 1 && len(*d.Typed) < 2*len(d.word):
		*d.Typed += key
	}
}

func (d *dialog) hints() []views.Hint {
	if d.confirm != nil || d.waiting {
		return []views.Hint{{Key: "↑/↓", Label: "scroll"}, {Key: "esc", Label: "cancel"}}
	}
	return []views.Hint{{Key: "↑/↓", Label: "scroll"}, {Key: "esc", Label: "close"}}
}

const maxLog = 100

// report says how something ended, in the footer for now and in :log for later.
func (m *model) report(text string, problem error) {
	row := views.DialogRow{Label: m.snapshot.Now.In(m.state.Zone).Format("15:04:05"), Text: text}
	m.state.Message = text
	if problem != nil {
		row.Text, row.Tone = text+"\n"+problem.Error(), views.Warning
		m.state.Message = text + " See :log. " + strings.ReplaceAll(problem.Error(), "\n", "; ")
		m.state.Unread++
	}
	m.log = append([]views.DialogRow{row}, m.log[:min(len(m.log), maxLog-1)]...)
}

func (m *model) showLog(string) {
	m.state.Unread = 0
	m.dialog = &dialog{Dialog: views.Dialog{Title: "What this console has done", Rows: m.log}}
	if len(m.log) == 0 {
		m.dialog.Rows = []views.DialogRow{{Text: "Nothing yet.", Tone: views.Quiet}}
	}
}
