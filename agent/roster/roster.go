// Package roster holds the entries of a minion's schedule, or its beacons, that do not come from pillar:
// those that were configured, as functions have since changed them.
package roster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"brine/internal/atomicfile"
	"brine/internal/schedule"
	"brine/internal/value"
	"brine/internal/yaml"
)

// Section is the setting, and the key in pillar, that a roster stands for.
type Section string

// The sections.
const (
	Schedule Section = "schedule"
	Beacons  Section = "beacons"
)

// Path is the file that Salt saves a section in, for a minion with these settings.
func (s Section) Path(opts *value.Dict) string {
	name, folder := "_schedule.conf", "minion.d"
	if s == Beacons {
		name = "beacons.conf"
	}
	if include := opts.Str("default_include"); include != "" {
		folder = filepath.Dir(include)
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(filepath.Dir(opts.Str("conf_file")), folder)
	}
	return filepath.Join(folder, name)
}

// Of returns the entries of a section in settings or pillar, less a stock minion's housekeeping.
func (s Section) Of(source *value.Dict) *value.Dict {
	entries := value.NewDict()
	for key, entry := range source.Dict(string(s)).All() {
		if name := value.Text(key); !schedule.IsHousekeeping(name) {
			entries.Set(name, entry)
		}
	}
	return entries
}

// Read returns the entries of a section in a file, which need not exist.
func (s Section) Read(path string) (*value.Dict, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value.NewDict(), nil
	} else if err != nil {
		return nil, err
	}
	loaded, err := yaml.Load(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	settings, _ := loaded.(*value.Dict)
	return s.Of(settings), nil
}

// Change is an edit of a roster.
type Change struct {
	Set    *value.Dict // may be nil
	Delete []string
	Save   bool
}

// Data is the change as it crosses the control socket.
func (c Change) Data() *value.Dict {
	return value.NewDict().Set("set", c.Set.Copy()).Set("delete", value.FromStrings(c.Delete)).Set("save", value.Bool(c.Save))
}

// ChangeOf undoes Change.Data.
func ChangeOf(data *value.Dict) Change {
	return Change{Set: data.Dict("set"), Delete: value.Strings(data.Get("delete")), Save: data.Bool("save")}
}

// Roster is safe for concurrent use. The maps that it takes and returns are only read.
type Roster struct {
	section Section
	path    string

	mu      sync.Mutex
	entries *value.Dict
}

// New returns a roster that is saved where Salt would, given these settings.
func New(section Section, opts, entries *value.Dict) *Roster {
	return &Roster{section: section, path: section.Path(opts), entries: entries.Copy()}
}

// Entries returns what the roster holds now.
func (r *Roster) Entries() *value.Dict {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.entries
}

// Replace forgets every entry for these.
func (r *Roster) Replace(entries *value.Dict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = entries.Copy()
}

// Apply makes a change, unless it is to be saved and cannot be.
func (r *Roster) Apply(change Change) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := r.entries.Copy().Update(change.Set)
	for _, name := range change.Delete {
		entries.Delete(name)
	}
	if change.Save {
		text := yaml.Dump(value.NewDict().Set(string(r.section), entries.Clone()), yaml.DumpOptions{SortKeys: true})
		if err := os.MkdirAll(filepath.Dir(r.path), 0o750); err != nil {
			return err
		}
		if err := atomicfile.Write(r.path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	r.entries = entries
	return nil
}
