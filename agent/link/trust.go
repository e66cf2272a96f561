package link

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"brine/internal/atomicfile"
	"brine/internal/descriptors"
	"brine/internal/pki"
	"brine/internal/wire"
)

const pinnedKeyFile = "minion_master.pub"

// TrustStore is the part of a minion's pki_dir that says whom it trusts. The
// files are read at each sign-in, so mending one needs no restart.
type TrustStore struct {
	Dir         string
	SignerName  string // master_sign_key_name, if verify_master_pubkey_sign is on
	Fingerprint string

	pinning sync.Mutex
}

func (t *TrustStore) pinnedPath() string { return filepath.Join(t.Dir, pinnedKeyFile) }

func (t *TrustStore) load() (wire.Trust, error) {
	trust := wire.Trust{Fingerprint: t.Fingerprint}
	var err error
	if trust.Pinned, err = pki.ReadPublicKey(t.pinnedPath()); descriptors.Exhausted(err) {
		return trust, err
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) && t.SignerName == "" {
		return trust, fmt.Errorf("%w: %w", wire.ErrMasterChanged, err)
	}
	if t.SignerName != "" {
		signer, err := pki.ReadPublicKey(filepath.Join(t.Dir, t.SignerName+".pub"))
		if descriptors.Exhausted(err) {
			return trust, err
		} else if err != nil {
			return trust, fmt.Errorf("%w: verify_master_pubkey_sign needs the signing key: %w", wire.ErrBadSignature, err)
		}
		trust.Signer = signer.RSA
	}
	return trust, nil
}

// pin stores the key of a master that has just been trusted. Of two masters met
// at once with different unsigned keys, only the first is.
func (t *TrustStore) pin(master pki.PublicKey) error {
	t.pinning.Lock()
	defer t.pinning.Unlock()
	pinned, err := pki.ReadPublicKey(t.pinnedPath())
	switch {
	case pinned.Equal(master):
		return nil
	case t.SignerName != "":
		// The signature is what is trusted, so a full disk need not stop a failover.
		_ = atomicfile.Write(t.pinnedPath(), []byte(master.PEM), 0o644)
		return nil
	case descriptors.Exhausted(err):
		return err
	case !errors.Is(err, os.ErrNotExist):
		return wire.ErrMasterChanged
	}
	return atomicfile.Write(t.pinnedPath(), []byte(master.PEM), 0o644)
}

// explain adds what to do about a changed key.
func (t *TrustStore) explain(err error) error {
	if errors.Is(err, wire.ErrMasterChanged) {
		return fmt.Errorf("%w; if that is intended, remove %s (several masters must share one key, or sign theirs)", err, t.pinnedPath())
	}
	return err
}
