package pki_test

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"testing"

	"brine/internal/pki"
)

func TestTheSizeOfAKeyIsBounded(t *testing.T) {
	for bits, want := range map[int]bool{pki.MinKeyBits - 1: false, pki.MinKeyBits: true, pki.MaxKeyBits: true, pki.MaxKeyBits + 1: false} {
		key := &rsa.PublicKey{N: new(big.Int).SetBit(big.NewInt(1), bits-1, 1), E: 65537}
		_, err := pki.ParsePublicKey(string(pem.EncodeToMemory(&pem.Block{Type: "RSA PUBLIC KEY", Bytes: x509.MarshalPKCS1PublicKey(key)})))
		if (err == nil) != want {
			t.Errorf("%d bits: %v", bits, err)
		}
	}
}
