package master

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"brine/internal/config"
	"brine/internal/descriptors"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/wire"
)

const (
	rememberedNonces = 1024 // for each minion
	fullAuditEvery   = 10 * time.Second
	// A folder changed this recently may change again without getting a new time.
	timestampBlur = 50 * time.Millisecond
)

// keyring holds the shared key, and a session for every minion that has been given it.
type keyring struct {
	config *config.Master
	dir    keys.Dir
	pair   pki.KeyPair

	mu        sync.RWMutex
	shared    wire.SharedKey
	rotated   time.Time
	sessions  map[string]*session
	dropped   []string  // minions whose sessions ended with their keys, since the last audit
	audited   time.Time // the accepted folder's time when it was last compared with the sessions
	nextAudit time.Time
	accepted  int // how many keys there were at the last audit
}

// session is one minion's. The daemon and salt-call sign in apart, and share it.
type session struct {
	key    *wire.Key
	public pki.PublicKey
	began  time.Time

	allowance allowance

	mu     sync.Mutex
	file   fs.FileInfo // of the accepted key when it was last read
	proof  string      // a tok that has verified
	seed   maphash.Seed
	nonces []uint32 // a ring of hashes; a chance match costs the minion one sign-in
	oldest int
}

func newKeyring(master *config.Master, now time.Time) (*keyring, error) {
	k := &keyring{config: master, dir: keys.Dir(master.PKIDir), sessions: map[string]*session{}, rotated: now}
	err := k.dir.Prepare()
	if err != nil {
		return nil, err
	}
	if k.pair, err = pki.LoadOrCreate(master.PKIDir, "master", master.KeySize); err != nil {
		return nil, err
	}
	k.takeRotationRequest()
	k.countAccepted()
	k.shared = wire.NewSharedKey(k.pair.Private)
	return k, nil
}

// admit returns the keys for a minion that the gate has accepted, and the size of the fleet.
func (k *keyring) admit(id string, public pki.PublicKey, now time.Time) (wire.SharedKey, *session, int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := k.sessions[id]
	if s != nil && !s.public.Equal(public) {
		k.drop(id)
	}
	if s == nil || !s.public.Equal(public) || k.expired(s, now) {
		s = &session{key: wire.NewKey(), public: public, began: now, seed: maphash.MakeSeed()}
	}
	// Checked under the lock, so that a key removed just now cannot slip past an audit.
	if err := k.confirm(id, s); err != nil {
		return wire.SharedKey{}, nil, 0, err
	}
	k.sessions[id] = s
	return k.shared, s, max(k.accepted, len(k.sessions)), nil
}

func (k *keyring) expired(s *session, now time.Time) bool {
	return k.config.PublishSession > 0 && now.Sub(s.began) > k.config.PublishSession
}

func (k *keyring) drop(id string) {
	delete(k.sessions, id)
	k.dropped = append(k.dropped, id)
}

func (k *keyring) lookup(id string) *session {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.sessions[id]
}

// session returns the session of a minion whose key is accepted at this moment.
func (k *keyring) session(id string, now time.Time) (*session, error) {
	s := k.lookup(id)
	if s == nil || k.expired(s, now) {
		return nil, wire.ErrWrongKey
	}
	err := k.confirm(id, s)
	if errors.Is(err, errKeyRemoved) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.sessions[id] == s {
			k.drop(id)
		}
	}
	return s, err
}

var errKeyRemoved = errors.New("its key is no longer accepted")

// confirm fails with errKeyRemoved, or with why it cannot tell.
func (k *keyring) confirm(id string, s *session) error {
	path, err := k.dir.Path(keys.Entry{Folder: pki.Accepted, ID: id})
	if err != nil {
		return errKeyRemoved
	}
	file, err := os.Stat(path)
	if err != nil {
		return errKeyRemoved
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil && os.SameFile(s.file, file) && s.file.ModTime().Equal(file.ModTime()) && s.file.Size() == file.Size() {
		return nil
	}
	stored, err := pki.ReadPublicKey(path)
	if descriptors.Exhausted(err) {
		return err
	}
	if err != nil || !stored.Equal(s.public) {
		return errKeyRemoved
	}
	if time.Since(file.ModTime()).Abs() > timestampBlur {
		s.file = file
	}
	return nil
}

// audit ends the sessions of keys that are no longer accepted, and returns whose.
func (k *keyring) audit(now time.Time) []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	folder, err := os.Stat(filepath.Join(string(k.dir), string(pki.Accepted)))
	// A key overwritten in place leaves the folder's time alone.
	if err != nil || !folder.ModTime().Equal(k.audited) || now.After(k.nextAudit) {
		k.nextAudit = now.Add(fullAuditEvery)
		k.countAccepted()
		for _, id := range slices.Collect(maps.Keys(k.sessions)) {
			if doubt := k.confirm(id, k.sessions[id]); errors.Is(doubt, errKeyRemoved) {
				k.drop(id)
			} else if doubt != nil {
				k.nextAudit = time.Time{}
			}
		}
		if err == nil && now.Sub(folder.ModTime()).Abs() > timestampBlur {
			k.audited = folder.ModTime()
		}
	}
	dropped := k.dropped
	k.dropped = nil
	return dropped
}

// countAccepted lets the first minions after a restart be told the heartbeat that suits the whole fleet.
func (k *keyring) countAccepted() {
	ids, _ := pki.List(string(k.dir), pki.Accepted) // without it, the sessions are counted
	k.accepted = len(ids)
}

func (k *keyring) takeRotationRequest() bool {
	return os.Remove(filepath.Join(k.config.CacheDir, keys.RotationFile)) == nil
}

// rotateIfDue makes a new shared key after a removal, on request, or when the old one is too old.
func (k *keyring) rotateIfDue(removed bool, now time.Time) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	aged := k.config.PublishSession > 0 && now.Sub(k.rotated) > k.config.PublishSession
	if due := k.takeRotationRequest() || aged || removed && k.config.RotateAESKey; !due {
		return false
	}
	k.shared, k.rotated = wire.NewSharedKey(k.pair.Private), now
	return true
}

func (k *keyring) sharedKey() *wire.Key {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.shared.Key
}

// vouch checks that a request comes from the holder of the accepted key, and is no replay.
func (s *session) vouch(request wire.Request, ttl time.Duration, now time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proof == "" || subtle.ConstantTimeCompare([]byte(request.Proof), []byte(s.proof)) != 1 {
		if !request.ProvesKey(s.public.RSA) {
			return errors.New("its tok does not verify under the accepted key")
		}
		s.proof = request.Proof
	}
	if age := now.Sub(time.Unix(request.Load.Int("ts"), 0)); ttl > 0 && age > ttl {
		return fmt.Errorf("it is %v old, and request_server_ttl is %v", age.Round(time.Second), ttl)
	}
	// Stock minions reuse the nonce when they retry _pillar, whose reply only its owner can read.
	if request.Load.Str("cmd") == "_pillar" {
		return nil
	}
	nonce := uint32(maphash.String(s.seed, request.Nonce))
	if slices.Contains(s.nonces, nonce) {
		return errors.New("it is a replay")
	}
	if len(s.nonces) < rememberedNonces {
		s.nonces = append(s.nonces, nonce)
	} else {
		s.nonces[s.oldest], s.oldest = nonce, (s.oldest+1)%rememberedNonces
	}
	return nil
}
