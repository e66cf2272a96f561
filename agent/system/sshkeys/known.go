package sshkeys

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"

	"brine/agent/system/conffile"
	"brine/agent/system/program"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/passwd"
	"brine/internal/value"
)

// HostKey is a line of known_hosts.
type HostKey struct{ Hosts, Type, Data string }

func parseHostKey(line string) (HostKey, bool) {
	f := strings.Fields(line)
	if len(f) < 3 || strings.ContainsAny(f[0][:1], "#@") {
		return HostKey{}, false
	}
	return HostKey{f[0], f[1], f[2]}, wellFormed(f[2])
}

// covers reports whether the line's hashed name, or its patterns, match a host.
func (k HostKey) covers(host string) (covered bool) {
	if parts := strings.Split(k.Hosts, "|"); len(parts) == 4 {
		salt, _ := base64.StdEncoding.DecodeString(parts[2])
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(host))
		return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == parts[3]
	}
	for pattern := range strings.SplitSeq(strings.ToLower(k.Hosts), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matched, _ := path.Match(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(pattern), host); matched && negated {
			return false
		} else if matched {
			covered = true
		}
	}
	return covered
}

// Describe lists keys as Salt does; no keys are None.
func Describe(keys []HostKey, hashType string) (value.Value, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	list := value.NewList()
	for _, k := range keys {
		sum, err := Fingerprint(k.Data, hashType)
		if err != nil {
			return nil, err
		}
		list.Append(value.NewDict().SetStr("hostname", k.Hosts).SetStr("key", k.Data).SetStr("enc", k.Type).SetStr("fingerprint", sum))
	}
	return list, nil
}

// Host is a server, and what is wanted of its key.
type Host struct {
	Name, Type, Key, Fingerprint, HashType string
	Port, Timeout                          int
	Hashed                                 bool
}

// HostFrom reads those of Salt's arguments for known hosts that a function has.
func HostFrom(c *function.Call, name string) Host {
	h := Host{Name: name}
	for param, field := range map[string]*string{"enc": &h.Type, "key": &h.Key, "fingerprint": &h.Fingerprint, "fingerprint_hash_type": &h.HashType} {
		if c.Declares(param) {
			*field = strings.TrimSpace(c.Text(param))
		}
	}
	if c.Declares("port") {
		h.Port = c.Int("port")
	}
	if c.Declares("timeout") {
		h.Timeout, h.Hashed = c.Int("timeout"), c.Bool("hash_known_hosts")
	}
	return h
}

func (h Host) address() string {
	if h.Port == 0 || h.Port == 22 {
		return strings.ToLower(h.Name)
	}
	return fmt.Sprintf("[%s]:%d", strings.ToLower(h.Name), h.Port)
}

func (h Host) wantsType(name string) bool {
	full, _ := FullType(h.Type)
	return h.Type == "" || name == full || h.Type == "ecdsa" && strings.HasPrefix(name, "ecdsa-")
}

// Pins reports whether a key is the one that the host's key or fingerprint names. With neither, any is.
func (h Host) Pins(k HostKey) bool {
	sum, _ := Fingerprint(k.Data, h.HashType)
	return (h.Key == "" || h.Key == k.Data) && (h.Fingerprint == "" || strings.EqualFold(h.Fingerprint, sum))
}

// Check refuses a request that makes no sense.
func (h Host) Check() error {
	switch {
	case h.Name == "" || strings.ContainsAny(h.Name, " \t\r\n"):
		return errors.New("hostname argument required, in one word")
	case h.Key != "" && !h.Pins(HostKey{Data: h.Key}):
		return errors.New(`Specify either "key" or "fingerprint", not both.`)
	case h.Key != "" && h.Type == "":
		return errors.New(`Required argument "enc" if using "key" argument.`)
	case h.Key != "" && !wellFormed(h.Key):
		return ErrInvalidKey
	}
	_, err := Fingerprint("", h.HashType)
	return err
}

// Keys returns the key that was given, or else asks the server. A fingerprint keeps only the key
// that it vouches for.
func (h Host) Keys(ctx context.Context) (keys []HostKey, err error) {
	name := func() string {
		if h.Hashed {
			return knownhosts.HashHostname(h.address())
		}
		return h.address()
	}
	if h.Key != "" {
		full, err := FullType(h.Type)
		return []HostKey{{name(), full, h.Key}}, err
	}
	args := []string{"ssh-keyscan", "-p", strconv.Itoa(cmp.Or(h.Port, 22)), "-T", strconv.Itoa(cmp.Or(h.Timeout, 5))}
	if h.Type != "" {
		args = append(args, "-t", h.Type)
	}
	text, err := program.Output(ctx, append(args, "--", h.Name)...)
	if err != nil && program.Status(err) == 0 {
		return nil, err
	}
	for line := range strings.Lines(text) {
		if k, ok := parseHostKey(line); ok {
			keys = append(keys, HostKey{name(), k.Type, k.Data})
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("Unable to receive remote host keys")
	}
	if keys = slices.DeleteFunc(keys, func(k HostKey) bool { return !h.Pins(k) }); len(keys) == 0 {
		return nil, errors.New("Remote host public keys found but none of their fingerprints match the one you have provided")
	}
	slices.SortFunc(keys, func(a, b HostKey) int { return cmp.Compare(a.Type, b.Type) })
	return keys, nil
}

// Known is a known_hosts file.
type Known struct{ *conffile.File }

// KnownPath is the file that is meant: as given, or else the user's or the system's.
func KnownPath(user, config string) string {
	if user == "" {
		return cmp.Or(config, "/etc/ssh/ssh_known_hosts")
	}
	return cmp.Or(config, ".ssh/known_hosts")
}

// ErrNoUser is a file of a user who does not exist.
var ErrNoUser = errors.New("does not exist")

// LoadKnown reads a user's file, or with no user the system's.
func LoadKnown(ctx context.Context, user, config string) (Known, error) {
	config = KnownPath(user, config)
	if user != "" {
		u := passwd.DB{}.User(ctx, user)
		if u == nil {
			return Known{conffile.Parse("")}, fmt.Errorf("User %s %w", user, ErrNoUser)
		}
		file, err := loadFor(u, config)
		return Known{file}, err
	}
	if !filepath.IsAbs(config) {
		return Known{}, errors.New(`If not specifying a "user", specify an absolute "config".`)
	}
	file, err := conffile.Load(config)
	if err == nil {
		file.Folders = &safefile.Perms{Mode: new(fs.FileMode(0o755))}
	}
	return Known{file}, err
}

// Find returns a host's keys, of every type.
func (f Known) Find(h Host) (keys []HostKey) {
	for _, line := range f.Lines {
		if k, ok := parseHostKey(line); ok && k.covers(h.address()) {
			if !strings.HasPrefix(k.Hosts, "|") {
				k.Hosts = h.address()
			}
			keys = append(keys, k)
		}
	}
	return keys
}

// Need says what the file needs, without asking the server.
func (f Known) Need(h Host) Need {
	switch held := f.Find(h); {
	case len(held) == 0:
		return Add
	case slices.ContainsFunc(held, func(k HostKey) bool { return h.Pins(k) && h.wantsType(k.Type) }):
		return Exists
	}
	return Update
}

// Delete removes a host's keys of the wanted type, and returns the numbers of their lines.
func (f Known) Delete(h Host) (numbers []int) {
	matches := func(line string) bool {
		k, ok := parseHostKey(line)
		return ok && k.covers(h.address()) && h.wantsType(k.Type)
	}
	for i, line := range f.Lines {
		if matches(line) {
			numbers = append(numbers, i+1)
		}
	}
	f.Remove(matches)
	return numbers
}

// Forget removes a host, saves the file, and says so as ssh-keygen does.
func (f Known) Forget(h Host) (string, error) {
	var report string
	for _, number := range f.Delete(h) {
		report += fmt.Sprintf("# Host %s found: line %d\n", h.address(), number)
	}
	return report + f.Path + " updated.", f.Save()
}

// Learn brings a host's keys up to date and saves the file. It returns Salt's old and new, or nil if they were.
func (f Known) Learn(ctx context.Context, h Host) (*value.Dict, error) {
	if h.Key+h.Fingerprint != "" && f.Need(h) == Exists {
		return nil, nil
	}
	keys, err := h.Keys(ctx)
	if err != nil {
		return nil, err
	}
	held := f.Find(h)
	datas := func(keys []HostKey) (all []string) {
		for _, k := range keys {
			if h.wantsType(k.Type) {
				all = append(all, k.Data)
			}
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	if len(datas(held)) > 0 && slices.Equal(datas(held), datas(keys)) {
		return nil, nil
	}
	f.Delete(h)
	for _, k := range keys {
		f.Lines = append(f.Lines, k.Hosts+" "+k.Type+" "+k.Data)
	}
	before, _ := Describe(held, h.HashType)
	after, err := Describe(keys, h.HashType)
	if h.Key != "" {
		after = value.NewList(value.NewDict().SetStr("hostname", h.Name).SetStr("enc", h.Type).SetStr("key", h.Key))
	}
	return value.NewDict().Set("old", before).Set("new", after), cmp.Or(err, f.Save())
}
