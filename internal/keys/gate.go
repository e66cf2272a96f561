package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"brine/internal/atomicfile"
	"brine/internal/pki"
	"brine/internal/value"
)

// ErrTooManyPending means that a new key was not stored.
var ErrTooManyPending = errors.New("too many pending keys")

// Counting pending keys lists a folder, so a count is trusted for this long.
const pendingCountLife = time.Second

// Gate decides what becomes of the keys that minions offer.
type Gate struct {
	Dir        Dir
	AutoAccept bool
	Autosigner Autosigner
	MaxPending int // also bounds the keys that autoreject_file has stored

	mu     sync.Mutex
	counts map[pki.Folder]count
}

type count struct {
	keys int
	at   time.Time
}

// Offer records a minion's key and returns the folder that decides its sign-in.
// A stored key is never replaced: a newcomer under its id is denied. grains are those sent for autosigning.
func (g *Gate) Offer(id string, key pki.PublicKey, grains *value.Dict, now time.Time) (pki.Folder, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, folder := range []pki.Folder{pki.Rejected, pki.Accepted, pki.Pending} {
		text, err := g.Dir.Read(Entry{folder, id})
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		if folder, err = g.compare(Entry{folder, id}, text, key); folder != pki.Pending || err != nil {
			return folder, err
		}
		if folder, err = g.Autosigner.judge(g.Dir, id, grains, g.AutoAccept, now); folder == pki.Pending || err != nil {
			return folder, err
		}
		return folder, g.Dir.move(Entry{pki.Pending, id}, folder)
	}
	folder, err := g.Autosigner.judge(g.Dir, id, grains, g.AutoAccept, now)
	if err == nil && folder != pki.Accepted {
		err = g.reserve(folder, now)
	}
	if err != nil {
		return "", err
	}
	return folder, g.Dir.store(Entry{folder, id}, key, atomicfile.Create)
}

func (g *Gate) compare(stored Entry, text string, offered pki.PublicKey) (pki.Folder, error) {
	key, _ := pki.ParsePublicKey(text) // a damaged file equals no key
	switch {
	case stored.Folder == pki.Rejected:
		return pki.Rejected, nil
	case !key.Equal(offered):
		denied := Entry{pki.Denied, stored.ID}
		if before, err := g.Dir.Read(denied); err == nil && pki.CleanPEM(before) == offered.PEM {
			return pki.Denied, nil
		}
		return pki.Denied, g.Dir.store(denied, offered, atomicfile.Write)
	}
	return stored.Folder, nil
}

func (g *Gate) reserve(folder pki.Folder, now time.Time) error {
	c := g.counts[folder]
	if now.Sub(c.at).Abs() > pendingCountLife {
		ids, err := pki.List(string(g.Dir), folder)
		if err != nil {
			return err
		}
		c = count{len(ids), now}
	}
	if g.counts == nil {
		g.counts = map[pki.Folder]count{}
	}
	if g.counts[folder] = c; c.keys >= g.MaxPending {
		return fmt.Errorf("%w in %s: brine:max_pending_keys is %d", ErrTooManyPending, folder, g.MaxPending)
	}
	g.counts[folder] = count{c.keys + 1, c.at}
	return nil
}

func (d Dir) store(e Entry, key pki.PublicKey, write func(string, []byte, fs.FileMode) error) error {
	path, err := d.Path(e)
	if err == nil {
		err = d.Prepare()
	}
	if err != nil {
		return err
	}
	return write(path, []byte(key.PEM), 0o600)
}
