// Package sshkeys edits authorized_keys and known_hosts files.
package sshkeys

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/conffile"
	"brine/agent/system/safefile"
	"brine/internal/hashes"
	"brine/internal/passwd"
)

// DefaultAuthorized is where a user's authorized keys are.
const DefaultAuthorized = ".ssh/authorized_keys"

var (
	// ErrInvalidKey is a key that is not in base64.
	ErrInvalidKey = errors.New("Invalid public ssh key, most likely has spaces or invalid syntax")
	// ErrNoHome is a key for a user or a home that does not exist.
	ErrNoHome = errors.New("Failed to add the ssh key. Is the home directory available, and/or does the key file exist?")
)

// Key is a line of authorized_keys. Options has commas between its items.
type Key struct{ Options, Type, Data, Comment string }

func (k Key) line() string {
	return strings.TrimPrefix(k.Options+" "+k.Type+" "+k.Data+" "+k.Comment, " ")
}

// cutWord parts text at the first blank outside double quotes.
func cutWord(text string) (word, rest string) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ' ' || c == '\t'):
			return text[:i], strings.TrimSpace(text[i:])
		}
	}
	return text, ""
}

// ParseKey reads a line of authorized_keys.
func ParseKey(line string) (k Key, ok bool) {
	isType := func(word string) bool {
		word = strings.TrimPrefix(word, "sk-")
		return strings.HasPrefix(word, "ssh-") || strings.HasPrefix(word, "ecdsa-") || strings.HasPrefix(word, "rsa-sha2-")
	}
	line = strings.TrimSpace(line)
	word, rest := cutWord(line)
	if !isType(word) {
		k.Options = word
		word, rest = cutWord(rest)
	}
	k.Type = word
	k.Data, k.Comment = cutWord(rest)
	return k, isType(k.Type) && k.Data != "" && line[0] != '#'
}

// ParseKeys returns the usable keys among lines. Of lines with the same key, the last counts.
func ParseKeys(lines []string) (keys []Key) {
	seen := map[string]int{}
	for _, line := range lines {
		if k, ok := ParseKey(line); !ok || !wellFormed(k.Data) {
			continue
		} else if at, again := seen[k.Data]; again {
			keys[at] = k
		} else {
			seen[k.Data], keys = len(keys), append(keys, k)
		}
	}
	return keys
}

func wellFormed(data string) bool {
	_, err := base64.StdEncoding.DecodeString(data)
	return err == nil && data != "" && !strings.ContainsAny(data, "\r\n")
}

// Fingerprint is a key's hash in pairs of hex digits. The default hash is sha256.
func Fingerprint(data, hashType string) (string, error) {
	h, known := hashes.New(strings.ToLower(cmp.Or(hashType, "sha256")))
	if !known {
		return "", fmt.Errorf("The fingerprint_hash_type %s is not supported.", hashType)
	}
	raw, err := base64.StdEncoding.DecodeString(data)
	h.Write(raw)
	return strings.ReplaceAll(fmt.Sprintf("% x", h.Sum(nil)), " ", ":"), err
}

// FullType spells out a key's type, which may be given as "rsa" or "e".
func FullType(name string) (string, error) {
	switch name {
	case "r", "rsa":
		return "ssh-rsa", nil
	case "d", "dsa", "dss":
		return "ssh-dss", nil
	case "e", "ecdsa":
		return "ecdsa-sha2-nistp256", nil
	case "ed25519":
		return "ssh-ed25519", nil
	}
	plain := strings.TrimSuffix(strings.TrimSuffix(name, "@openssh.com"), "-cert-v01")
	if !slices.Contains(strings.Fields("ssh-rsa ssh-dss ssh-ed25519 sk-ssh-ed25519 rsa-sha2-256 rsa-sha2-512 "+
		"ecdsa-sha2-nistp256 ecdsa-sha2-nistp384 ecdsa-sha2-nistp521 sk-ecdsa-sha2-nistp256"), plain) {
		return "", fmt.Errorf("Incorrect encryption key type '%s'.", name)
	}
	return name, nil
}

// loadFor reads a file that, if it is new, will be private to a user.
func loadFor(u *passwd.User, path string) (*conffile.File, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.Home, path)
	}
	file, err := conffile.Load(path)
	if err != nil {
		return nil, err
	}
	file.IfNew, file.Folders = safefile.Perms{Mode: new(fs.FileMode(0o600))}, &safefile.Perms{Mode: new(fs.FileMode(0o700))}
	if os.Geteuid() == 0 {
		file.IfNew.UID, file.IfNew.GID, file.Folders.UID, file.Folders.GID = &u.UID, &u.GID, &u.UID, &u.GID
	}
	return file, nil
}

// Authorized is a user's authorized_keys.
type Authorized struct {
	*conffile.File
	user *passwd.User
}

// LoadAuthorized reads a user's keys from a path, which may hold sshd's %u and %h. A user who
// does not exist has none.
func LoadAuthorized(ctx context.Context, user, path string) (*Authorized, error) {
	u := passwd.DB{}.User(ctx, user)
	if u == nil {
		return &Authorized{File: conffile.Parse("")}, nil
	}
	if strings.Contains(strings.NewReplacer("%%", "", "%u", "", "%h", "").Replace(path), "%") {
		return nil, fmt.Errorf("AuthorizedKeysFile path: unknown token in %q", path)
	}
	file, err := loadFor(u, strings.NewReplacer("%%", "%", "%u", u.Name, "%h", u.Home).Replace(path))
	return &Authorized{file, u}, err
}

// Need is Salt's word for what a key needs.
type Need string

// What a key can need.
const (
	Exists Need = "exists"
	Add    Need = "add"
	Update Need = "update"
)

func holding(data string) func(string) bool {
	return func(line string) bool {
		k, ok := ParseKey(line)
		return ok && k.Data == data
	}
}

// Set adds a key or replaces its line, and says which was needed.
func (a *Authorized) Set(k Key) (need Need, err error) {
	if k.Type, err = FullType(k.Type); err != nil {
		return "", err
	}
	if err := conffile.OneLine(k.Options, k.Comment); err != nil {
		return "", err
	}
	wanted, ok := ParseKey(k.line())
	if !ok || wanted.Data != k.Data || !wellFormed(k.Data) {
		return "", ErrInvalidKey
	}
	need = Add
	for _, line := range a.Lines {
		// A second line for the key, with other options, would grant what the state does not.
		if held, ok := ParseKey(line); ok && held.Data == k.Data && held != wanted {
			need = Update
		} else if ok && held == wanted && need == Add {
			need = Exists
		}
	}
	if need != Exists {
		a.Put(k.line(), holding(k.Data))
	}
	return need, nil
}

// Delete removes a key, and reports whether it was there.
func (a *Authorized) Delete(data string) bool {
	before := len(a.Lines)
	a.Remove(holding(data))
	return len(a.Lines) < before
}

// Save writes the file. It makes no home.
func (a *Authorized) Save() error {
	if !a.Changed() {
		return nil
	}
	if a.user == nil {
		return ErrNoHome
	}
	if _, err := os.Stat(a.user.Home); err != nil && strings.HasPrefix(a.Path, a.user.Home) {
		return ErrNoHome
	}
	// A shared folder such as /etc/ssh/keys must not become the first user's.
	if !strings.HasPrefix(a.Path, a.user.Home+"/") && !strings.Contains(a.Path, "/"+a.user.Name+"/") {
		a.Folders = &safefile.Perms{Mode: new(fs.FileMode(0o755))}
	}
	return a.File.Save()
}
