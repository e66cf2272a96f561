package builtin

import (
	"fmt"
	"strings"

	"brine/internal/jinja/py"
)

const (
	linesAround = 2
	shownWidth  = 200
)

// ShowRenderedLine returns the end of an error message: which line of a
// template's output is at fault, then that line among its neighbours.
func ShowRenderedLine(rendered string, line int) string {
	var out strings.Builder
	fmt.Fprintf(&out, " (line %d of the rendered text, not of the template)", line)
	number := 0
	for text := range strings.Lines(rendered) {
		if number++; number < line-linesAround {
			continue
		}
		if number > line+linesAround {
			break
		}
		marker := " "
		if number == line {
			marker = ">"
		}
		fmt.Fprintf(&out, "\n  %s %d | %s", marker, number, py.Substring(strings.TrimSuffix(text, "\n"), 0, shownWidth))
	}
	return out.String()
}
