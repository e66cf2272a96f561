package keys

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"brine/internal/atomicfile"
	"brine/internal/config"
	"brine/internal/pki"
	"brine/internal/wire"
)

// checkSize refuses a size of key that masters would not take.
func checkSize(bits int) error {
	if bits < pki.MinKeyBits || bits > pki.MaxKeyBits {
		return fmt.Errorf("a key has %d to %d bits, not %d", pki.MinKeyBits, pki.MaxKeyBits, bits)
	}
	return nil
}

// NewPair makes a pair and stores nothing.
func NewPair(bits int) (pki.KeyPair, error) {
	if err := checkSize(bits); err != nil {
		return pki.KeyPair{}, err
	}
	private, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return pki.KeyPair{}, err
	}
	return pki.NewKeyPair(private)
}

// Generate makes name.pem and name.pub in dir. A pair that is there already is kept.
func Generate(dir, name string, bits int) (pki.KeyPair, error) {
	if err := errors.Join(pki.CheckID(name), checkSize(bits)); err != nil {
		return pki.KeyPair{}, err
	}
	return pki.LoadOrCreate(dir, name, bits)
}

// Signature asks for the file that master_use_pubkey_signature reads. An empty path is the master's usual one.
type Signature struct {
	Private, Public, Dir string
	CreateSigner         bool // make the usual signing pair if there is none
	Bits                 int
}

// Write signs the public key, and returns the path of the signature. It replaces none.
func (s Signature) Write(master *config.Master) (string, error) {
	public, err := pki.ReadPublicKey(cmp.Or(s.Public, filepath.Join(master.PKIDir, "master.pub")))
	if err != nil {
		return "", fmt.Errorf("no usable public key: %w", err)
	}
	if s.Private == "" && s.CreateSigner {
		if _, err := Generate(master.PKIDir, master.MasterSignKeyName, s.Bits); err != nil {
			return "", err
		}
	}
	signer, err := pki.ReadPrivateKey(cmp.Or(s.Private, filepath.Join(master.PKIDir, master.MasterSignKeyName+".pem")))
	if err != nil {
		return "", fmt.Errorf("no usable private key; name one, or have one created: %w", err)
	}
	signature, err := wire.SignKey(signer, public, wire.PKCS1SHA1)
	if err != nil {
		return "", err
	}
	path := filepath.Join(cmp.Or(s.Dir, master.PKIDir), master.MasterPubkeySignature)
	if err = atomicfile.Create(path, []byte(signature), 0o644); errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s exists already; remove it first", path)
	}
	return path, err
}

// Seed accepts a key that no minion has offered yet. Without replace, it reports false for an id that has any.
func (d Dir) Seed(id string, key pki.PublicKey, replace bool) (bool, error) {
	held, err := d.Find(func(other string) bool { return other == id }, pki.Accepted, pki.Pending, pki.Rejected)
	if err != nil || len(held) > 0 && !replace {
		return false, err
	}
	err = d.store(Entry{pki.Accepted, id}, key, atomicfile.Write)
	for _, entry := range held {
		if err == nil && entry.Folder != pki.Accepted {
			err = os.Remove(filepath.Join(string(d), string(entry.Folder), id))
		}
	}
	return err == nil, err
}
