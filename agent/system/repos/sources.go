package repos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/safefile"
	"brine/agent/system/tool"
	"brine/internal/value"
)

// Entry is one apt repository: a line of a .list file, or one type, address and suite of a stanza.
type Entry struct {
	Type, URI, Suite string
	Components       []string
	// Options are as a line has them, such as "arch=amd64".
	Options  []string
	Disabled bool
	Comment  string
}

// ParseLine reads the one-line format, and reports whether the line is an entry.
func ParseLine(line string) (Entry, bool) {
	var e Entry
	line, e.Disabled = strings.CutPrefix(strings.TrimSpace(line), "#")
	line, e.Comment, _ = strings.Cut(line, "#")
	words := bracketedFields(line)
	if len(words) > 1 && strings.HasPrefix(words[1], "[") && strings.HasSuffix(words[1], "]") {
		e.Options = strings.Fields(strings.Trim(words[1], "[]"))
		words = slices.Delete(words, 1, 2)
	}
	if len(words) < 3 || words[0] != "deb" && words[0] != "deb-src" || !strings.Contains(words[1], ":") || strings.ContainsAny(line+e.Comment, "\r\n") {
		return Entry{}, false
	}
	e.Type, e.URI, e.Suite, e.Components = words[0], words[1], words[2], words[3:]
	return e, true
}

// bracketedFields splits at white space outside square brackets.
func bracketedFields(line string) []string {
	var words []string
	open := false
	for word := range strings.FieldsSeq(line) {
		if open {
			words[len(words)-1] += " " + word
		} else {
			words = append(words, word)
		}
		last := words[len(words)-1]
		open = strings.LastIndexByte(last, '[') > strings.LastIndexByte(last, ']')
	}
	return words
}

// Line writes the one-line format.
func (e Entry) Line() string {
	var words []string
	if e.Disabled {
		words = append(words, "#")
	}
	words = append(words, e.Type)
	if len(e.Options) > 0 {
		words = append(words, "["+strings.Join(e.Options, " ")+"]")
	}
	words = slices.Concat(words, []string{e.URI, e.Suite}, e.Components)
	if e.Comment != "" {
		words = append(words, "#"+e.Comment)
	}
	return strings.Join(words, " ")
}

// Option returns the value of an option, or "".
func (e Entry) Option(name string) string {
	for _, option := range e.Options {
		if text, ok := strings.CutPrefix(option, name+"="); ok {
			return text
		}
	}
	return ""
}

// setOption replaces an option where it stands. An empty value removes it.
func (e *Entry) setOption(name, text string) {
	e.Options = slices.Clone(e.Options)
	i := slices.IndexFunc(e.Options, func(option string) bool { return strings.HasPrefix(option, name+"=") })
	switch {
	case i >= 0 && text == "":
		e.Options = slices.Delete(e.Options, i, i+1)
	case i >= 0:
		e.Options[i] = name + "=" + text
	case text != "":
		e.Options = append(e.Options, name+"="+text)
	}
}

func (e Entry) architectures() []string {
	return strings.FieldsFunc(e.Option("arch"), func(r rune) bool { return r == ',' })
}

// overlaps reports whether e offers any of what wanted names.
func (e Entry) overlaps(wanted Entry) bool {
	return e.Type == wanted.Type && strings.TrimRight(e.URI, "/") == strings.TrimRight(wanted.URI, "/") && e.Suite == wanted.Suite &&
		(len(wanted.Components) == 0 || slices.ContainsFunc(wanted.Components, func(c string) bool { return slices.Contains(e.Components, c) }))
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}

// sourceFile is a list of lines, or in the deb822 format of stanzas. What is not edited keeps its text.
type sourceFile struct {
	path   string
	blocks []string
	edited bool
}

func (f *sourceFile) deb822() bool { return strings.HasSuffix(f.path, ".sources") }

func loadSourceFile(path string) (*sourceFile, error) {
	text, err := tool.ReadText(path)
	f := &sourceFile{path: path}
	ended := true
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		switch blank := strings.TrimSpace(line) == ""; {
		case !f.deb822():
			f.blocks = append(f.blocks, line)
		case blank:
			ended = true
		case ended:
			f.blocks, ended = append(f.blocks, line), false
		default:
			f.blocks[len(f.blocks)-1] += "\n" + line
		}
	}
	return f, err
}

func (f *sourceFile) save() error {
	separator := "\n"
	if f.deb822() {
		separator = "\n\n"
	}
	text := strings.Join(f.blocks, separator)
	if text != "" {
		text += "\n"
	}
	return writeConfig(f.path, []byte(text))
}

// writeConfig leaves a new file readable by all, since apt reads keys as a user of its own.
func writeConfig(path string, content []byte) error {
	mode := os.FileMode(0o644)
	return safefile.Replace(path, content, safefile.Perms{Mode: &mode})
}

// placed is an entry with its place.
type placed struct {
	Entry
	file  *sourceFile
	block int
}

func (f *sourceFile) entries() []placed {
	var all []placed
	for i, block := range f.blocks {
		if f.deb822() {
			for _, e := range stanza(block).entries() {
				all = append(all, placed{e, f, i})
			}
		} else if e, ok := ParseLine(block); ok {
			all = append(all, placed{e, f, i})
		}
	}
	return all
}

// replace puts an entry in p's place, or with nil removes p.
func (p placed) replace(with *Entry) {
	var blocks []string
	if p.file.deb822() {
		blocks = stanza(p.file.blocks[p.block]).replacing(p.Entry, with)
	} else if with != nil {
		blocks = []string{with.Line()}
	}
	p.file.blocks, p.file.edited = slices.Replace(p.file.blocks, p.block, p.block+1, blocks...), true
}

func (f *sourceFile) add(e Entry) {
	block := e.Line()
	if f.deb822() {
		block = string(stanza("").describing(e))
	}
	f.blocks, f.edited = append(f.blocks, block), true
}

// dict is the entry as pkg.get_repo returns it.
func (p placed) dict() *value.Dict {
	types, uris, suites, line := []string{p.Type}, []string{p.URI}, []string{p.Suite}, p.Line()
	signedBy := value.Value(value.Str(p.Option("signed-by")))
	if p.file.deb822() {
		s := stanza(p.file.blocks[p.block])
		types, uris, suites = s.words("Types"), s.words("URIs"), s.words("Suites")
		if !value.Truthy(signedBy) {
			signedBy = nil
		}
	} else {
		line = strings.TrimSpace(p.file.blocks[p.block])
	}
	return value.NewDict().SetStr("file", p.file.path).Set("comps", value.FromStrings(p.Components)).
		Set("disabled", value.Bool(p.Disabled)).Set("enabled", value.Bool(!p.Disabled)).SetStr("dist", p.Suite).Set("suites", value.FromStrings(suites)).
		SetStr("type", p.Type).Set("types", value.FromStrings(types)).SetStr("uri", p.URI).Set("uris", value.FromStrings(uris)).SetStr("line", line).
		Set("architectures", value.FromStrings(p.architectures())).Set("signedby", signedBy)
}

// sources is all of apt's source files.
type sources struct {
	main  string
	files []*sourceFile
}

func loadSources(etc string) (*sources, error) {
	s := &sources{main: filepath.Join(etc, "sources.list")}
	parts, _ := os.ReadDir(s.main + ".d") // apt does without the folder too
	paths := []string{s.main}
	for _, part := range parts {
		if ext := filepath.Ext(part.Name()); !part.IsDir() && (ext == ".list" || ext == ".sources") {
			paths = append(paths, filepath.Join(s.main+".d", part.Name()))
		}
	}
	for _, path := range paths {
		if _, err := s.file(path); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *sources) file(path string) (*sourceFile, error) {
	if !filepath.IsAbs(path) {
		return nil, fmt.Errorf("the file %s is not an absolute path", path)
	}
	path = filepath.Clean(path)
	if i := slices.IndexFunc(s.files, func(f *sourceFile) bool { return f.path == path }); i >= 0 {
		return s.files[i], nil
	}
	f, err := loadSourceFile(path)
	s.files = append(s.files, f)
	return f, err
}

func (s *sources) entries() []placed {
	var all []placed
	for _, f := range s.files {
		all = append(all, f.entries()...)
	}
	return all
}

// find returns the entry that stands for wanted. One that is in use goes before one that is commented out.
func (s *sources) find(wanted Entry) (placed, bool) {
	found := slices.DeleteFunc(s.entries(), func(p placed) bool { return !p.overlaps(wanted) })
	if len(found) == 0 {
		return placed{}, false
	}
	return found[max(0, slices.IndexFunc(found, func(p placed) bool { return !p.Disabled }))], true
}

// save writes the edited files. One beside the main file that has lost its last entry is removed.
func (s *sources) save() error {
	for _, f := range s.files {
		var err error
		if f.edited && f.path != s.main && len(f.entries()) == 0 {
			err = safefile.Remove(f.path)
		} else if f.edited {
			err = f.save()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
