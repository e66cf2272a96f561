package process

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"
)

// lookupTimeout bounds a directory service or a login script that hangs.
const lookupTimeout = 30 * time.Second

// Account is a user, with the groups to run under.
type Account struct {
	Name, Home string
	UID, GID   uint32
	Groups     []uint32
}

// LookupAccount finds a user. A group other than "" replaces the user's primary group.
// A static binary reads only /etc/passwd, so users from a directory come through getent.
func LookupAccount(ctx context.Context, name, group string) (*Account, error) {
	if err := checkAccounts(); err != nil {
		return nil, err
	}
	var groups []string
	u, err := user.Lookup(name)
	if err == nil {
		groups, _ = u.GroupIds()
	} else if entry := strings.Split(ask(ctx, "getent", "passwd", "--", name), ":"); len(entry) > 5 && entry[0] == name {
		u = &user.User{Uid: entry[2], Gid: entry[3], HomeDir: entry[5]}
		groups = strings.Fields(ask(ctx, "id", "-G", "--", name))
	} else {
		return nil, fmt.Errorf("User '%s' is not available", name)
	}
	if group != "" {
		if g, err := user.LookupGroup(group); err == nil {
			u.Gid = g.Gid
		} else if entry := strings.Split(ask(ctx, "getent", "group", "--", group), ":"); len(entry) > 2 {
			u.Gid = entry[2]
		} else {
			return nil, fmt.Errorf("Group '%s' is not available", group)
		}
	}
	ids := make([]uint32, 0, len(groups)+2)
	for _, text := range append([]string{u.Uid, u.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("User '%s' has the unusable id %q", name, text)
		}
		ids = append(ids, uint32(id))
	}
	return &Account{Name: name, Home: u.HomeDir, UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}

// LoginEnv returns the variables that the account's login scripts set under shell. Only
// root can ask; for anyone else, and if asking fails, it holds just the account's own names.
func (a *Account) LoginEnv(ctx context.Context, shell string) []string {
	const marker = "<<<login environment>>>"
	var env []string
	if os.Geteuid() == 0 {
		script := "printf %s '" + marker + "'; env -0; printf %s '" + marker + "'"
		if parts := strings.Split(ask(ctx, "su", "-s", shell, "-", a.Name, "-c", script), marker); len(parts) == 3 {
			env = strings.FieldsFunc(parts[1], func(c rune) bool { return c == 0 })
		}
	}
	return append(env, "USER="+a.Name, "LOGNAME="+a.Name, "HOME="+a.Home)
}

// ask returns what a command prints, or "" if it fails.
func ask(ctx context.Context, args ...string) string {
	result, err := Run(WithUser(ctx, ""), Command{Args: args, Dir: "/", Timeout: lookupTimeout})
	if err != nil || result.Status != 0 {
		return ""
	}
	return strings.TrimSpace(result.Stdout)
}
