package pki

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/plain"
)

// Folder is one of the folders in a master's pki_dir. Where a minion's key lies is its state.
type Folder string

// The folders. An id can be Denied and in one other at once.
const (
	Accepted Folder = "minions"
	Denied   Folder = "minions_denied"
	Pending  Folder = "minions_pre"
	Rejected Folder = "minions_rejected"
)

const maxIDBytes = 255

// Folders returns all folders, in the order that salt-key lists them.
func Folders() []Folder { return []Folder{Accepted, Denied, Pending, Rejected} }

// CheckID refuses a minion id that is not safe as a file name, in a tag, in a reaction or on a terminal.
func CheckID(id string) error {
	switch {
	case id == "":
		return errors.New("a minion id may not be empty")
	case len(id) > maxIDBytes:
		return fmt.Errorf("a minion id may not be over %d bytes", maxIDBytes)
	case id[0] == '.' || strings.ContainsAny(id, `/\`) || !plain.IsLine(id):
		return fmt.Errorf("minion id %q starts with a dot, or holds a slash or a control character", id)
	}
	return nil
}

// List returns the ids in one folder of pkiDir, sorted. A folder that does not exist is empty.
func List(pkiDir string, folder Folder) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(pkiDir, string(folder)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	ids := make([]string, 0, len(entries))
	for _, entry := range entries {
		if !entry.IsDir() && CheckID(entry.Name()) == nil {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}
