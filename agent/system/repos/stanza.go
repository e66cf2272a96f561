package repos

import (
	"slices"
	"strings"
)

// stanza is the text of one paragraph of a deb822 file.
type stanza string

// optionFields pairs the options of a line with the fields of a stanza. Both hold lists, which a line parts with commas.
func optionFields() [][2]string {
	return [][2]string{
		{"trusted", "Trusted"}, {"signed-by", "Signed-By"}, {"arch", "Architectures"}, {"lang", "Languages"}, {"target", "Targets"},
		{"pdiffs", "PDiffs"}, {"by-hash", "By-Hash"}, {"allow-insecure", "Allow-Insecure"}, {"allow-weak", "Allow-Weak"},
		{"check-valid-until", "Check-Valid-Until"}, {"check-date", "Check-Date"},
	}
}

// locate returns the lines, and the range that a field takes with its continuations, which is empty if it is missing.
func (s stanza) locate(field string) (lines []string, start, end int) {
	lines = strings.FieldsFunc(string(s), func(r rune) bool { return r == '\n' })
	start = slices.IndexFunc(lines, func(line string) bool {
		name, _, _ := strings.Cut(line, ":")
		return strings.EqualFold(name, field)
	})
	if start < 0 {
		return lines, len(lines), len(lines)
	}
	end = start + 1
	for i := end; i < len(lines) && strings.ContainsAny(lines[i][:1], " \t#"); i++ {
		if lines[i][0] != '#' {
			end = i + 1
		}
	}
	return lines, start, end
}

func (s stanza) words(field string) []string {
	lines, start, end := s.locate(field)
	lines = slices.DeleteFunc(lines[start:end], func(line string) bool { return line[0] == '#' })
	_, text, _ := strings.Cut(strings.Join(lines, " "), ":")
	return strings.Fields(text)
}

// with sets a field, unless it already holds the words. No words remove it.
func (s stanza) with(field string, words ...string) stanza {
	if slices.Equal(s.words(field), words) {
		return s
	}
	var line []string
	if len(words) > 0 {
		line = []string{field + ": " + strings.Join(words, " ")}
	}
	lines, start, end := s.locate(field)
	return stanza(strings.Join(slices.Replace(lines, start, end, line...), "\n"))
}

func (s stanza) entries() []Entry {
	shared := Entry{Components: s.words("Components")}
	if enabled := s.words("Enabled"); len(enabled) > 0 {
		shared.Disabled = slices.Contains([]string{"no", "false", "without", "off", "disable", "0"}, strings.ToLower(enabled[0]))
	}
	for _, pair := range optionFields() {
		shared.setOption(pair[0], strings.Join(s.words(pair[1]), ","))
	}
	var all []Entry
	for _, shared.URI = range s.words("URIs") {
		for _, shared.Suite = range s.words("Suites") {
			for _, shared.Type = range s.words("Types") {
				all = append(all, shared)
			}
		}
	}
	return all
}

// describing makes the stanza say what e does. Its other fields and comments stay.
func (s stanza) describing(e Entry) stanza {
	s = s.with("Types", e.Type).with("URIs", e.URI).with("Suites", e.Suite).with("Components", e.Components...)
	if e.Disabled {
		s = s.with("Enabled", "no")
	} else if !slices.Equal(s.words("Enabled"), []string{"yes"}) {
		s = s.with("Enabled")
	}
	for _, pair := range optionFields() {
		if text := e.Option(pair[0]); text != strings.Join(s.words(pair[1]), ",") {
			s = s.with(pair[1], strings.FieldsFunc(text, func(r rune) bool { return r == ',' })...)
		}
	}
	if comment := stanza("#" + e.Comment + "\n"); e.Comment != "" && !strings.HasPrefix(string(s), string(comment)) {
		s = comment + s
	}
	return s
}

// replacing returns the stanzas that say what s does, with another entry or none in the place of old.
func (s stanza) replacing(old Entry, with *Entry) []string {
	var parts []string
	for _, own := range [][2]string{{"Suites", old.Suite}, {"URIs", old.URI}, {"Types", old.Type}} {
		if others := slices.DeleteFunc(s.words(own[0]), func(word string) bool { return word == own[1] }); len(others) > 0 {
			parts = append(parts, string(s.with(own[0], others...)))
			s = s.with(own[0], own[1])
		}
	}
	if with != nil {
		parts = append(parts, string(s.describing(*with)))
	}
	return parts
}
