package keys

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/pki"
	"brine/internal/target"
	"brine/internal/value"
)

// Local stands, in a listing, for the master's own key files.
const Local pki.Folder = "local"

// SaltOrder is the order of the folders in Salt's listings.
func SaltOrder() []pki.Folder {
	return []pki.Folder{pki.Pending, pki.Rejected, pki.Accepted, pki.Denied}
}

// Globs returns a test for the ids that match any of the patterns.
func Globs(patterns ...string) func(id string) bool {
	return func(id string) bool {
		return slices.ContainsFunc(patterns, func(glob string) bool { return target.Glob(glob, id) })
	}
}

// InState returns the folders that a word such as "acc", "unaccepted" or "all" names, or nil.
func InState(state string) []pki.Folder {
	for prefix, folders := range map[string][]pki.Folder{
		"acc": {pki.Accepted}, "pre": {pki.Pending}, "un": {pki.Pending}, "rej": {pki.Rejected}, "den": {pki.Denied}, "all": SaltOrder(),
	} {
		if strings.HasPrefix(state, prefix) {
			return folders
		}
	}
	return nil
}

// Listing lists ids under their folders. The folders in always appear even if they are empty.
func Listing(entries []Entry, always ...pki.Folder) *value.Dict {
	listing := value.NewDict()
	for _, folder := range always {
		listing.Set(string(folder), value.NewList())
	}
	for _, entry := range entries {
		folder := string(entry.Folder)
		listing.Set(folder, value.NewList(append(listing.Items(folder), value.FromRaw(entry.ID))...))
	}
	return listing
}

// Describe lists, under their folders, the ids with a detail of each key's text.
func (d Dir) Describe(entries []Entry, detail func(text string) string) (*value.Dict, error) {
	listing := value.NewDict()
	for _, entry := range entries {
		text, err := d.Read(entry)
		if err != nil {
			return nil, fmt.Errorf("the key of %q: %w", entry.ID, err)
		}
		folder := string(entry.Folder)
		if !listing.Has(folder) {
			listing.Set(folder, value.NewDict())
		}
		listing.Dict(folder).SetStr(entry.ID, detail(text))
	}
	return listing, nil
}

// Fingerprints describes the keys that match, the master's own first.
func (d Dir) Fingerprints(matches func(id string) bool, hashType string) (*value.Dict, error) {
	entries, err := d.Find(matches, append([]pki.Folder{Local}, SaltOrder()...)...)
	if err != nil {
		return nil, err
	}
	return d.Describe(entries, func(text string) string { return pki.Fingerprint(text, hashType) })
}

func (d Dir) list(folder pki.Folder) ([]string, error) {
	if folder != Local {
		return pki.List(string(d), folder)
	}
	names, err := pki.List(string(d), "")
	return slices.DeleteFunc(names, func(name string) bool { return filepath.Ext(name) != ".pem" && filepath.Ext(name) != ".pub" }), err
}

// forgetCached removes what a stock master has cached about a minion, in the layouts before and since 3008.
func forgetCached(cacheDir, id string) error {
	for _, path := range []string{"minions/" + id, "grains/" + id + ".p", "pillar/" + id + ".p", "mine/" + id + ".p"} {
		if err := os.RemoveAll(filepath.Join(cacheDir, path)); err != nil {
			return err
		}
	}
	return nil
}
