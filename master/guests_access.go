package master

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/atomicfile"
	"brine/internal/bus"
	"brine/internal/client"
	"brine/internal/process"
	"brine/internal/wire"
)

const maxGuests = 1000

// admitGuests gives each user of publisher_acl a key file and a socket. With none, it touches nothing.
func (m *Master) admitGuests(ctx context.Context) error {
	accounts, err := m.guestAccounts(ctx)
	if len(accounts) == 0 || err != nil {
		return err
	}
	for _, dir := range []string{m.config.CacheDir, m.config.SockDir} {
		if err := m.letThrough(dir); err != nil {
			return fmt.Errorf("publisher_acl: %w", err)
		}
	}
	m.guests.bySecret, m.guests.byName, m.guests.byJob = map[[sha256.Size]byte]*guest{}, map[string]*guest{}, map[string]*guest{}
	for _, account := range accounts {
		if err := m.admitGuest(account); err != nil {
			return fmt.Errorf("publisher_acl: %s: %w", account.Name, err)
		}
	}
	return nil
}

// guestAccounts looks up each name as it is written, and tries patterns on /etc/passwd.
func (m *Master) guestAccounts(ctx context.Context) (accounts []*process.Account, _ error) {
	table := m.config.Current().Publishers.ACL
	if len(table) == 0 {
		return nil, nil
	}
	var names []string
	for _, row := range table {
		if !strings.ContainsAny(row.Name, `*?[(|^+{`) {
			names = append(names, row.Name)
		}
	}
	passwd, _ := os.ReadFile("/etc/passwd") // without it, only whole names count
	for line := range strings.Lines(string(passwd)) {
		if name, _, isEntry := strings.Cut(line, ":"); isEntry && len(table.ForPublisher(name)) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxGuests {
		return nil, fmt.Errorf("publisher_acl names %d users, and may name %d", len(names), maxGuests)
	}
	for _, name := range names {
		switch account, err := process.LookupAccount(ctx, name, ""); {
		case err != nil:
			m.log.Warn("a user of publisher_acl gets no key", "user", name, "error", err)
		case account.UID != 0 && int(account.UID) != os.Getuid():
			accounts = append(accounts, account)
		}
	}
	return accounts, nil
}

// letThrough lets others reach, by name, what is theirs in dir. Of the folders above, it opens only Salt's own.
func (m *Master) letThrough(dir string) error {
	for path := dir; path != filepath.Dir(path); path = filepath.Dir(path) {
		info, err := os.Stat(path)
		switch {
		case err != nil || info.Mode()&0o001 != 0:
		case path == dir || filepath.Base(path) == "salt" || path == m.config.CacheDir:
			err = os.Chmod(path, info.Mode()|0o011)
		default:
			m.log.Warn("users of publisher_acl or salt -a may be unable to pass a folder; chmod o+x opens it", "folder", path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Master) admitGuest(account *process.Account) error {
	socket, secret := client.GuestSocket(m.config.SockDir, int(account.UID)), wire.NewNonce()+wire.NewNonce()
	listening, err := bus.ListenOnly(socket, m.log)
	if err != nil {
		return err
	}
	g := &guest{name: account.Name, keyFile: client.KeyPath(m.config.CacheDir, account.Name), bus: listening}
	m.guests.byName[g.name], m.guests.bySecret[sha256.Sum256([]byte(secret))] = g, g
	if err := atomicfile.Write(g.keyFile, []byte(secret), 0o600); err != nil {
		return err
	}
	return errors.Join(shareWith(account.UID, g.keyFile), shareWith(account.UID, socket))
}

func (g *guests) close() {
	for _, each := range g.byName {
		each.bus.Close()
		_ = os.Remove(each.keyFile) // its secret dies with this process anyway
	}
}
