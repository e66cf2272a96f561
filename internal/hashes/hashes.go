// Package hashes knows hash functions by the names that Python, and so Salt, gives them.
package hashes

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"hash"
)

// HashTypes returns the names that the hash_type setting takes.
func HashTypes() []string { return []string{"md5", "sha1", "sha224", "sha256", "sha384", "sha512"} }

// New returns the hash of that name. For an unknown name it returns SHA-256, Salt's default, and false.
func New(name string) (h hash.Hash, known bool) {
	switch name {
	case "md5":
		return md5.New(), true
	case "sha1":
		return sha1.New(), true
	case "sha224":
		return sha256.New224(), true
	case "sha384":
		return sha512.New384(), true
	case "sha512":
		return sha512.New(), true
	case "sha3_256":
		return sha3.New256(), true
	case "sha3_512":
		return sha3.New512(), true
	}
	return sha256.New(), name == "sha256"
}
