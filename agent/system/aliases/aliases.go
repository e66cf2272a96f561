// Package aliases edits the mail aliases.
package aliases

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/system/conffile"
	"brine/agent/system/program"
	"brine/internal/value"
)

// Alias is a name and where its mail goes.
type Alias struct {
	Name, Target string

	comment string
	// first and end bound its lines: indented ones continue it.
	first, end int
}

// File is an aliases file.
type File struct{ *conffile.File }

// Load reads the file that the setting aliases.file names, in the first of the maps that has it.
func Load(settings ...*value.Dict) (File, error) {
	var path string
	for _, source := range settings {
		path = cmp.Or(path, source.Str("aliases.file"))
	}
	file, err := conffile.Load(cmp.Or(path, "/etc/aliases"))
	return File{file}, err
}

// All lists the aliases.
func (f File) All() (all []Alias) {
	for i, line := range f.Lines {
		text, _, _ := strings.Cut(strings.ReplaceAll(line, "\t#", " #"), " #")
		text = strings.TrimRight(text, " \t")
		name, target, named := strings.Cut(text, ":")
		switch last := len(all) - 1; {
		case text == "" || text[0] == '#':
		case last >= 0 && all[last].end == i && (text[0] == ' ' || text[0] == '\t'):
			all[last].Target, all[last].end = strings.TrimSpace(all[last].Target+" "+strings.TrimSpace(text)), i+1
		case named:
			all = append(all, Alias{strings.TrimSpace(name), strings.TrimSpace(target), line[len(text):], i, i + 1})
		}
	}
	return all
}

// Target returns where an alias's mail goes, or "".
func (f File) Target(name string) (target string) {
	for _, alias := range f.All() {
		if alias.Name == name {
			target = alias.Target
		}
	}
	return target
}

// Set points an alias at a target, or with none removes it. It saves the file and rebuilds the mailer's database.
func (f File) Set(ctx context.Context, name, target string) error {
	if name == "" || strings.ContainsAny(name, ":#") {
		return fmt.Errorf("'%s' is not a name for an alias", name)
	}
	if err := conffile.OneLine(name, target); err != nil || f.Target(name) == target {
		return err
	}
	at, comment := len(f.Lines), ""
	for _, alias := range slices.Backward(f.All()) {
		if alias.Name == name {
			f.Lines, at, comment = slices.Delete(f.Lines, alias.first, alias.end), alias.first, alias.comment
		}
	}
	if target != "" {
		f.Lines = slices.Insert(f.Lines, at, name+": "+target+comment)
	}
	if err := f.Save(); err != nil || program.Find("newaliases") == "" {
		return err
	}
	if err := program.Do(ctx, "newaliases"); program.Status(err) == 0 {
		return err
	}
	// As in Salt, a mailer that is not set up yet does not fail the change.
	return nil
}
