package tui

import (
	"strings"
	"unicode/utf8"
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
		kind, text := p.kind, p.text
		if p.kind, p.text = "", ""; kind == ":" {
			m.command(strings.TrimSpace(text))
		}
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
		rest, _ := m.completion()
		m.typeText(rest)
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
