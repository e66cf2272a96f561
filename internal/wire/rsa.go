package wire

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	_ "crypto/sha1"   // Salt's default
	_ "crypto/sha256" // holds SHA-224
	"fmt"
	"math/big"
	"slices"

	"brine/internal/value"
)

// The minion chooses its algorithms, and the master follows it.
const (
	OAEPSHA1    = "OAEP-SHA1"
	OAEPSHA224  = "OAEP-SHA224"
	PKCS1SHA1   = "PKCS1v15-SHA1"
	PKCS1SHA224 = "PKCS1v15-SHA224"
)

// Encryption names an RSA encryption algorithm. Empty is Salt's default.
type Encryption string

// Signing names an RSA signature algorithm. Empty is Salt's default.
type Signing string

// Algorithms are one minion's choice.
type Algorithms struct {
	Encryption Encryption
	Signing    Signing
}

func algorithmsOf(fields *value.Dict) Algorithms {
	return Algorithms{Encryption(fields.Str("enc_algo")), Signing(fields.Str("sig_algo"))}
}

func (a Algorithms) addTo(fields *value.Dict) *value.Dict {
	return fields.SetStr("enc_algo", string(a.Encryption)).SetStr("sig_algo", string(a.Signing))
}

func (e Encryption) hash() (crypto.Hash, error) {
	return chooseHash(string(e), OAEPSHA1, OAEPSHA224)
}

func (s Signing) hash() (crypto.Hash, error) {
	return chooseHash(string(s), PKCS1SHA1, PKCS1SHA224)
}

func chooseHash(name, withSHA1, withSHA224 string) (crypto.Hash, error) {
	switch name {
	case "", withSHA1:
		return crypto.SHA1, nil
	case withSHA224:
		return crypto.SHA224, nil
	}
	return 0, fmt.Errorf("unknown algorithm %.40q: use %s or %s", name, withSHA1, withSHA224)
}

func (e Encryption) encrypt(to *rsa.PublicKey, plain string) (value.Bytes, error) {
	hash, err := e.hash()
	if err != nil {
		return "", err
	}
	encrypted, err := rsa.EncryptOAEP(hash.New(), rand.Reader, to, []byte(plain), nil)
	return value.Bytes(encrypted), err
}

func (e Encryption) decrypt(key *rsa.PrivateKey, encrypted string) (string, error) {
	hash, err := e.hash()
	if err != nil {
		return "", err
	}
	plain, err := rsa.DecryptOAEP(hash.New(), nil, key, []byte(encrypted), nil)
	return string(plain), err
}

func (s Signing) digest(message string) (crypto.Hash, []byte, error) {
	hash, err := s.hash()
	if err != nil {
		return 0, nil, err
	}
	sum := hash.New()
	sum.Write([]byte(message))
	return hash, sum.Sum(nil), nil
}

// Sign returns the signature of message.
func (s Signing) Sign(key *rsa.PrivateKey, message string) (value.Bytes, error) {
	hash, digest, err := s.digest(message)
	if err != nil {
		return "", err
	}
	signature, err := rsa.SignPKCS1v15(nil, key, hash, digest)
	return value.Bytes(signature), err
}

func (s Signing) verifies(key *rsa.PublicKey, message, signature string) bool {
	hash, digest, err := s.digest(message)
	return err == nil && rsa.VerifyPKCS1v15(key, hash, digest, []byte(signature)) == nil
}

// signX931 is OpenSSL's "private encrypt" with X9.31 padding. math/big is not
// constant-time, so message must never be one that a peer chose.
func signX931(key *rsa.PrivateKey, message string) value.Bytes {
	s := new(big.Int).Exp(x931Block(key.Size(), message), key.D, key.N)
	if complement := new(big.Int).Sub(key.N, s); complement.Cmp(s) < 0 {
		s = complement
	}
	return value.Bytes(s.FillBytes(make([]byte, key.Size())))
}

func verifyX931(key *rsa.PublicKey, message, signature string) bool {
	if len(signature) != key.Size() {
		return false
	}
	x := new(big.Int).Exp(new(big.Int).SetBytes([]byte(signature)), big.NewInt(int64(key.E)), key.N)
	block := x931Block(key.Size(), message)
	return x.Cmp(block) == 0 || x.Sub(key.N, x).Cmp(block) == 0
}

func x931Block(size int, message string) *big.Int {
	padding := bytes.Repeat([]byte{0xBB}, size-len(message)-3)
	return new(big.Int).SetBytes(slices.Concat([]byte{0x6B}, padding, []byte{0xBA}, []byte(message), []byte{0xCC}))
}
