package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"brine/internal/atomicfile"
	"brine/internal/pki"
)

// ErrTooManyPending means that a new key was not stored.
var ErrTooManyPending = errors.New("too many pending keys")

// Counting pending keys lists a folder, so a count is trusted for this long.
const pendingCountLife = time.Second

// Gate decides what becomes of the keys that minions offer.
type Gate struct {
	Dir        Dir
	AutoAccept bool
	MaxPending int

	mu        sync.Mutex
	pending   int
	countedAt time.Time
}

// Offer records a minion's key and returns the folder that decides its sign-in.
// A stored key is never replaced: a newcomer under its id is denied.
func (g *Gate) Offer(id string, key pki.PublicKey, now time.Time) (pki.Folder, error) {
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
		return g.compare(Entry{folder, id}, text, key)
	}
	if g.AutoAccept {
		return pki.Accepted, g.store(Entry{pki.Accepted, id}, key, atomicfile.Create)
	}
	if err := g.reservePending(now); err != nil {
		return "", err
	}
	return pki.Pending, g.store(Entry{pki.Pending, id}, key, atomicfile.Create)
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
		return pki.Denied, g.store(denied, offered, atomicfile.Write)
	case stored.Folder == pki.Pending && g.AutoAccept:
		return pki.Accepted, g.Dir.move(stored, pki.Accepted)
	}
	return stored.Folder, nil
}

func (g *Gate) reservePending(now time.Time) error {
	if now.Sub(g.countedAt).Abs() > pendingCountLife {
		ids, err := pki.List(string(g.Dir), pki.Pending)
		if err != nil {
			return err
		}
		g.pending, g.countedAt = len(ids), now
	}
	if g.pending >= g.MaxPending {
		return fmt.Errorf("%w: brine:max_pending_keys is %d", ErrTooManyPending, g.MaxPending)
	}
	g.pending++
	return nil
}

func (g *Gate) store(e Entry, key pki.PublicKey, write func(string, []byte, fs.FileMode) error) error {
	path, err := g.Dir.Path(e)
	if err == nil {
		err = g.Dir.Prepare()
	}
	if err != nil {
		return err
	}
	return write(path, []byte(key.PEM), 0o600)
}
