package views

import (
	"strings"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/value"
)

// TailLine is an event or a gap as one line of text, in full and without the line's end.
// The source's name is padded to sourceWidth.
func TailLine(o source.Observation, sourceWidth int, palette Palette) string {
	const classWidth = len(fleet.Duplicate)
	pad := func(l line, width int) line { return l.fit(max(width, l.width())) }
	parts := []line{ink(dim, o.Time.UTC().Format("2006-01-02T15:04:05.000Z")), pad(ink(plain, o.Source), sourceWidth)}
	switch fact := o.Fact.(type) {
	case source.Event:
		parts = append(parts, pad(classLabel(fleet.Class(fact.Class), true), classWidth), ink(strong, fact.Tag), ink(dim, value.JSON(fact.Data)))
	case source.Gap:
		parts = append(parts, pad(ink(alarm, "gap"), classWidth), ink(bad, fact.Reason))
	}
	var out strings.Builder
	palette.paint(&out, spaced(" ", parts...))
	return out.String()
}
