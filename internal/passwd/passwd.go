// Package passwd reads the system's users and groups.
package passwd

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/process"
	"brine/internal/value"
)

// directoryTimeout bounds a directory service that hangs.
const directoryTimeout = 30 * time.Second

// DB is the account database under Root. With no Root it is this machine's, directory services included.
type DB struct{ Root string }

// User is a line of /etc/passwd.
type User struct {
	Name, Password, Home, Shell string
	UID, GID                    int
	// Gecos is in the order of GecosFields.
	Gecos [5]string
}

// Group is a line of /etc/group.
type Group struct {
	Name, Password string
	GID            int
	Members        []string
}

// GecosFields are Salt's names for the parts of a user's comment.
func GecosFields() []string {
	return []string{"fullname", "roomnumber", "workphone", "homephone", "other"}
}

func records(text string, width int) (all [][]string) {
	for line := range strings.Lines(text) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) >= width && !strings.HasPrefix(line, "#") {
			if _, err := strconv.Atoi(fields[2]); err == nil {
				all = append(all, fields)
			}
		}
	}
	return all
}

func (db DB) file(name string) string {
	data, _ := os.ReadFile(filepath.Join("/", db.Root, "etc", name))
	return string(data)
}

// ask runs a program that, unlike a static binary, can reach directory services.
func (db DB) ask(ctx context.Context, args ...string) string {
	if db.Root != "" {
		return ""
	}
	result, _ := process.Run(ctx, process.Command{Args: args, Dir: "/", Timeout: directoryTimeout})
	return result.Stdout
}

// hasDirectory reports whether a table has sources besides its file.
func (db DB) hasDirectory(table string) bool {
	for line := range strings.Lines(db.file("nsswitch.conf")) {
		if sources, found := strings.CutPrefix(line, table+":"); found {
			return slices.ContainsFunc(strings.Fields(sources), func(source string) bool { return source != "files" })
		}
	}
	return false
}

func (db DB) all(ctx context.Context, table string, width int) [][]string {
	if db.hasDirectory(table) {
		if all := records(db.ask(ctx, "getent", table), width); all != nil {
			return all
		}
	}
	return records(db.file(table), width)
}

func (db DB) find(ctx context.Context, table string, width, column int, key string) []string {
	matches := func(fields []string) bool { return fields[column] == key }
	all := records(db.file(table), width)
	if !slices.ContainsFunc(all, matches) && key != "" && db.hasDirectory(table) {
		all = records(db.ask(ctx, "getent", table, "--", key), width)
	}
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

func userFrom(fields []string) *User {
	if fields == nil {
		return nil
	}
	u := &User{Name: fields[0], Password: fields[1], Home: fields[5], Shell: fields[6]}
	u.UID, _ = strconv.Atoi(fields[2])
	u.GID, _ = strconv.Atoi(fields[3])
	copy(u.Gecos[:], strings.SplitN(fields[4], ",", len(u.Gecos)))
	return u
}

func groupFrom(fields []string) *Group {
	if fields == nil {
		return nil
	}
	gid, _ := strconv.Atoi(fields[2])
	return &Group{Name: fields[0], Password: fields[1], GID: gid, Members: strings.FieldsFunc(fields[3], func(c rune) bool { return c == ',' })}
}

// User returns the user of that name, or nil.
func (db DB) User(ctx context.Context, name string) *User {
	return userFrom(db.find(ctx, "passwd", 7, 0, name))
}

// Group returns the group of that name, or nil.
func (db DB) Group(ctx context.Context, name string) *Group {
	return groupFrom(db.find(ctx, "group", 4, 0, name))
}

// GroupByID returns the first group with that number, or nil.
func (db DB) GroupByID(ctx context.Context, gid int) *Group {
	return groupFrom(db.find(ctx, "group", 4, 2, strconv.Itoa(gid)))
}

// Users lists the users in the database's order.
func (db DB) Users(ctx context.Context) (users []*User) {
	for _, fields := range db.all(ctx, "passwd", 7) {
		users = append(users, userFrom(fields))
	}
	return users
}

// Groups lists the groups in the database's order.
func (db DB) Groups(ctx context.Context) (groups []*Group) {
	for _, fields := range db.all(ctx, "group", 4) {
		groups = append(groups, groupFrom(fields))
	}
	return groups
}

// GroupsOf names a user's groups in order, the primary one included. u may be nil.
func (db DB) GroupsOf(ctx context.Context, u *User) (names []string) {
	if u == nil {
		return nil
	}
	local := records(db.file("group"), 4)
	ids := []string{strconv.Itoa(u.GID)}
	for _, fields := range local {
		if slices.Contains(groupFrom(fields).Members, u.Name) {
			ids = append(ids, fields[2])
		}
	}
	if db.hasDirectory("group") {
		ids = append(ids, strings.Fields(db.ask(ctx, "id", "-G", "--", u.Name))...)
	}
	for _, id := range ids {
		before := len(names)
		for _, fields := range local {
			if fields[2] == id {
				names = append(names, fields[0])
			}
		}
		if len(names) == before {
			if fields := db.find(ctx, "group", 4, 2, id); fields != nil {
				names = append(names, fields[0])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// UserInfo is Salt's user.info: empty for nil.
func (db DB) UserInfo(ctx context.Context, u *User) *value.Dict {
	info := value.NewDict()
	if u == nil {
		return info
	}
	info.Set("gid", value.Int(u.GID)).Set("groups", value.FromStrings(db.GroupsOf(ctx, u))).SetStr("home", u.Home).
		SetStr("name", u.Name).SetStr("passwd", u.Password).SetStr("shell", u.Shell).Set("uid", value.Int(u.UID))
	for i, field := range GecosFields() {
		info.Set(field, value.FromRaw(u.Gecos[i]))
	}
	return info
}

// Info is Salt's group.info: empty for nil.
func (g *Group) Info() *value.Dict {
	if g == nil {
		return value.NewDict()
	}
	return value.NewDict().SetStr("name", g.Name).SetStr("passwd", g.Password).Set("gid", value.Int(g.GID)).Set("members", value.FromStrings(g.Members))
}
