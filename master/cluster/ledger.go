package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"brine/internal/atomicfile"
	"brine/internal/keys"
	"brine/internal/pki"
)

const (
	// ledgerFile lies among the keys, so that a backup of them brings its own ledger along, and old keys do not pass for new ones.
	ledgerFile    = ".brine-cluster.json"
	ledgerVersion = 1
	// A key overwritten in place leaves its folder's time alone, and is found this late.
	fullScanEvery = 10 * time.Second
	// A file or folder changed this recently may change again without getting a new time.
	timestampBlur = 2 * time.Second
)

// sharedFolders are in the order in which they decide a sign-in. A denied key is only a record of one, and stays where it was offered.
func sharedFolders() [3]pki.Folder { return [...]pki.Folder{pki.Rejected, pki.Accepted, pki.Pending} }

// holding is which key an id has, and where. The zero value is none.
type holding struct {
	Folder pki.Folder `json:"folder,omitempty"`
	Sum    string     `json:"sum,omitempty"`
}

// holdingOf fails for text that is no key, as a file that is being written may be. A rejection needs none.
func holdingOf(folder pki.Folder, text string) (h holding, pem string, _ error) {
	key, err := pki.ParsePublicKey(text)
	switch {
	case err == nil:
		sum := sha256.Sum256(key.RSA.N.Bytes())
		return holding{folder, hex.EncodeToString(sum[:16])}, key.PEM, nil
	case folder == pki.Rejected || folder == "":
		return holding{Folder: folder}, "", nil
	}
	return holding{}, "", err
}

// entry is what this master last saw of an id, and how that stands to the cluster.
type entry struct {
	holding
	Version int64  `json:"version,omitempty"` // of the cluster's row that it knows of
	Removed int64  `json:"removed,omitempty"` // the version at which a key of this id was last removed
	Unsent  bool   `json:"unsent,omitempty"`  // it has changed here since
	Dropped string `json:"dropped,omitempty"` // the sum of the key which that change removed

	forgotten bool      // the database has lost this version
	modified  time.Time // of the file that was read
}

// ledger tells changes made to the key folders here, by whatever means, from those that the cluster brought.
type ledger struct {
	Version int               `json:"version"`
	Entries map[string]*entry `json:"keys"`

	dir               keys.Dir
	changed, saved    bool
	owing             bool // some entry may be unsent or forgotten
	folderTimes       [3]time.Time
	nextScan, nextAll time.Time
}

func openLedger(pkiDir string) (*ledger, error) {
	l := &ledger{Version: ledgerVersion, dir: keys.Dir(pkiDir)}
	data, err := os.ReadFile(l.path())
	if l.saved = err == nil; l.saved {
		err = json.Unmarshal(data, l)
	}
	switch {
	case l.Version > ledgerVersion:
		return nil, fmt.Errorf("%s: its format is version %d, and this brine reads up to %d", l.path(), l.Version, ledgerVersion)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w; remove it to join the cluster anew", l.path(), err)
	case l.Entries == nil:
		l.Entries = map[string]*entry{}
	}
	for id, e := range l.Entries {
		if e == nil {
			delete(l.Entries, id)
		}
	}
	return l, nil
}

func (l *ledger) path() string { return filepath.Join(string(l.dir), ledgerFile) }

func (l *ledger) save() error {
	if !l.changed {
		return nil
	}
	data, err := json.Marshal(l)
	if err == nil {
		err = atomicfile.Write(l.path(), data, 0o600)
	}
	l.changed, l.saved = err != nil, l.saved || err == nil
	return err
}

func (l *ledger) entry(id string) *entry {
	if l.Entries[id] == nil {
		l.Entries[id] = &entry{}
	}
	return l.Entries[id]
}

// read looks twice before it says that there is no key, since one may be on its way between folders.
func (l *ledger) read(id string) (holding, string, error) {
	for range 2 {
		for _, folder := range sharedFolders() {
			if text, err := l.dir.Read(keys.Entry{Folder: folder, ID: id}); err == nil {
				return holdingOf(folder, text)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return holding{}, "", err
			}
		}
	}
	return holding{}, "", nil
}

// look notes any change to one id, and returns its key. A file that cannot be read is no change.
func (l *ledger) look(id string) (pem string, readable bool) {
	e := l.entry(id)
	now, pem, err := l.read(id)
	if err != nil || now == e.holding {
		return pem, err == nil
	}
	if promoted := now.Folder == pki.Accepted && now.Sum == e.Sum; e.Dropped == "" && !promoted {
		e.Dropped = e.Sum
	}
	e.holding, e.Unsent, e.modified = now, true, time.Time{}
	l.changed, l.owing = true, true
	return pem, true
}

var errLedgerGone = errors.New("pki_dir has lost " + ledgerFile + ", so this master joins anew")

// scan notes what has changed in the folders. Unless it is urgent, it takes at most a tenth of the time.
func (l *ledger) scan(urgent bool) error {
	began := time.Now()
	if !urgent && began.Before(l.nextScan) {
		return nil
	}
	var times [3]time.Time
	settled := true
	for i, folder := range sharedFolders() {
		info, err := os.Stat(filepath.Join(string(l.dir), string(folder)))
		if err == nil {
			times[i], settled = info.ModTime(), settled && began.Sub(info.ModTime()).Abs() > timestampBlur
		} else if folder == pki.Accepted {
			return fmt.Errorf("the accepted keys are out of reach: %w", err)
		}
	}
	if times == l.folderTimes && began.Before(l.nextAll) {
		return l.save()
	}
	// A pki_dir that was wiped has not had all its keys deleted.
	if _, err := os.Stat(l.path()); l.saved && errors.Is(err, fs.ErrNotExist) {
		*l = ledger{Version: ledgerVersion, dir: l.dir, Entries: map[string]*entry{}}
		return errLedgerGone
	}
	if err := l.compare(began); err != nil {
		return err
	}
	if l.folderTimes = times; !settled {
		l.folderTimes = [3]time.Time{}
	}
	err := l.save()
	l.nextScan, l.nextAll = time.Now().Add(min(10*time.Since(began), timestampBlur)), began.Add(fullScanEvery)
	return err
}

func (l *ledger) compare(now time.Time) error {
	listed := map[string]bool{}
	for _, folder := range sharedFolders() {
		ids, err := pki.List(string(l.dir), folder)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if listed[id] {
				continue
			}
			listed[id] = true
			info, err := os.Stat(filepath.Join(string(l.dir), string(folder), id))
			if e := l.entry(id); err != nil || e.Folder != folder || !e.modified.Equal(info.ModTime()) {
				if _, readable := l.look(id); readable && err == nil && now.Sub(info.ModTime()).Abs() > timestampBlur {
					e.modified = info.ModTime()
				}
			}
		}
	}
	for id, e := range l.Entries {
		if e.Folder != "" && !listed[id] {
			l.look(id)
		}
	}
	return nil
}

// put makes the folders hold what the cluster says. Deleting an id also clears its denied key, as salt-key does.
func (l *ledger) put(id string, to pki.Folder, pem string) error {
	// These are found first: a key that is accepted the moment that it appears must not count as an old one.
	var old []keys.Entry
	for _, folder := range pki.Folders() {
		e := keys.Entry{Folder: folder, ID: id}
		if _, err := l.dir.Read(e); folder != to && (folder != pki.Denied || to == "") && !errors.Is(err, fs.ErrNotExist) {
			old = append(old, e)
		}
	}
	if to != "" {
		if err := l.write(keys.Entry{Folder: to, ID: id}, pem); err != nil {
			return err
		}
	}
	for _, e := range old {
		if _, err := l.dir.Delete(e); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (l *ledger) write(e keys.Entry, pem string) error {
	path, err := l.dir.Path(e)
	if err = errors.Join(err, l.dir.Prepare()); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(pem), 0o600)
}
