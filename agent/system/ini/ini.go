// Package ini edits files of sections and options, and leaves the lines that it does not change as they are.
package ini

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/agent/system/conffile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// File is an INI file. The options before the first heading are in the section "".
type File struct {
	*conffile.File
	separator, written string
	// options holds each option's text by section and key, from the first Get until the lines change.
	options map[[2]string]value.Value
}

// Params are the parameters that Load reads, besides no_spaces.
func Params() []function.Param {
	return function.Params(arg.TextOr("separator", "="), function.Lacking("encoding", value.Str("utf-8")))
}

// Load reads a file, in the form that a call's arguments describe.
func Load(path string, c *function.Call) (*File, error) {
	if c.Text("separator") == "" {
		return nil, errors.New("the separator may not be empty")
	}
	file, err := conffile.Load(path)
	f := &File{File: file, separator: strings.TrimSpace(c.Text("separator"))}
	if f.written = " " + f.separator + " "; f.separator == "" {
		f.separator, f.written = " ", " "
	} else if c.Declares("no_spaces") && c.Bool("no_spaces") {
		f.written = f.separator
	}
	return f, err
}

// item is a heading, which has no key, or an option. Its lines run from first to before end.
type item struct {
	section, key, value string
	first, end          int
}

func (f *File) cut(line string) (key, text string) {
	if line = strings.TrimSpace(line); f.separator == " " {
		line = strings.Replace(line, "\t", " ", 1) + " "
	}
	if key, text, found := strings.Cut(line, f.separator); found {
		return strings.TrimSpace(key), strings.TrimSpace(text)
	}
	return "", ""
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func (f *File) items() (items []item) {
	width := func(line string) int { return len(strings.ReplaceAll(indentOf(line), "\t", "    ")) }
	section := ""
	for i, line := range f.Lines {
		text, last := strings.TrimSpace(line), len(items)-1
		key, setting := f.cut(line)
		switch {
		case text == "" || text[0] == '#' || text[0] == ';':
		case len(text) > 2 && text[0] == '[' && text[len(text)-1] == ']':
			section = text[1 : len(text)-1]
			items = append(items, item{section: section, first: i, end: i + 1})
		case last >= 0 && items[last].key != "" && width(line) > width(f.Lines[items[last].first]):
			items[last].value, items[last].end = items[last].value+"\n"+line, i+1
		case key != "":
			items = append(items, item{section, key, setting, i, i + 1})
		}
	}
	return items
}

// All maps the first options to their text, and each section to its options.
func (f *File) All() *value.Dict {
	all := value.NewDict()
	for _, it := range f.items() {
		options := all
		if it.section != "" {
			if all.Dict(it.section) == nil {
				all.Set(it.section, value.NewDict())
			}
			options = all.Dict(it.section)
		}
		if it.key != "" {
			options.Set(it.key, value.FromRaw(it.value))
		}
	}
	return all
}

// Get returns an option's text, or None.
func (f *File) Get(section, key string) value.Value {
	if key == "" {
		return nil
	}
	return f.index()[[2]string{section, key}]
}

// index also holds each heading, under the key "".
func (f *File) index() map[[2]string]value.Value {
	if f.options == nil {
		f.options = map[[2]string]value.Value{}
		for _, it := range f.items() {
			f.options[[2]string{it.section, it.key}] = value.FromRaw(it.value)
		}
	}
	return f.options
}

func (f *File) hasSection(section string) bool {
	return section == "" || f.index()[[2]string{section, ""}] != nil
}

func (f *File) replace(first, end int, lines ...string) {
	f.Lines, f.options = slices.Replace(f.Lines, first, end, lines...), nil
}

// extents returns the first and end lines of each part of a section.
func (f *File) extents(section string) (extents [][2]int) {
	current, first := "", 0
	for _, it := range append(f.items(), item{first: len(f.Lines)}) {
		if it.key != "" {
			continue
		}
		if current == section {
			extents = append(extents, [2]int{first, it.first})
		}
		current, first = it.section, it.first
	}
	return extents
}

// AddSection adds a heading, unless the file has it.
func (f *File) AddSection(section string) error {
	if f.hasSection(section) {
		return nil
	}
	if len(f.Lines) > 0 && strings.TrimSpace(f.Lines[len(f.Lines)-1]) != "" {
		f.Lines = append(f.Lines, "")
	}
	f.replace(len(f.Lines), len(f.Lines), "["+section+"]")
	return conffile.OneLine(section)
}

// RemoveSection removes a section, and returns its options, or nil if there was none.
func (f *File) RemoveSection(section string) *value.Dict {
	options := f.All().Dict(section)
	if options == nil {
		return nil
	}
	for _, extent := range slices.Backward(f.extents(section)) {
		if extent[1] == len(f.Lines) && extent[0] > 0 && strings.TrimSpace(f.Lines[extent[0]-1]) == "" {
			extent[0]--
		}
		f.replace(extent[0], extent[1])
	}
	return options
}

// RemoveOption removes an option, and returns its text, or None.
func (f *File) RemoveOption(section, key string) value.Value {
	old := f.Get(section, key)
	if old == nil {
		return nil
	}
	for _, it := range slices.Backward(f.items()) {
		if it.section == section && it.key == key && key != "" {
			if it.first == 0 && it.end < len(f.Lines) && f.Lines[it.end] == "" {
				it.end++
			}
			f.replace(it.first, it.end)
		}
	}
	return old
}

// place finds the lines that an option is to take: its own, or those where it is commented out,
// or none at the section's end.
func (f *File) place(section, key string) (first, end int, indent string) {
	for _, it := range slices.Backward(f.items()) {
		if it.section == section && it.key == key {
			return it.first, it.end, indentOf(f.Lines[it.first])
		} else if it.section == section && it.key != "" && indent == "" {
			indent = indentOf(f.Lines[it.first])
		}
	}
	extents := f.extents(section)
	first, end = extents[len(extents)-1][0], extents[len(extents)-1][1]
	for i, line := range f.Lines[first:end] {
		if commented, _ := f.cut(strings.TrimLeft(line, "#")); strings.HasPrefix(line, "#") && commented == key {
			return first + i, first + i + 1, indent
		}
	}
	for end > first && strings.TrimSpace(f.Lines[end-1]) == "" {
		end--
	}
	return end, end, indent
}

// SetOption sets an option, and returns Salt's before and after, or nil if it had the value.
func (f *File) SetOption(section, key string, setting value.Value) (*value.Dict, error) {
	text, old := strings.TrimSpace(value.Text(setting)), f.Get(section, key)
	if old != nil && value.Text(old) == text {
		return nil, nil
	}
	if err := f.AddSection(section); err != nil {
		return nil, err
	}
	first, end, indent := f.place(section, key)
	f.replace(first, end, strings.Split(indent+key+f.written+text, "\n")...)
	if now := f.Get(section, key); now == nil || value.Text(now) != text {
		return nil, fmt.Errorf("the option '%s' would not be read back as it was given; indent a value's further lines", key)
	}
	return Change(old, value.Str(text)), nil
}

// Change is how Salt reports a change.
func Change(before, after value.Value) *value.Dict {
	return value.NewDict().Set("before", before).Set("after", after)
}

// Update sets options, given in the shape of All, and returns what changed in the same shape.
func (f *File) Update(wanted *value.Dict) (*value.Dict, error) { return f.update("", wanted) }

func (f *File) update(section string, wanted *value.Dict) (*value.Dict, error) {
	changes := value.NewDict()
	for key, setting := range wanted.All() {
		var change *value.Dict
		var err error
		if options, isSection := setting.(*value.Dict); isSection && section == "" {
			change, err = f.updateSection(value.Text(key), options)
		} else {
			change, err = f.SetOption(section, value.Text(key), setting)
		}
		if err != nil {
			return nil, err
		} else if change.Len() > 0 {
			changes.SetKey(key, change)
		}
	}
	return changes, nil
}

func (f *File) updateSection(section string, options *value.Dict) (*value.Dict, error) {
	fresh := !f.hasSection(section)
	if err := f.AddSection(section); err != nil {
		return nil, err
	}
	changes, err := f.update(section, options)
	if fresh {
		changes = Change(nil, f.All().Dict(section))
	}
	return changes, err
}
