package account

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"brine/internal/crypt"
	"brine/internal/lack"
)

const (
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
		return "", lack.Errorf("brine does not support the algorithm '%s', only sha512 and sha256", algorithm)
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
	return prefix + salt + "$" + crypt.SHA(newHash(), []byte(password), []byte(salt), rounds), nil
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
