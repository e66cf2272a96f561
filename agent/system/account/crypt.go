package account

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash"
	"strconv"
	"strings"
)

const (
	cryptAlphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	defaultRounds = 5000
	maxRounds     = 10_000_000
	maxSalt       = 16
	maxPassword   = 512
)

// Crypt hashes a password as crypt(3) does with sha256 or sha512. The salt may start with
// "rounds=N$"; an empty one is chosen at random.
func Crypt(password, salt, algorithm string) (string, error) {
	prefix, newHash := "$6$", sha512.New
	if algorithm == "sha256" {
		prefix, newHash = "$5$", sha256.New
	} else if algorithm != "sha512" {
		return "", fmt.Errorf("brine does not support the algorithm '%s', only sha512 and sha256", algorithm)
	}
	rounds := defaultRounds
	if setting, rest, found := strings.Cut(salt, "$"); found {
		var err error
		if rounds, err = strconv.Atoi(strings.TrimPrefix(setting, "rounds=")); err != nil || rounds < 1000 || rounds > maxRounds {
			return "", fmt.Errorf("a salt's rounds must be from 1000 to %d", maxRounds)
		}
		prefix, salt = fmt.Sprintf("%srounds=%d$", prefix, rounds), rest
	}
	if salt == "" {
		salt = rand.Text()
	}
	if salt = salt[:min(len(salt), maxSalt)]; strings.ContainsAny(salt, "$:\n") {
		return "", errors.New("a salt may hold no dollar sign, colon or line break")
	}
	if len(password) > maxPassword {
		return "", fmt.Errorf("a password may have at most %d bytes", maxPassword)
	}
	return prefix + salt + "$" + encodeCrypt(stretch(newHash(), []byte(password), []byte(salt), rounds)), nil
}

// Rehash hashes a password with the salt of the current hash where it can, so that the same
// password gives the same hash.
func Rehash(password, current string) (string, error) {
	for prefix, algorithm := range map[string]string{"$5$": "sha256", "$6$": "sha512"} {
		if rest, found := strings.CutPrefix(strings.TrimPrefix(current, "!"), prefix); found && strings.Contains(rest, "$") {
			return Crypt(password, rest[:strings.LastIndex(rest, "$")], algorithm)
		}
	}
	return Crypt(password, "", "sha512")
}

func stretch(h hash.Hash, password, salt []byte, rounds int) []byte {
	sum := func(parts ...[]byte) []byte {
		h.Reset()
		for _, part := range parts {
			h.Write(part)
		}
		return h.Sum(nil)
	}
	fill := func(digest []byte, size int) []byte { return bytes.Repeat(digest, size/len(digest)+1)[:size] }
	alternate := sum(password, salt, password)
	parts := [][]byte{password, salt, fill(alternate, len(password))}
	for bits := len(password); bits > 0; bits >>= 1 {
		parts = append(parts, [][]byte{password, alternate}[bits&1])
	}
	digest := sum(parts...)
	p := fill(sum(bytes.Repeat(password, len(password))), len(password))
	s := fill(sum(bytes.Repeat(salt, 16+int(digest[0]))), len(salt))
	for i := range rounds {
		round := [4][]byte{digest, nil, nil, p}
		if i%2 == 1 {
			round[0], round[3] = p, digest
		}
		if i%3 != 0 {
			round[1] = s
		}
		if i%7 != 0 {
			round[2] = p
		}
		digest = sum(round[:]...)
	}
	return digest
}

// encodeCrypt takes one byte from each third of the digest at a time, in an order that rotates.
func encodeCrypt(digest []byte) string {
	var text []byte
	emit := func(bits, count int) {
		for range count {
			text, bits = append(text, cryptAlphabet[bits&63]), bits>>6
		}
	}
	third, turn := len(digest)/3, 1
	if len(digest) == sha256.Size {
		turn = 2
	}
	for i := range third {
		pick := func(n int) int { return int(digest[i+third*((n+i*turn)%3)]) }
		emit(pick(0)<<16|pick(1)<<8|pick(2), 4)
	}
	if len(digest) == sha256.Size {
		emit(int(digest[31])<<8|int(digest[30]), 3)
	} else {
		emit(int(digest[63]), 2)
	}
	return string(text)
}
