package views

import "strings"

// Palette is how much colour a terminal gets.
type Palette uint8

// The palettes. Colour only ever repeats what a word or a glyph says.
const (
	Bare      Palette = iota // no escape sequences at all
	NoColor                  // bold and reverse only
	Colors16                 // the terminal's own colours
	Colors256                // mid tones that read on light and on dark, so the background need not be asked for
)

type style uint8

const (
	plain style = iota
	strong
	dim
	border
	accent
	good
	warn
	bad
	alarm // a badge that must be seen
	caution
	cursor
	idleCursor // in a pane that lacks the focus
	firstMaster
	masterStyles = 4
)

func masterStyle(column int) style { return firstMaster + style(max(0, column)%masterStyles) }

// codes are a style's SGR parameters for NoColor, Colors16 and Colors256.
func (s style) codes() [3]string {
	return [...][3]string{
		plain:           {},
		strong:          {"1", "1", "1"},
		dim:             {"", "2", "38;5;244"},
		border:          {"", "2", "38;5;243"},
		accent:          {"1", "1;34", "1;38;5;32"},
		good:            {"", "32", "38;5;34"},
		warn:            {"", "33", "38;5;166"},
		bad:             {"1", "1;31", "1;38;5;196"},
		alarm:           {"1;7", "1;7;31", "1;38;5;231;48;5;160"},
		caution:         {"7", "7;33", "38;5;16;48;5;214"},
		cursor:          {"7", "7", "1;38;5;231;48;5;25"},
		idleCursor:      {"1", "1", "38;5;231;48;5;241"},
		firstMaster:     {"", "34", "38;5;32"},
		firstMaster + 1: {"", "35", "38;5;134"},
		firstMaster + 2: {"", "36", "38;5;30"},
		firstMaster + 3: {"", "33", "38;5;136"},
	}[s]
}

func (p Palette) paint(out *strings.Builder, l line) {
	current := ""
	for _, r := range l {
		if p != Bare {
			if code := r.style.codes()[p-NoColor]; code != current {
				out.WriteString("\x1b[0")
				if code != "" {
					out.WriteString(";" + code)
				}
				out.WriteByte('m')
				current = code
			}
		}
		out.WriteString(r.text)
	}
	if current != "" {
		out.WriteString("\x1b[0m")
	}
}

func (l line) restyled(s style) line { return line{{l.String(), s}} }
