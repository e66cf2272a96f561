// Package hosts edits the hosts file.
package hosts

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"brine/agent/system/conffile"
	"brine/internal/value"
)

// Entry is an address and its names.
type Entry struct {
	IP, Comment string
	Names       []string
}

func parse(line string) Entry {
	line, comment, _ := strings.Cut(line, "#")
	words := strings.Fields(line)
	if len(words) == 0 {
		return Entry{}
	}
	return Entry{words[0], strings.TrimSpace(comment), words[1:]}
}

func (e Entry) line() string {
	line := e.IP + "\t\t" + strings.Join(e.Names, " ")
	if e.Comment != "" {
		line += "\t\t# " + e.Comment
	}
	return line
}

func (e Entry) check() error {
	if _, err := netip.ParseAddr(e.IP); err != nil {
		return fmt.Errorf("Invalid IP Address for %s (%s)", strings.Join(e.Names, " "), e.IP)
	}
	return conffile.OneLine(e.line())
}

// File is a hosts file.
type File struct{ *conffile.File }

// Load reads the file that the setting hosts.file names, in the first of the maps that has it.
func Load(settings ...*value.Dict) (File, error) {
	var path string
	for _, source := range settings {
		path = cmp.Or(path, source.Str("hosts.file"))
	}
	file, err := conffile.Load(cmp.Or(path, "/etc/hosts"))
	return File{file}, err
}

// Entries lists each address once, with the names from all its lines.
func (f File) Entries() (entries []Entry) {
	seen := map[string]int{}
	for _, line := range f.Lines {
		e := parse(line)
		if at, again := seen[e.IP]; again {
			entries[at].Names, entries[at].Comment = append(entries[at].Names, e.Names...), cmp.Or(e.Comment, entries[at].Comment)
		} else if e.IP != "" {
			seen[e.IP], entries = len(entries), append(entries, e)
		}
	}
	return entries
}

// Find returns an address's entry, which is empty if the file lacks it.
func (f File) Find(ip string) Entry {
	for _, e := range f.Entries() {
		if e.IP == ip {
			return e
		}
	}
	return Entry{}
}

// Has reports whether an address has every one of names, which may have spaces between.
func (f File) Has(ip, names string) bool {
	held := f.Find(ip).Names
	return !slices.ContainsFunc(strings.Fields(names), func(name string) bool { return !slices.Contains(held, name) })
}

// Add gives an address a name, on its first line.
func (f File) Add(ip, name string) error {
	if f.Has(ip, name) {
		return nil
	}
	at := slices.IndexFunc(f.Lines, func(line string) bool { return parse(line).IP == ip })
	if at < 0 {
		return f.Set(Entry{IP: ip, Names: []string{name}})
	}
	e := parse(f.Lines[at])
	e.Names = append(e.Names, name)
	f.Lines[at] = e.line()
	return e.check()
}

// Set leaves an address with one line, or with none if it has no names.
func (f File) Set(e Entry) error {
	matches := func(line string) bool { return e.IP != "" && parse(line).IP == e.IP }
	if len(e.Names) == 0 {
		f.Remove(matches)
		return nil
	}
	f.Put(e.line(), matches)
	return e.check()
}

// SetComment replaces the comment of an address that the file has.
func (f File) SetComment(ip, comment string) error {
	e := f.Find(ip)
	e.Comment = comment
	return f.Set(e)
}

// Delete takes names, which may have spaces between, from an address.
func (f File) Delete(ip, names string) {
	var kept []string
	for _, line := range f.Lines {
		e := parse(line)
		before := len(e.Names)
		e.Names = slices.DeleteFunc(e.Names, func(name string) bool { return slices.Contains(strings.Fields(names), name) })
		if e.IP != ip || len(e.Names) == before {
			kept = append(kept, line)
		} else if len(e.Names) > 0 {
			kept = append(kept, e.line())
		}
	}
	f.Lines = kept
}
