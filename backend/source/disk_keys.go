package source

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/keys"
	"brine/internal/pki"
)

type keyFolder struct {
	folder pki.Folder
	state  KeyState
}

// keyFolders puts the denied last: such an id may also be in another folder, which then counts.
func keyFolders() []keyFolder {
	return []keyFolder{{pki.Accepted, KeyAccepted}, {pki.Pending, KeyPending}, {pki.Rejected, KeyRejected}, {pki.Denied, KeyDenied}}
}

// fingerprint is empty for a file that holds no key, since all of those would be alike.
func fingerprint(pem string) string {
	if !strings.Contains(pem, "-----BEGIN") {
		return ""
	}
	return pki.Fingerprint(pem, "sha256")
}

func (f Fingerprints) states() Keys {
	states := make(Keys, len(f))
	for id, prints := range f {
		states[id] = prints[0].State
	}
	return states
}

// keySum spares reading a key file that has not changed.
type keySum struct {
	modified time.Time
	sum      string
}

func (d *disk) readKeys(ctx context.Context) error {
	var times []time.Time
	for _, f := range keyFolders() {
		var modified time.Time
		if info, err := os.Stat(filepath.Join(d.keys, string(f.folder))); err == nil {
			modified = info.ModTime()
		}
		times = append(times, modified)
	}
	if slices.Equal(times, d.keyTimes) {
		return nil
	}
	d.keyTimes = times
	prints, err := d.listKeys()
	// With no folder of accepted keys, they are kept elsewhere or not yet, and nothing is known.
	if err == nil && !times[0].IsZero() && (d.prints == nil || !maps.EqualFunc(prints, d.prints, slices.Equal)) {
		d.prints = prints
		d.queue.put(ctx, d.observe(prints.states()))
		d.queue.put(ctx, d.observe(prints))
	}
	return err
}

func (d *disk) listKeys() (Fingerprints, error) {
	prints, sums := Fingerprints{}, map[keys.Entry]keySum{}
	for _, f := range keyFolders() {
		ids, err := pki.List(d.keys, f.folder)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			entry := keys.Entry{Folder: f.folder, ID: id}
			info, err := os.Stat(filepath.Join(d.keys, string(f.folder), id))
			if errors.Is(err, fs.ErrNotExist) {
				continue // it has just been moved
			}
			known := d.sums[entry]
			if err == nil && !info.ModTime().Equal(known.modified) {
				known = keySum{} // a key that may not be read has a state all the same
				if text, err := keys.Dir(d.keys).Read(entry); err == nil {
					known = keySum{info.ModTime(), fingerprint(text)}
				}
			}
			sums[entry], prints[id] = known, append(prints[id], Fingerprint{f.state, known.sum})
		}
	}
	d.sums = sums
	return prints, nil
}
