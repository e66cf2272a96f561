package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"brine/internal/platform"
	"brine/internal/pyre"
)

// Line is the work of file.line. Match, Before and After are patterns, or else plain text.
type Line struct {
	// Mode is ensure, replace, delete or insert, and Location is start, end or empty.
	Mode, Location                string
	Content, Match, Before, After string
	// Indent gives Content the indentation of its neighbour.
	Indent bool
}

// Apply returns the changed text.
func (l Line) Apply(text string) (string, error) {
	lines := Lines(text)
	if strings.HasSuffix(text, "\n") {
		lines = append(lines, "") // the place after the last line
	}
	lines, err := l.change(lines)
	if err != nil {
		return "", err
	}
	for i, line := range lines {
		if ending(line) == "" && i+1 < len(lines) {
			neighbour := i - 1
			if neighbour < 1 {
				neighbour = 1 - i
			}
			lines[i] = endedLike(lines[neighbour], line)
		}
	}
	return strings.Join(lines, ""), nil
}

func ending(line string) string { return line[len(strings.TrimRight(line, "\r\n")):] }

func endedLike(model, line string) string {
	return strings.TrimRightFunc(line, unicode.IsSpace) + cmp.Or(ending(model), platform.This.Newline())
}

func (l Line) change(lines []string) ([]string, error) {
	if l.Match == "" && l.Before == "" && l.After == "" {
		l.Match = l.Content
	}
	switch l.Mode {
	case "delete", "replace":
		found, err := matching(lines, l.Match)
		if err != nil || len(found) == 0 {
			return lines, err
		}
		first := lines[found[0]]
		if l.Mode == "delete" {
			return slices.DeleteFunc(lines, func(line string) bool { return line == first }), nil
		}
		lines[found[0]] = l.indentedLike(first)
		return lines, nil
	case "insert", "ensure":
		if l.Mode == "insert" && l.Location != "" {
			return l.atEdge(lines), nil
		}
		return l.beside(lines)
	}
	return nil, fmt.Errorf("Unknown mode: \"%s\"", l.Mode)
}

func matching(lines []string, pattern string) (found []int, err error) {
	if pattern == "" {
		return nil, nil
	}
	compiled, err := pyre.Compile(pattern, pyre.DotAll)
	if err != nil {
		return nil, err
	}
	for i, line := range lines {
		if match, err := compiled.Search(line); err != nil {
			return nil, err
		} else if match != nil || strings.Contains(line, pattern) {
			found = append(found, i)
		}
	}
	return found, nil
}

// only returns the one line that matches, or -1 if none does.
func only(lines []string, pattern, argument string) (int, error) {
	found, err := matching(lines, pattern)
	if len(found) > 1 {
		return 0, fmt.Errorf("Found more than expected occurrences in \"%s\" expression", argument)
	}
	return append(found, -1)[0], err
}

func (l Line) indentedLike(model string) string {
	if !l.Indent {
		return l.Content
	}
	return model[:len(model)-len(strings.TrimLeft(model, " \t"))] + strings.TrimLeftFunc(l.Content, unicode.IsSpace)
}

// isAt reports whether a line is the content, as given or as it would be indented beside model.
func (l Line) isAt(lines []string, i int, model string) bool {
	bare := func(line string) string { return strings.TrimRight(line, "\r\n") }
	return i >= 0 && i < len(lines) && (bare(lines[i]) == bare(l.Content) || bare(lines[i]) == bare(l.indentedLike(model)))
}

func (l Line) atEdge(lines []string) []string {
	switch {
	case l.Location == "start":
		return slices.Insert(lines, 0, endedLike(append(lines, "")[0], l.Content))
	case l.Location != "end":
		return lines
	case len(lines) == 0:
		return []string{l.Content}
	}
	return append(lines, l.indentedLike(lines[len(lines)-1]))
}

func (l Line) beside(lines []string) ([]string, error) {
	after, afterErr := only(lines, l.After, "after")
	before, beforeErr := only(lines, l.Before, "before")
	if err := cmp.Or(afterErr, beforeErr); err != nil {
		return nil, err
	}
	insert := func(at, model, present int) ([]string, error) {
		if l.isAt(lines, present, lines[model]) {
			return lines, nil
		}
		return slices.Insert(lines, at, l.indentedLike(lines[model])), nil
	}
	switch {
	case after >= 0 && before >= 0 && l.Mode == "ensure":
		return l.between(lines, after, before)
	case before > 0 && l.Mode == "ensure":
		return insert(before, before-1, before-1)
	case before >= 0:
		return insert(before, before, before-1)
	case after >= 0:
		return insert(after+1, after, after+1)
	case l.Mode == "ensure":
		return nil, errors.New("Wrong conditions? Unable to ensure line without knowing where to put it before and/or after.")
	case l.Before == "" && l.After == "":
		return nil, errors.New(`On insert either "location" or "before/after" conditions are required.`)
	}
	return nil, errors.New("Neither before or after was found in file")
}

func (l Line) between(lines []string, after, before int) ([]string, error) {
	switch before - after {
	case 1:
		return slices.Insert(lines, before, l.indentedLike(lines[after])), nil
	case 2:
		lines[after+1] = l.indentedLike(lines[after])
		return lines, nil
	}
	return nil, errors.New(`Found more than one line between boundaries "before" and "after".`)
}
