// Package account changes users, groups and passwords through the shadow suite's programs.
package account

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/passwd"
)

// DB is an account database that can be changed.
type DB struct{ passwd.DB }

// Under returns the database below a root folder; for "", this machine's.
func Under(root string) DB { return DB{passwd.DB{Root: root}} }

func (db DB) command(tool string, options ...string) []string {
	if db.Root != "" {
		options = append([]string{"--root", db.Root}, options...)
	}
	return append([]string{tool}, options...)
}

func (db DB) run(ctx context.Context, tool, name string, options ...string) error {
	return program.Do(ctx, append(db.command(tool, options...), "--", name)...)
}

// when returns options if they are wanted.
func when(wanted bool, options ...string) []string {
	if !wanted {
		return nil
	}
	return options
}

// NewUser describes a user to add. What is empty is left to the system's defaults.
type NewUser struct {
	Name, UID, GID, Home, Shell string
	Groups                      []string
	Gecos                       [5]string
	// UserGroup and NoUserGroup insist on a group named for the user, or on none.
	UserGroup, NoUserGroup                bool
	CreateHome, Unique, System, NoLastlog bool
}

// NewUserFrom reads the arguments that user.add and user.present share.
func NewUserFrom(c *function.Call) NewUser {
	u := NewUser{
		Name: c.Text("name"), UID: arg.Word(c.Value("uid")), GID: arg.Word(c.Value("gid")), Home: arg.Word(c.Value("home")), Shell: arg.Word(c.Value("shell")),
		Groups: arg.Commas(c.Value("groups")), UserGroup: c.Bool("usergroup"), NoUserGroup: c.Value("usergroup") != nil && !c.Bool("usergroup"),
		CreateHome: c.Bool("createhome"), Unique: c.Bool("unique"), System: c.Bool("system"), NoLastlog: c.Bool("nologinit"),
	}
	for i, field := range passwd.GecosFields() {
		u.Gecos[i] = c.Text(field)
	}
	return u
}

func joinGecos(gecos [5]string) string { return strings.TrimRight(strings.Join(gecos[:], ","), ",") }

// AddUser adds a user.
func (db DB) AddUser(ctx context.Context, u NewUser) error {
	if u.GID == "" && !u.UserGroup && slices.Contains(u.Groups, u.Name) && db.makesUserGroups() {
		u.GID = u.Name
	}
	return db.run(ctx, "useradd", u.Name, slices.Concat(
		when(u.Shell != "", "-s", u.Shell), when(u.UID != "", "-u", u.UID), when(u.GID != "", "-g", u.GID), when(u.Home != "", "-d", u.Home),
		when(u.UserGroup && u.GID == "", "-U"), when(u.NoUserGroup, "-N"), when(u.CreateHome, "-m"), when(!u.CreateHome, "-M"),
		when(u.NoLastlog, "-l"), when(!u.Unique && u.UID != "", "-o"), when(u.System, "-r"), when(joinGecos(u.Gecos) != "", "-c", joinGecos(u.Gecos)),
		when(slices.ContainsFunc(u.Groups, func(group string) bool { return group != u.GID }), "-G", strings.Join(u.Groups, ",")),
	)...)
}

func (db DB) makesUserGroups() bool {
	data, _ := os.ReadFile(filepath.Join("/", db.Root, "etc/login.defs"))
	for line := range strings.Lines(string(data)) {
		if strings.HasPrefix(line, "USERGROUPS_ENAB") {
			return strings.Contains(line, "yes")
		}
	}
	return false
}

// DeleteUser removes a user, and with purge the home and mail too.
func (db DB) DeleteUser(ctx context.Context, name string, purge, force bool) error {
	err := db.run(ctx, "userdel", name, slices.Concat(when(purge, "-r"), when(force, "-f"))...)
	// Some releases of userdel fail over a mailbox that was never there.
	if failure, ok := errors.AsType[*program.Failure](err); ok && failure.Status == 12 && strings.Contains(failure.Stderr, "/mail") {
		return nil
	}
	return err
}

// ModifyUser runs usermod with options.
func (db DB) ModifyUser(ctx context.Context, name string, options ...string) error {
	return db.run(ctx, "usermod", name, options...)
}

// SetHome changes a user's home, and with move takes the files along.
func (db DB) SetHome(ctx context.Context, name, home string, move bool) error {
	return db.ModifyUser(ctx, name, append(when(move, "-m"), "-d", home)...)
}

// SetGecos replaces a user's comment.
func (db DB) SetGecos(ctx context.Context, name string, gecos [5]string) error {
	return db.ModifyUser(ctx, name, "-c", joinGecos(gecos))
}

// SetGroups sets a user's further groups, or with add only joins them.
func (db DB) SetGroups(ctx context.Context, name string, groups []string, add bool) error {
	err := db.ModifyUser(ctx, name, append(when(add, "-a"), "-G", strings.Join(groups, ","))...)
	if err == nil || !strings.Contains(err.Error(), "not found in") {
		return err
	}
	// usermod knows no users from a directory; gpasswd does.
	var failures []error
	for _, group := range groups {
		failures = append(failures, db.AddMember(ctx, group, name))
	}
	return errors.Join(failures...)
}

// AddGroup adds a group. A gid of 0 leaves the number to the system.
func (db DB) AddGroup(ctx context.Context, name string, gid int, system, shared bool) error {
	return db.run(ctx, "groupadd", name, slices.Concat(when(gid != 0, "-g", strconv.Itoa(gid)), when(gid != 0 && shared, "-o"), when(system, "-r"))...)
}

// DeleteGroup removes a group.
func (db DB) DeleteGroup(ctx context.Context, name string) error {
	return db.run(ctx, "groupdel", name)
}

// SetGroupID renumbers a group. With shared, another may have the number too.
func (db DB) SetGroupID(ctx context.Context, name string, gid int, shared bool) error {
	return db.run(ctx, "groupmod", name, append(when(shared, "-o"), "-g", strconv.Itoa(gid))...)
}

// AddMember puts a user in a group.
func (db DB) AddMember(ctx context.Context, group, user string) error {
	return db.run(ctx, "gpasswd", group, "--add="+user)
}

// RemoveMember takes a user out of a group.
func (db DB) RemoveMember(ctx context.Context, group, user string) error {
	return db.run(ctx, "gpasswd", group, "--delete="+user)
}

// SetMembers replaces a group's members.
func (db DB) SetMembers(ctx context.Context, group string, users []string) error {
	return db.run(ctx, "gpasswd", group, "--members="+strings.Join(users, ","))
}
