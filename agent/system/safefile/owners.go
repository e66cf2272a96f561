package safefile

import (
	"context"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"brine/internal/process"
	"brine/internal/value"
)

// Owners translates between names and numbers, and remembers what it found until the system's
// list of users or groups changes. The zero Owners is ready, and safe for concurrent use.
type Owners struct{ users, groups database }

type database struct {
	mu    sync.Mutex
	seen  fs.FileInfo
	found map[key]record
}

type key struct {
	text string
	isID bool
}

// record is a user or a group. Only a user has a gid besides its id.
type record struct {
	name    string
	id, gid int
}

// UID finds a user by name.
func (o *Owners) UID(ctx context.Context, name string) (int, bool) {
	found, ok := o.users.find(ctx, "passwd", key{name, false})
	return found.id, ok
}

// GID finds a group by name.
func (o *Owners) GID(ctx context.Context, name string) (int, bool) {
	found, ok := o.groups.find(ctx, "group", key{name, false})
	return found.id, ok
}

// PrimaryGID returns the group of a user.
func (o *Owners) PrimaryGID(ctx context.Context, uid int) (int, bool) {
	found, ok := o.users.find(ctx, "passwd", key{strconv.Itoa(uid), true})
	return found.gid, ok
}

// UserName finds a user by number.
func (o *Owners) UserName(ctx context.Context, uid int) (string, bool) {
	found, ok := o.users.find(ctx, "passwd", key{strconv.Itoa(uid), true})
	return found.name, ok
}

// GroupName finds a group by number.
func (o *Owners) GroupName(ctx context.Context, gid int) (string, bool) {
	found, ok := o.groups.find(ctx, "group", key{strconv.Itoa(gid), true})
	return found.name, ok
}

func (d *database) find(ctx context.Context, kind string, wanted key) (record, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now, err := os.Stat("/etc/" + kind)
	if err != nil || d.seen == nil || !os.SameFile(now, d.seen) || !now.ModTime().Equal(d.seen.ModTime()) || now.Size() != d.seen.Size() {
		d.seen, d.found = now, map[key]record{}
	}
	found, ok := d.found[wanted]
	if !ok {
		if found, ok = fromFiles(kind, wanted); !ok {
			found, ok = fromDirectory(ctx, kind, wanted)
		}
		if ok {
			d.found[wanted] = found
		}
	}
	return found, ok
}

func newRecord(name, id, gid string) (found record, ok bool) {
	var err error
	found.name = name
	found.gid, _ = strconv.Atoi(gid)
	found.id, err = strconv.Atoi(id)
	return found, err == nil
}

func fromFiles(kind string, wanted key) (record, bool) {
	findUser, findGroup := user.Lookup, user.LookupGroup
	if wanted.isID {
		findUser, findGroup = user.LookupId, user.LookupGroupId
	}
	if kind == "group" {
		if g, err := findGroup(wanted.text); err == nil {
			return newRecord(g.Name, g.Gid, "")
		}
	} else if u, err := findUser(wanted.text); err == nil {
		return newRecord(u.Username, u.Uid, u.Gid)
	}
	return record{}, false
}

// fromDirectory reaches LDAP and its kin, which a static binary cannot ask by itself.
func fromDirectory(ctx context.Context, kind string, wanted key) (record, bool) {
	result, err := process.Run(ctx, process.Command{Args: []string{"getent", kind, "--", wanted.text}, Dir: "/", Timeout: 30 * time.Second})
	fields := strings.Split(strings.TrimSpace(result.Stdout), ":")
	if err != nil || len(fields) < 4 {
		return record{}, false
	}
	return newRecord(fields[0], fields[2], fields[3])
}

// Resolve reads a user and a group as people give them: a name, a number, or None for any.
// It leaves out one that does not exist, and says so.
func (o *Owners) Resolve(ctx context.Context, user, group value.Value) (perms Perms, noUser, noGroup bool) {
	resolve := func(given value.Value, find func(context.Context, string) (int, bool)) (*int, bool) {
		if number, ok := given.(value.Int); ok {
			return new(int(number)), false
		}
		if !value.Truthy(given) {
			return nil, false
		}
		if id, ok := find(ctx, value.Text(given)); ok {
			return &id, false
		}
		return nil, true
	}
	perms.UID, noUser = resolve(user, o.UID)
	perms.GID, noGroup = resolve(group, o.GID)
	return perms, noUser, noGroup
}
