// Package keys manages minion keys in a master's pki_dir. The folders are the
// truth: Salt's own salt-key, or mv, may change them at any time.
package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"brine/internal/atomicfile"
	"brine/internal/event"
	"brine/internal/pki"
	"brine/internal/value"
)

// RotationFile, in the master's cachedir, asks it for a new shared key.
const RotationFile = ".dfn"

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

// Find returns the entries in folders whose id matches, folder by folder and sorted.
func (d Dir) Find(matches func(id string) bool, folders ...pki.Folder) ([]Entry, error) {
	var found []Entry
	for _, folder := range folders {
		ids, err := pki.List(string(d), folder)
		if err != nil {
			return nil, err
		}
		for _, id := range slices.DeleteFunc(ids, func(id string) bool { return !matches(id) }) {
			found = append(found, Entry{folder, id})
		}
	}
	return found, nil
}

// Accept moves an entry to the accepted keys, and returns the event that says so.
func (d Dir) Accept(e Entry) (event.Event, error) {
	text, err := d.Read(e)
	if err == nil {
		_, err = pki.ParsePublicKey(text)
	}
	if err != nil {
		return event.Event{}, fmt.Errorf("the key of %s: %w", e.ID, err)
	}
	return keyEvent(e.ID, "accept"), d.move(e, pki.Accepted)
}

// Reject moves an entry to the rejected keys, and returns the event that says so.
func (d Dir) Reject(e Entry) (event.Event, error) {
	return keyEvent(e.ID, "reject"), d.move(e, pki.Rejected)
}

// Delete removes an entry, and returns the event that says so.
func (d Dir) Delete(e Entry) (event.Event, error) {
	path, err := d.Path(e)
	if err != nil {
		return event.Event{}, err
	}
	defer atomicfile.SyncDir(filepath.Dir(path))
	return keyEvent(e.ID, "delete"), os.Remove(path)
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
func keyEvent(id, act string) event.Event {
	return event.Event{Tag: "salt/key", Data: value.NewDict().Set("result", value.Bool(true)).SetStr("act", act).SetStr("id", id)}
}

// RequestRotation asks a master, stock or brine, for a new shared key.
// A stock master must be able to read the file, so it is given to the master's user.
func RequestRotation(cacheDir, masterID, masterUser string) error {
	path := filepath.Join(cacheDir, RotationFile)
	err := atomicfile.Write(path, []byte(masterID), 0o400)
	if account, unknown := user.Lookup(masterUser); err == nil && unknown == nil && os.Geteuid() == 0 {
		uid, _ := strconv.Atoi(account.Uid) // it is a number wherever there is a root
		err = os.Lchown(path, uid, -1)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil // no master has run here, and one makes a new key as it starts
	}
	return err
}

// ForgetCached removes what a stock master has cached about a minion, in the layouts before and since 3008.
func ForgetCached(cacheDir, id string) error {
	problems := []error{os.RemoveAll(filepath.Join(cacheDir, "minions", id))}
	for _, bank := range []string{"grains", "pillar", "mine"} {
		problems = append(problems, os.RemoveAll(filepath.Join(cacheDir, bank, id+".p")))
	}
	return errors.Join(problems...)
}
