// Package wire is Salt's protocol on ports 4505 and 4506, version 3: the
// sign-in, requests, publications and the pillar envelope. Both ends of each
// exchange stand side by side, so that they cannot drift apart.
package wire

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"

	"brine/internal/value"
)

// Version is the only protocol version spoken. Earlier ones let one minion pose as another.
const Version = 3

const (
	aesKeyBytes = 24
	keyBytes    = aesKeyBytes + sha256.Size
	sealPrefix  = "pickle::" // nothing is pickled
	nonceChars  = 32
)

// ErrWrongKey means that data was not sealed under this key: it has changed, or the data is forged.
var ErrWrongKey = errors.New("the message is not sealed under the current key")

// Key is a symmetric key: the shared one, a session's, or that of one pillar reply.
type Key struct {
	text   string
	block  cipher.Block
	macKey []byte
}

// NewKey returns a random key.
func NewKey() *Key {
	key, _ := ParseKey(base64.StdEncoding.EncodeToString(randomBytes(keyBytes))) // the length is right
	return key
}

// ParseKey reads a key as it travels.
func ParseKey(text string) (*Key, error) {
	raw, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(raw) != keyBytes {
		return nil, errors.New("malformed AES key")
	}
	block, err := aes.NewCipher(raw[:aesKeyBytes])
	if err != nil {
		return nil, err
	}
	return &Key{text: text, block: block, macKey: raw[aesKeyBytes:]}, nil
}

// Equal reports whether both are the same key.
func (k *Key) Equal(other *Key) bool { return k != nil && other != nil && k.text == other.text }

// Seal encrypts and authenticates v. A reply carries its request's nonce; all else has none.
func (k *Key) Seal(v value.Value, nonce string) (value.Bytes, error) {
	packed, err := value.Pack(v)
	if err != nil {
		return "", err
	}
	padding := aes.BlockSize - (len(sealPrefix)+len(nonce)+len(packed))%aes.BlockSize
	body := slices.Concat(randomBytes(aes.BlockSize), []byte(sealPrefix+nonce), packed, bytes.Repeat([]byte{byte(padding)}, padding))
	cipher.NewCBCEncrypter(k.block, body[:aes.BlockSize]).CryptBlocks(body[aes.BlockSize:], body[aes.BlockSize:])
	return value.Bytes(append(body, k.mac(body)...)), nil
}

// Open undoes Seal.
func (k *Key) Open(sealed, nonce string) (value.Value, error) {
	size := len(sealed) - sha256.Size
	if size < 2*aes.BlockSize || size%aes.BlockSize != 0 {
		return nil, ErrWrongKey
	}
	body := []byte(sealed[:size])
	if !hmac.Equal(k.mac(body), []byte(sealed[size:])) {
		return nil, ErrWrongKey
	}
	plain := body[aes.BlockSize:]
	cipher.NewCBCDecrypter(k.block, body[:aes.BlockSize]).CryptBlocks(plain, plain)
	padding := int(plain[len(plain)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, errors.New("bad padding in a sealed message")
	}
	packed, ok := bytes.CutPrefix(plain[:len(plain)-padding], []byte(sealPrefix+nonce))
	if !ok {
		return nil, errors.New("the sealed message answers another request")
	}
	return value.UnpackLoose(packed)
}

func (k *Key) openDict(sealed, nonce string) (*value.Dict, error) {
	return value.RequireDict(k.Open(sealed, nonce))
}

func (k *Key) mac(body []byte) []byte {
	mac := hmac.New(sha256.New, k.macKey)
	mac.Write(body)
	return mac.Sum(nil)
}

// NewNonce returns 32 random hex characters.
func NewNonce() string { return hex.EncodeToString(randomBytes(nonceChars / 2)) }

func randomBytes(n int) []byte {
	random := make([]byte, n)
	_, _ = rand.Read(random) // it never fails
	return random
}

// UnpackDict decodes a frame that must hold a map.
func UnpackDict(frame []byte) (*value.Dict, error) {
	return value.RequireDict(value.UnpackLoose(frame))
}

// UnpackEnvelope decodes a request from a peer that has proved nothing yet. A
// large one holds one long string, so it may not have many elements: each byte
// of those would cost the master dozens.
func UnpackEnvelope(frame []byte) (*value.Dict, error) {
	const maxElements = 1 << 18
	return value.RequireDict(value.UnpackLooseUpTo(frame, maxElements))
}
