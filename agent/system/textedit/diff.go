// Package textedit changes the text of configuration files as Salt's file module does, and shows
// changes as Python's difflib does.
package textedit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"brine/internal/jinja/py"
)

// MaxDiff bounds each side of a diff, in bytes. The result goes to a master.
const MaxDiff = 4 << 20

// TooLarge stands in for a diff of texts over MaxDiff.
const TooLarge = "Replace large file"

// Lines splits text after each line feed.
func Lines(text string) []string { return slices.Collect(strings.Lines(text)) }

// SplitLines is Python's splitlines: it knows every kind of line end, and drops them.
func SplitLines(text string) []string { return py.SplitLines(text, false) }

// Diff is the unified diff of two texts, with no names in its header, and empty if they are equal.
func Diff(before, after string) string {
	return strings.Join(Unified(Lines(before), Lines(after), "", ""), "")
}

// Unified is difflib.unified_diff, as a list. A line that is not UTF-8 is read as Latin-1.
func Unified(before, after []string, beforeName, afterName string) []string {
	const context = 3
	if slices.Equal(before, after) {
		return nil
	}
	if max(size(before), size(after)) > MaxDiff {
		return []string{TooLarge}
	}
	out := []string{"--- " + beforeName + "\n", "+++ " + afterName + "\n"}
	add := func(mark string, lines []string) {
		for _, line := range lines {
			out = append(out, mark+readable(line))
		}
	}
	for rest := changes(before, after); len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].I1-rest[count-1].I2 <= 2*context {
			count++
		}
		first, last := rest[0], rest[count-1]
		above, below := min(context, first.I1), min(context, len(before)-last.I2)
		out = append(out, fmt.Sprintf("@@ -%s +%s @@\n", span(first.I1-above, last.I2+below), span(first.J1-above, last.J2+below)))
		shown := first.I1 - above
		for _, c := range rest[:count] {
			add(" ", before[shown:c.I1])
			add("-", before[c.I1:c.I2])
			add("+", after[c.J1:c.J2])
			shown = c.I2
		}
		add(" ", before[shown:shown+below])
		rest = rest[count:]
	}
	return out
}

func size(lines []string) (total int) {
	for _, line := range lines {
		total += len(line)
	}
	return total
}

func span(start, stop int) string {
	switch stop - start {
	case 0:
		return strconv.Itoa(start) + ",0"
	case 1:
		return strconv.Itoa(stop)
	}
	return fmt.Sprintf("%d,%d", start+1, stop-start)
}

func readable(line string) string {
	if utf8.ValidString(line) {
		return line
	}
	return widen(line)
}

// widen turns each byte into the character of that number.
func widen(raw string) string {
	wide := make([]rune, len(raw))
	for i := range len(raw) {
		wide[i] = rune(raw[i])
	}
	return string(wide)
}
