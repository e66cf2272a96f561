package tui

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"brine/views"
)

const maxPromptBytes, maxPromptHistory = 1000, 50

// prompt is the line at the bottom for a filter or a command.
type prompt struct {
	kind    string // "/" or ":"; empty while closed
	text    string
	history []string // of commands, oldest first
	recall  int      // how far back in it
}

func (p *prompt) open() bool { return p.kind != "" }

// show returns the prompt, and the rest of the command that it would complete to.
func (p *prompt) show() (text, completion string) {
	if p.kind == ":" {
		completion, _ = strings.CutPrefix(complete(p.text), p.text)
	}
	return p.kind + p.text, completion
}

// commands starts with the views, in their order.
func commands() (names []string) {
	for view := range views.ViewCount {
		names = append(names, strings.ToLower(view.String()))
	}
	return append(names, "help", "quit")
}

func complete(text string) string {
	for _, name := range commands() {
		if text != "" && strings.HasPrefix(name, text) {
			return name
		}
	}
	return text
}

func (m *model) openPrompt(key string) {
	m.helping, m.prompt.kind, m.prompt.text, m.prompt.recall = false, key, "", 0
	if key == "/" {
		m.state.InDetail, m.state.Expanded, m.prompt.text = false, false, m.place().Filter
	}
}

func (m *model) pressInPrompt(key string) {
	p := &m.prompt
	switch key {
	case "enter":
		if p.kind == ":" {
			m.command(strings.TrimSpace(p.text))
		}
		p.kind, p.text = "", ""
	case "esc":
		m.setPrompt("")
		p.kind = ""
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(p.text)
		m.setPrompt(p.text[:len(p.text)-size])
	case "ctrl+u":
		m.setPrompt("")
	case "ctrl+w":
		m.setPrompt(p.text[:strings.LastIndexByte(strings.TrimRight(p.text, " "), ' ')+1])
	case "tab":
		if p.kind == ":" {
			p.text = complete(p.text)
		}
	case "up", "down":
		if p.kind == "/" {
			m.move(key)
		} else if p.recall = max(0, min(p.recall-distance(key, 1), len(p.history))); p.recall > 0 {
			p.text = p.history[len(p.history)-p.recall]
		} else {
			p.text = ""
		}
	default:
		if utf8.RuneCountInString(key) == 1 {
			m.typeText(key)
		}
	}
}

func (m *model) typeText(text string) {
	if len(m.prompt.text)+len(text) <= maxPromptBytes {
		m.setPrompt(m.prompt.text + text)
	}
}

func (m *model) setPrompt(text string) {
	if m.prompt.text = text; m.prompt.kind == "/" {
		m.place().Filter = text
	}
}

func (m *model) command(text string) {
	if text == "" {
		return
	}
	p := &m.prompt
	p.history = append(p.history[max(0, len(p.history)-maxPromptHistory+1):], text)
	name := complete(strings.TrimSuffix(text, "!"))
	switch i := slices.Index(commands(), name); {
	case i < 0:
		m.state.Message = fmt.Sprintf("No command %q. There are: %s.", text, strings.Join(commands(), ", "))
	case name == "help":
		m.helping = true
	case name == "quit":
		m.quitting = true
	default:
		m.show(views.View(i))
	}
}
