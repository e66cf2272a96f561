package textedit

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"brine/internal/platform"
	"brine/internal/pyre"
)

// Block is the work of file.blockreplace.
type Block struct {
	Start, End, Content string
	// EndOnOwnLine puts a line end between Content and End.
	EndOnOwnLine bool
	// At most one of these says where a block goes that is not there. The last two are patterns.
	Append, Prepend         bool
	BeforeMatch, AfterMatch string
}

// Apply returns the changed text.
func (b Block) Apply(text string) (string, error) {
	if places := slices.DeleteFunc([]bool{b.Append, b.Prepend, b.BeforeMatch != "", b.AfterMatch != ""}, func(set bool) bool { return !set }); len(places) > 1 {
		return "", errors.New("Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and insert_after_match is permitted")
	}
	lines, newline := Lines(text), platform.This.Newline()
	if len(lines) > 0 && strings.HasSuffix(lines[0], "\r\n") {
		newline = "\r\n"
	} else if len(lines) > 0 && strings.HasSuffix(lines[0], "\n") {
		newline = "\n"
	}
	var out strings.Builder
	inside, found := false, false
	for _, line := range lines {
		end := strings.Index(line, b.End)
		switch {
		case inside && end >= 0 && (b.Start == b.End || !strings.Contains(line, b.Start)):
			inside, found = false, true
			out.WriteString(b.body(line[end:], newline))
		case strings.Contains(line, b.Start):
			inside = true
			out.WriteString(line)
		case !inside:
			out.WriteString(line)
		}
	}
	if inside {
		return "", errors.New("Unterminated marked block. End of file reached before marker_end.")
	}
	if found {
		return out.String(), nil
	}
	return b.add(lines, newline)
}

func (b Block) body(end, newline string) string {
	content := strings.NewReplacer("\r\n", newline, "\n", newline).Replace(b.Content)
	if b.EndOnOwnLine {
		content += newline
	}
	return content + strings.TrimRight(end, "\r\n") + newline
}

func (b Block) add(lines []string, newline string) (string, error) {
	at, err := b.position(lines)
	if err != nil {
		return "", err
	}
	if at > 0 && !strings.HasSuffix(lines[at-1], "\n") {
		lines[at-1] += newline
	}
	return strings.Join(slices.Insert(lines, at, b.Start+newline+b.body(b.End, newline)), ""), nil
}

func (b Block) position(lines []string) (int, error) {
	if b.Prepend {
		return 0, nil
	}
	if b.Append {
		return len(lines), nil
	}
	if pattern := cmp.Or(b.BeforeMatch, b.AfterMatch); pattern != "" {
		compiled, err := pyre.Compile(pattern, 0)
		if err != nil {
			return 0, err
		}
		for i, line := range lines {
			if match, err := compiled.Search(line); match != nil && b.AfterMatch != "" {
				return i + 1, nil
			} else if match != nil || err != nil {
				return i, err
			}
		}
	}
	return 0, errors.New("Cannot edit marked block. Markers were not found in file.")
}
