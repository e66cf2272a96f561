// Package quiet keeps Bubble Tea from asking the terminal for its background
// colour as the program starts. That would happen in every command, and take 5 s
// on a terminal that does not answer.
//
// It works because Go initialises ready packages in order of import path, and
// this one sorts before Bubble Tea's. It must not import Bubble Tea.
package quiet

import "github.com/charmbracelet/lipgloss"

func init() { lipgloss.SetHasDarkBackground(true) } // brine's colours suit either background
