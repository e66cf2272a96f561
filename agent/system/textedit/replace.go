package textedit

import (
	"cmp"
	"errors"
	"strings"

	"brine/internal/platform"
	"brine/internal/pyre"
)

// Replacement is the work of file.replace.
type Replacement struct {
	Pattern, Repl string
	Flags         pyre.Flags
	// Count limits how many matches are replaced. 0 is all.
	Count int
	// Literal takes backslashes in Repl as they stand.
	Literal bool
	// Append and Prepend add a line if neither the pattern nor that line is found: Missing, or else Repl.
	Append, Prepend bool
	Missing         *string
	// Unicode matches characters. Otherwise the pattern matches bytes, as Salt's does.
	Unicode bool
}

// Apply returns the changed text.
func (r Replacement) Apply(text string) (string, error) {
	if r.Append && r.Prepend {
		return "", errors.New("Only one of append and prepend_if_not_found is permitted")
	}
	addition := *cmp.Or(r.Missing, &r.Repl)
	if r.Literal {
		r.Repl = strings.ReplaceAll(r.Repl, `\`, `\\`)
	}
	pattern, err := r.compile(r.Pattern)
	if err != nil {
		return "", err
	}
	match, err := pattern.Search(r.in(text))
	if err != nil {
		return "", err
	}
	if match != nil {
		replaced, err := pattern.Sub(r.in(r.Repl), r.in(text), r.Count)
		return r.out(replaced), err
	}
	if !r.Append && !r.Prepend {
		return text, nil
	}
	r.Flags |= pyre.Multiline // without it, the line would be added on every run
	if present, err := r.Finds("^"+pyre.Escape(cmp.Or(addition, r.Repl))+"($|(?=\r\n))", text); present || err != nil {
		return text, err
	}
	if r.Prepend {
		return addition + platform.This.Newline() + text, nil
	}
	return Terminated(text) + addition + platform.This.Newline(), nil
}

// Terminated ends the last line of text, if it has one that is open.
func Terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + platform.This.Newline()
}

// Search reports whether a pattern matches the bytes of text, with ^ and $ at every line.
func Search(pattern, text string) (bool, error) {
	return Replacement{Flags: pyre.Multiline}.Finds(pattern, text)
}

// Finds reports whether a pattern matches text, under the flags of r.
func (r Replacement) Finds(pattern, text string) (bool, error) {
	compiled, err := r.compile(pattern)
	if err != nil {
		return false, err
	}
	match, err := compiled.Search(r.in(text))
	return match != nil, err
}

func (r Replacement) compile(pattern string) (*pyre.Regexp, error) {
	if r.Unicode {
		return pyre.Compile(pattern, r.Flags)
	}
	return pyre.Compile(widen(pattern), r.Flags|pyre.ASCII)
}

func (r Replacement) in(text string) string {
	if r.Unicode {
		return text
	}
	return widen(text)
}

func (r Replacement) out(text string) string {
	if r.Unicode {
		return text
	}
	raw := make([]byte, 0, len(text))
	for _, c := range text {
		raw = append(raw, byte(c))
	}
	return string(raw)
}

// Holds reports whether text has the lines of chunk, however they are spaced.
func Holds(text, chunk string) (bool, error) {
	var pattern strings.Builder
	for _, line := range SplitLines(chunk) {
		for _, word := range words(line) {
			pattern.WriteString(`\s*` + pyre.Escape(word))
		}
	}
	// Salt lets blanks span lines at both ends too, which finds nothing more and is quadratic.
	body := strings.TrimPrefix(pattern.String(), `\s*`)
	return Search(`^[^\S\n]*`+body+`[^\S\n]*$`, text)
}

func words(line string) []string {
	return strings.FieldsFunc(line, func(c rune) bool { return c == ' ' || c == '\t' })
}

// Commenting is the work of file.comment and file.uncomment.
type Commenting struct {
	Regex, Char string
	Uncomment   bool
}

// Apply returns the changed text, and the lines that matched as they were and as they are.
func (c Commenting) Apply(text string) (changed string, before, after []string, err error) {
	pattern := "(" + strings.TrimRight(strings.TrimLeft(c.Regex, "^"), "$") + ")"
	if strings.HasSuffix(c.Regex, "$") {
		pattern += "$"
	}
	if c.Uncomment {
		pattern = pyre.Escape(c.Char) + `\s*` + pattern
	}
	compiled, err := pyre.Compile(pattern, 0)
	if err != nil {
		return "", nil, nil, err
	}
	lines := Lines(text)
	for i, line := range lines {
		match, err := compiled.Match(strings.Replace(line, "\r\n", "\n", 1))
		if err != nil {
			return "", nil, nil, err
		}
		if match == nil {
			continue
		}
		if lines[i] = c.Char + line; c.Uncomment {
			lines[i] = strings.TrimLeft(line, c.Char)
		}
		before, after = append(before, line), append(after, lines[i])
	}
	return strings.Join(lines, ""), before, after, nil
}
