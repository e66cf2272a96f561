// Package pki reads and writes RSA keys as Salt keeps them in its pki_dir.
package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/atomicfile"
	"brine/internal/hashes"
)

// Bounds on a key from outside, so that it is neither weak nor slow to use.
const (
	MinKeyBits  = 2048
	MaxKeyBits  = 16384
	maxPEMBytes = 8 << 10
)

// PublicKey is a parsed key with its text as it travels: LF line ends and no final one.
type PublicKey struct {
	RSA *rsa.PublicKey
	PEM string
}

// KeyPair is a private key and its public half.
type KeyPair struct {
	Private *rsa.PrivateKey
	Public  PublicKey
}

// CleanPEM removes what editors and platforms add to a key's text.
func CleanPEM(text string) string {
	return strings.ReplaceAll(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")), "\r\n", "\n")
}

// ParsePublicKey reads one PEM public key and nothing else.
func ParsePublicKey(text string) (PublicKey, error) {
	if len(text) > maxPEMBytes {
		return PublicKey{}, fmt.Errorf("a public key may not be over %d bytes", maxPEMBytes)
	}
	text = CleanPEM(text)
	block, rest := pem.Decode([]byte(text))
	if block == nil || len(rest) > 0 || len(block.Headers) > 0 || !strings.HasPrefix(text, "-----BEGIN") || strings.Count(text, "-----BEGIN") > 1 {
		return PublicKey{}, errors.New("not a PEM public key")
	}
	// The text is stored, shown and sent to a cluster's database as it is, so its label may not be a stranger's choice.
	if block.Type != "PUBLIC KEY" && block.Type != "RSA PUBLIC KEY" {
		return PublicKey{}, errors.New("not a PEM public key")
	}
	key, err := x509.ParsePKCS1PublicKey(block.Bytes)
	if err != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if key, _ = parsed.(*rsa.PublicKey); key == nil {
			return PublicKey{}, errors.New("not an RSA public key")
		}
	}
	if bits := key.N.BitLen(); bits < MinKeyBits || bits > MaxKeyBits {
		return PublicKey{}, fmt.Errorf("a key of %d bits is outside %d to %d", bits, MinKeyBits, MaxKeyBits)
	}
	return PublicKey{RSA: key, PEM: text}, nil
}

// ReadPublicKey reads a public key's file.
func ReadPublicKey(path string) (PublicKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return PublicKey{}, err
	}
	key, err := ParsePublicKey(string(text))
	if err != nil {
		return PublicKey{}, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// Equal reports whether both are the same key, however they are written.
func (k PublicKey) Equal(other PublicKey) bool {
	return k.RSA != nil && other.RSA != nil && k.RSA.Equal(other.RSA)
}

// LoadOrCreate returns the pair name.pem and name.pub in dir, making them if need be.
func LoadOrCreate(dir, name string, bits int) (KeyPair, error) {
	path := filepath.Join(dir, name+".pem")
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		// The daemon and salt-call may both get here; the first to link its key wins.
		if err := createPrivateKey(path, bits); err != nil && !errors.Is(err, fs.ErrExist) {
			return KeyPair{}, err
		}
	}
	private, err := ReadPrivateKey(path)
	if err != nil {
		return KeyPair{}, err
	}
	publicPath := filepath.Join(dir, name+".pub")
	// The file's own text is kept, because a stored signature is over exactly that.
	if public, err := ReadPublicKey(publicPath); err == nil && public.RSA.Equal(&private.PublicKey) {
		return KeyPair{Private: private, Public: public}, nil
	}
	pair, err := NewKeyPair(private)
	if err != nil {
		return KeyPair{}, fmt.Errorf("%s: %w", path, err)
	}
	return pair, atomicfile.Write(publicPath, []byte(pair.Public.PEM+"\n"), 0o644)
}

// NewKeyPair derives the public half of private.
func NewKeyPair(private *rsa.PrivateKey) (KeyPair, error) {
	der, err := x509.MarshalPKIXPublicKey(&private.PublicKey)
	if err != nil {
		return KeyPair{}, err
	}
	public, err := ParsePublicKey(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})))
	return KeyPair{Private: private, Public: public}, err
}

func createPrivateKey(path string, bits int) error {
	key, err := rsa.GenerateKey(rand.Reader, max(bits, MinKeyBits))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Create(path, []byte(KeyPair{Private: key}.PrivatePEM()), 0o400)
}

// PrivatePEM is the text of the private key's file.
func (k KeyPair) PrivatePEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(k.Private)}))
}

// ReadPrivateKey reads a private key's file.
func ReadPrivateKey(path string) (*rsa.PrivateKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode([]byte(CleanPEM(string(text))))
	if block == nil {
		return nil, fmt.Errorf("%s: not a PEM private key", path)
	}
	if strings.Contains(block.Type+block.Headers["Proc-Type"], "ENCRYPTED") {
		return nil, fmt.Errorf("%s: the key has a passphrase, and brine lacks key_pass", path)
	}
	if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return key, nil
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	if key, ok := parsed.(*rsa.PrivateKey); ok {
		return key, nil
	}
	return nil, fmt.Errorf("%s: not an RSA private key", path)
}

// Fingerprint is the form that master_finger takes: a hash of the lines between
// a PEM text's markers. An unknown hashType means sha256.
func Fingerprint(pemText, hashType string) string {
	return colonHex(hashType, pemBody(pemText))
}

// HasFingerprint accepts Fingerprint's form and the hash of the whole file,
// which is what Salt 3008's salt-key prints, under any hash_type.
func (k PublicKey) HasFingerprint(fingerprint string) bool {
	for _, hashType := range hashes.HashTypes() {
		for _, text := range []string{pemBody(k.PEM), k.PEM, k.PEM + "\n"} {
			if strings.EqualFold(colonHex(hashType, text), strings.TrimSpace(fingerprint)) {
				return true
			}
		}
	}
	return false
}

func pemBody(pemText string) string {
	lines := strings.SplitAfter(CleanPEM(pemText), "\n")
	if len(lines) < 2 {
		return ""
	}
	return strings.Join(lines[1:len(lines)-1], "")
}

func colonHex(hashType, text string) string {
	sum, _ := hashes.New(hashType)
	sum.Write([]byte(text))
	return strings.ReplaceAll(fmt.Sprintf("% x", sum.Sum(nil)), " ", ":")
}
