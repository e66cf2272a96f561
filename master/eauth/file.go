package eauth

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"brine/internal/config"
	"brine/internal/crypt"
	"brine/internal/hashes"
	"brine/internal/yaml"
)

const (
	defaultRounds = 5000
	maxRounds     = 10_000_000
)

// checkFile reads the file at each login, so an edit counts at once. A user's first line decides.
func checkFile(file config.PasswordFile, c Credentials) error {
	text, err := os.ReadFile(file.Path)
	if err == nil {
		text, err = yaml.DecodeText(text)
	}
	if err != nil {
		return fmt.Errorf("^filename: %w", err)
	}
	if file.Type != "text" {
		file.Separator, file.UserField, file.PasswordField = ":", 1, 2
	}
	if file.Type == "htdigest" {
		file.PasswordField = 3
	}
	var decoy string
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		line = strings.TrimSpace(line)
		fields := strings.Split(line, file.Separator)
		if strings.HasPrefix(line, "#") || len(fields) < max(file.UserField, file.PasswordField) || file.Type == "htdigest" && fields[1] != file.Realm {
			continue
		}
		if decoy = fields[file.PasswordField-1]; fields[file.UserField-1] != c.User {
			continue
		}
		right, err := matches(file, decoy, c)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", file.Path, i+1, err)
		}
		return verdict(right)
	}
	_, _ = matches(file, decoy, c) // so that an unknown user takes as long as a known one
	return ErrDenied
}

func matches(file config.PasswordFile, stored string, c Credentials) (bool, error) {
	switch {
	case stored == "":
		return false, nil
	case file.Type == "htpasswd":
		return matchesHtpasswd(stored, c.Password)
	case file.Type == "htdigest":
		return same(stored, hexDigest("md5", c.User+":"+file.Realm+":"+c.Password)), nil
	case file.Hash == "plaintext":
		return same(stored, c.Password), nil
	}
	return same(stored, hexDigest(file.Hash, c.Password)), nil
}

func hexDigest(name, text string) string {
	h, _ := hashes.New(name) // the configuration has checked it
	_, _ = io.WriteString(h, text)
	return hex.EncodeToString(h.Sum(nil))
}

// matchesHtpasswd never takes a hash that it does not know for a plain password.
func matchesHtpasswd(stored, password string) (bool, error) {
	if digest, isSHA1 := strings.CutPrefix(stored, "{SHA}"); isSHA1 {
		sum := sha1.Sum([]byte(password))
		return same(digest, base64.StdEncoding.EncodeToString(sum[:])), nil
	}
	parts := strings.Split(stored, "$")
	if len(parts) >= 4 && parts[0] == "" {
		switch parts[1] {
		case "2a", "2b", "2y":
			return bcrypt.CompareHashAndPassword([]byte(stored), []byte(password)) == nil, nil
		case "apr1", "1":
			return same(parts[3], crypt.MD5("$"+parts[1]+"$", []byte(password), []byte(parts[2]))), nil
		case "5":
			return matchesSHA(sha256.New(), parts[2:], password)
		case "6":
			return matchesSHA(sha512.New(), parts[2:], password)
		}
	}
	return false, errors.New("brine lacks this kind of hash, as it does DES crypt and plain text; set the password again with htpasswd -B")
}

func matchesSHA(h hash.Hash, parts []string, password string) (bool, error) {
	rounds := defaultRounds
	if len(parts) > 2 {
		var err error
		if rounds, err = strconv.Atoi(strings.TrimPrefix(parts[0], "rounds=")); err != nil || rounds > maxRounds {
			return false, fmt.Errorf("a hash may have up to %d rounds", maxRounds)
		}
		parts = parts[1:]
	}
	return same(parts[1], crypt.SHA(h, []byte(password), []byte(parts[0]), rounds)), nil
}
