// Package keys manages minion keys in a master's pki_dir. The folders are the
// truth: Salt's own salt-key, or mv, may change them at any time.
package keys

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/atomicfile"
	"brine/internal/event"
	"brine/internal/pki"
	"brine/internal/value"
)

// Dir is a master's pki_dir.
type Dir string

// Entry is one key file.
type Entry struct {
	Folder pki.Folder
	ID     string
}

// Prepare makes the folders.
func (d Dir) Prepare() error {
	for _, folder := range pki.Folders() {
		if err := os.MkdirAll(filepath.Join(string(d), string(folder)), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// Path is where an entry lies. It refuses an id that could lead elsewhere.
func (d Dir) Path(e Entry) (string, error) {
	if err := pki.CheckID(e.ID); err != nil {
		return "", err
	}
	if e.Folder == Local {
		return filepath.Join(string(d), e.ID), nil
	}
	return filepath.Join(string(d), string(e.Folder), e.ID), nil
}

// Read returns an entry's text.
func (d Dir) Read(e Entry) (string, error) {
	path, err := d.Path(e)
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(path)
	return string(text), err
}

// Find returns the entries in folders whose id matches, folder by folder, and sorted without regard to case.
func (d Dir) Find(matches func(id string) bool, folders ...pki.Folder) ([]Entry, error) {
	var found []Entry
	for _, folder := range folders {
		ids, err := d.list(folder)
		if err != nil {
			return nil, err
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return !matches(id) })
		slices.SortStableFunc(ids, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
		for _, id := range ids {
			found = append(found, Entry{folder, id})
		}
	}
	return found, nil
}

func (d Dir) accept(e Entry) (event.Event, error) {
	text, err := d.Read(e)
	if err == nil {
		_, err = pki.ParsePublicKey(text)
	}
	if err != nil {
		return event.Event{}, fmt.Errorf("the key of %s: %w", e.ID, err)
	}
	return keyEvent(e.ID, Accept), d.move(e, pki.Accepted)
}

// Delete removes an entry, and returns the event that says so.
func (d Dir) Delete(e Entry) (event.Event, error) {
	path, err := d.Path(e)
	if err != nil {
		return event.Event{}, err
	}
	defer atomicfile.SyncDir(filepath.Dir(path))
	return keyEvent(e.ID, Delete), os.Remove(path)
}

func (d Dir) move(e Entry, to pki.Folder) error {
	from, err := d.Path(e)
	if err != nil {
		return err
	}
	folder := filepath.Join(string(d), string(to))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	defer atomicfile.SyncDir(folder)
	return os.Rename(from, filepath.Join(folder, e.ID))
}

// The acts are those of 3006 and 3007, which reactors match on; 3008 renamed two.
func keyEvent(id string, act Action) event.Event {
	return event.Event{Tag: "salt/key", Data: value.NewDict().Set("result", value.Bool(true)).SetStr("act", string(act)).SetStr("id", id)}
}
