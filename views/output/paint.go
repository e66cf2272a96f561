package output

import (
	"strings"

	"brine/internal/plain"
)

type color string

const (
	red          color = "\x1b[0;31m"
	green        color = "\x1b[0;32m"
	blue         color = "\x1b[0;34m"
	magenta      color = "\x1b[0;35m"
	cyan         color = "\x1b[0;36m"
	lightRed     color = "\x1b[0;1;31m"
	lightGreen   color = "\x1b[0;1;32m"
	lightYellow  color = "\x1b[0;1;33m"
	lightBlue    color = "\x1b[0;1;34m"
	lightMagenta color = "\x1b[0;1;35m"
	reset        color = "\x1b[0;0m"
)

// painter is the only source of escape sequences in the output.
type painter struct{ color, terminal bool }

// paint colours text that may come from the fleet.
func (p painter) paint(c color, text string) string {
	return p.wrap(c, p.harmless(strings.ReplaceAll(text, "\x1b", "?")))
}

// wrap colours text that has been painted already.
func (p painter) wrap(c color, painted string) string {
	if !p.color {
		return painted
	}
	return string(c) + painted + string(reset)
}

func (p painter) harmless(text string) string {
	if !p.terminal {
		return text
	}
	return plain.Text(text)
}

// Harmless is for what a command prints besides results.
func Harmless(text string) string { return plain.Text(text) }
