package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/pki"
	"brine/internal/target"
	"brine/internal/value"
	"brine/internal/yaml"
)

// autosignFolder, in the pki_dir, holds a file for each id that is to be accepted once.
const autosignFolder = "minions_autosign"

// Autosigner judges keys that are new or pending. It is not safe for concurrent use.
type Autosigner struct {
	config.Autosign
	Warn func(message string, args ...any)

	lists map[string]idList
}

// idList is a file of globs and regular expressions, as it was last read.
type idList struct {
	text     string
	patterns []func(string) bool
}

// judge returns the folder that a key belongs in. Rejection comes first.
func (a *Autosigner) judge(dir Dir, id string, grains *value.Dict, acceptAll bool, now time.Time) (pki.Folder, error) {
	// Whoever can write it, this file only keeps minions out; one that cannot be read must let none in.
	rejects, err := readOptional(a.RejectFile)
	switch {
	case err != nil:
		return "", fmt.Errorf("autoreject_file: %w", err)
	case a.listed(a.RejectFile, rejects, id):
		return pki.Rejected, nil
	case acceptAll, a.listed(a.File, a.readTrusted(a.File), id), a.takeTicket(dir, id, now), a.grainListed(grains):
		return pki.Accepted, nil
	}
	return pki.Pending, nil
}

func readOptional(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil {
		text, err = yaml.DecodeText(text)
	}
	return string(text), err
}

// readTrusted returns nothing of a file that others could have written.
func (a *Autosigner) readTrusted(path string) string {
	loose := fs.FileMode(0o022)
	if a.GroupWritable {
		loose = 0o002
	}
	text, err := readOptional(path)
	if info, statErr := os.Stat(path); statErr == nil && info.Mode()&loose != 0 {
		err = fmt.Errorf("others than its owner may write it: its mode is %04o", info.Mode().Perm())
	}
	if err != nil {
		a.Warn("passed over an autosign file", "file", path, "error", err)
		return ""
	}
	return text
}

func entriesOf(text string) (entries []string) {
	for _, line := range strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			entries = append(entries, line)
		}
	}
	return entries
}

func (a *Autosigner) listed(path, text, id string) bool {
	list := a.lists[path]
	if list.text != text {
		list = idList{text: text}
		for _, pattern := range entriesOf(text) {
			list.patterns = append(list.patterns, target.GlobOrRegexp(pattern))
		}
		if a.lists == nil {
			a.lists = map[string]idList{}
		}
		a.lists[path] = list
	}
	return slices.ContainsFunc(list.patterns, func(matches func(string) bool) bool { return matches(id) })
}

func (a *Autosigner) takeTicket(dir Dir, id string, now time.Time) bool {
	path := filepath.Join(string(dir), autosignFolder, id)
	info, err := os.Stat(path)
	if err != nil || os.Remove(path) != nil {
		return false
	}
	if a.Timeout > 0 && now.Sub(info.ModTime()) > a.Timeout {
		a.Warn("a file in minions_autosign is older than autosign_timeout", "minion", id)
		return false
	}
	return true
}

// grainListed goes by the folder's names, so that the minion's never make a path.
func (a *Autosigner) grainListed(grains *value.Dict) bool {
	if grains.Len() == 0 || a.GrainsDir == "" {
		return false
	}
	files, err := os.ReadDir(a.GrainsDir)
	if err != nil {
		a.Warn("cannot read autosign_grains_dir", "error", err)
	}
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		grain, sent := grains.Lookup(file.Name())
		return sent && slices.Contains(entriesOf(a.readTrusted(filepath.Join(a.GrainsDir, file.Name()))), value.Text(grain))
	})
}
