package views

import (
	"fmt"
	"slices"
	"strings"

	"brine/backend/fleet"
	"brine/internal/value"
)

const maskedValue = "••••"

// diff draws the changes between two generations, and then the keys that did not change.
func (s screen) diff(older, newer fleet.Generation, width int) []line {
	before, heldBefore := older.Data()
	after, heldAfter := newer.Data()
	var rows []line
	for _, problem := range newer.Errors {
		rows = append(rows, ink(bad, "✕ "+s.renderError(newer, problem)))
	}
	switch {
	case !heldBefore || !heldAfter:
		return append(rows, ink(dim, "The console let this pillar go to bound its memory. Only its digest is known."))
	case older.Masked != newer.Masked:
		return append(rows, ink(dim, "One side was recorded without its values, so the two cannot be compared."))
	}
	before.Delete("_errors")
	after.Delete("_errors")
	changes := fleet.Diff(before, after)
	pathWidth := 0
	for _, change := range changes {
		pathWidth = min(width/2, max(pathWidth, cells(Clean(change.Path))))
	}
	rows = append(rows, diffHeading(changes, older.Serial == newer.Serial))
	if s.Reveal && newer.Masked {
		rows = append(rows, ink(warn, "This was recorded without its values."))
	}
	for _, unchanged := range []bool{false, true} {
		for _, change := range changes {
			if (change.Edit == fleet.Unchanged) == unchanged {
				rows = append(rows, changeRow(change, pathWidth, s.Reveal && !newer.Masked))
			}
		}
	}
	return rows
}

func (s screen) renderError(g fleet.Generation, problem string) string {
	if g.Masked {
		return "The pillar failed to render."
	}
	return shorten(problem, 2000)
}

func diffHeading(changes []fleet.Change, first bool) line {
	var counts [fleet.Changed + 1]int
	for _, change := range changes {
		counts[change.Edit]++
	}
	if first {
		return ink(strong, "The first that is known: "+count(len(changes), "key"))
	}
	var parts []string
	for _, edit := range []fleet.Edit{fleet.Changed, fleet.Added, fleet.Removed} {
		if counts[edit] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[edit], [...]string{"", "added", "removed", "changed"}[edit]))
		}
	}
	if parts == nil {
		return ink(strong, "No difference in "+count(len(changes), "key"))
	}
	return join(ink(strong, strings.Join(parts, ", ")), ink(dim, fmt.Sprintf(", %d the same", counts[fleet.Unchanged])))
}

func changeRow(change fleet.Change, pathWidth int, reveal bool) line {
	show := func(look style, v value.Value) line {
		if !reveal {
			return ink(look, maskedValue)
		}
		return ink(look, shorten(value.JSON(v), 4000))
	}
	look := [...]style{dim, good, bad, warn}[change.Edit]
	path := ink(look, [...]string{"  ", "+ ", "- ", "~ "}[change.Edit]+shorten(change.Path, 1000))
	path = join(path.fit(max(path.width(), pathWidth+2)), blank(2))
	switch change.Edit {
	case fleet.Changed:
		return join(path, show(bad, change.Old), ink(dim, " → "), show(good, change.New))
	case fleet.Removed:
		return join(path, show(look, change.Old))
	}
	return join(path, show(look, change.New))
}

// MaskedChanges is a diff as plain text: the keys that changed, without their values.
func MaskedChanges(changes []fleet.Change) []string {
	var rows []string
	for _, change := range slices.DeleteFunc(slices.Clone(changes), func(c fleet.Change) bool { return c.Edit == fleet.Unchanged }) {
		rows = append(rows, changeRow(change, 0, false).String())
	}
	return rows
}
