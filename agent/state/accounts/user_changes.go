package accounts

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/account"
	"brine/internal/passwd"
	"brine/internal/value"
)

// wantedUser is what user.present asks for.
type wantedUser struct {
	account.NewUser
	db   account.DB
	step *step.Step
	hash string
}

// changes says how a user differs from the state, by Salt's names. It never holds the hash.
func (w *wantedUser) changes(ctx context.Context, u *passwd.User, shadow account.Shadow) *value.Dict {
	changes := value.NewDict()
	if w.UID != "" && w.UID != strconv.Itoa(u.UID) {
		changes.Set("uid", w.step.Value("uid"))
	}
	group, gid := w.step.Value("gid"), u.GID
	if w.UserGroup && w.db.Group(ctx, w.Name) != nil {
		group, gid = value.Str(w.Name), w.groupID(ctx, w.Name)
	} else if w.GID != "" {
		gid = w.groupID(ctx, w.GID)
	}
	if gid != u.GID {
		changes.Set("gid", group)
	}
	if groups, differ := w.furtherGroups(ctx, u, gid); differ {
		changes.Set("groups", value.FromStrings(groups))
	}
	home := u.Home
	if w.Home != "" && w.Home != home {
		home = w.Home
		changes.SetStr("home", home)
	}
	if w.CreateHome && !isDir(home) {
		changes.SetStr("homeDoesNotExist", home)
	}
	if w.Shell != "" && w.Shell != u.Shell {
		changes.SetStr("shell", w.Shell)
	}
	changes.Update(w.passwordChanges(shadow))
	for i, field := range passwd.GecosFields() {
		if w.step.Value(field) != nil && w.Gecos[i] != u.Gecos[i] {
			changes.SetStr(field, w.Gecos[i])
		}
	}
	return changes
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// groupID returns the number that a group's name or number stands for, or -1.
func (w *wantedUser) groupID(ctx context.Context, group string) int {
	if gid, err := strconv.Atoi(group); err == nil {
		return gid
	}
	if g := w.db.Group(ctx, group); g != nil {
		return g.GID
	}
	return -1
}

// furtherGroups returns the groups wanted besides the primary one. They are compared by number,
// since several names may share one.
func (w *wantedUser) furtherGroups(ctx context.Context, u *passwd.User, primary int) (groups []string, differ bool) {
	current := w.db.GroupsOf(ctx, u)
	groups = slices.Clone(w.Groups)
	exact := w.step.Bool("remove_groups") && (w.step.Value("groups") != nil || len(groups) > 0)
	if !exact {
		groups = append(groups, current...)
	}
	slices.Sort(groups)
	groups = slices.DeleteFunc(slices.Compact(groups), func(name string) bool { return w.groupID(ctx, name) == primary })
	has, wants := map[int]bool{}, map[int]bool{}
	for _, name := range groups {
		wants[w.groupID(ctx, name)] = true
	}
	for _, name := range current {
		if gid := w.groupID(ctx, name); gid != primary && gid != u.GID {
			has[gid] = true
			differ = differ || exact && !wants[gid] && name != u.Name
		}
	}
	for gid := range wants {
		differ = differ || !has[gid]
	}
	return groups, differ
}

func (w *wantedUser) passwordChanges(shadow account.Shadow) *value.Dict {
	s, changes := w.step, value.NewDict()
	current, locked := shadow.Hash, shadow.Locked()
	if s.Bool("password_lock") && !strings.HasPrefix(w.hash, "!") {
		current = strings.TrimPrefix(current, "!")
	}
	if s.Bool("empty_password") {
		if current != "" {
			changes.Set("empty_password", value.Bool(true))
			locked = false
		}
	} else if w.hash != "" && current != w.hash && (shadow.Hash == "!" || s.Bool("enforce_password")) {
		changes.SetStr("passwd", account.Redacted)
		locked = strings.HasPrefix(w.hash, "!")
	}
	ages := account.Ages()
	// Salt names inactdays before warndays.
	for _, i := range []int{0, 1, 2, 4, 3, 5} {
		param := ages[i].Argument
		if s.Value(param) != nil && s.Int(param) != shadow.Days[i] && (param != "expire" || s.Bool(param)) {
			changes.Set(param, s.Value(param))
		}
	}
	if s.Value("password_lock") != nil && s.Bool("password_lock") != locked {
		changes.Set("password_lock", value.Bool(!locked))
	}
	return changes
}
