// Package crypt has the password hashes of crypt(3) and of Apache's htpasswd.
package crypt

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"hash"
)

const (
	alphabet  = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	md5Rounds = 1000
)

// SHA returns what follows the last $ of a $5$ or $6$ hash, for a new SHA-256 or SHA-512.
func SHA(h hash.Hash, password, salt []byte, rounds int) string {
	alternate := sum(h, password, salt, password)
	parts := [][]byte{password, salt, fill(alternate, len(password))}
	for bits := len(password); bits > 0; bits >>= 1 {
		parts = append(parts, [][]byte{password, alternate}[bits&1])
	}
	digest := sum(h, parts...)
	p := fill(sum(h, bytes.Repeat(password, len(password))), len(password))
	s := fill(sum(h, bytes.Repeat(salt, 16+int(digest[0]))), len(salt))
	return encodeSHA(stretch(h, digest, p, s, rounds))
}

// MD5 returns what follows the last $ of a hash whose prefix is $1$ or $apr1$.
func MD5(prefix string, password, salt []byte) string {
	h := md5.New()
	parts := [][]byte{password, []byte(prefix), salt, fill(sum(h, password, salt, password), len(password))}
	for bits := len(password); bits > 0; bits >>= 1 {
		parts = append(parts, [][]byte{password[:1], {0}}[bits&1])
	}
	digest := stretch(h, sum(h, parts...), password, salt, md5Rounds)
	var text []byte
	for i, third := range []int{12, 13, 14, 15, 5} {
		text = emit(text, int(digest[i])<<16|int(digest[i+6])<<8|int(digest[third]), 4)
	}
	return string(emit(text, int(digest[11]), 2))
}

func sum(h hash.Hash, parts ...[]byte) []byte {
	h.Reset()
	for _, part := range parts {
		h.Write(part)
	}
	return h.Sum(nil)
}

func fill(digest []byte, size int) []byte { return bytes.Repeat(digest, size/len(digest)+1)[:size] }

func stretch(h hash.Hash, digest, password, salt []byte, rounds int) []byte {
	for i := range rounds {
		round := [4][]byte{digest, nil, nil, password}
		if i%2 == 1 {
			round[0], round[3] = password, digest
		}
		if i%3 != 0 {
			round[1] = salt
		}
		if i%7 != 0 {
			round[2] = password
		}
		digest = sum(h, round[:]...)
	}
	return digest
}

func emit(text []byte, bits, count int) []byte {
	for range count {
		text, bits = append(text, alphabet[bits&63]), bits>>6
	}
	return text
}

// encodeSHA takes one byte from each third of the digest at a time, in an order that rotates.
func encodeSHA(digest []byte) string {
	var text []byte
	third, turn := len(digest)/3, 1
	if len(digest) == sha256.Size {
		turn = 2
	}
	for i := range third {
		pick := func(n int) int { return int(digest[i+third*((n+i*turn)%3)]) }
		text = emit(text, pick(0)<<16|pick(1)<<8|pick(2), 4)
	}
	if len(digest) == sha256.Size {
		return string(emit(text, int(digest[31])<<8|int(digest[30]), 3))
	}
	return string(emit(text, int(digest[63]), 2))
}
