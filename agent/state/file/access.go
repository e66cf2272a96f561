package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/platform"
	"brine/internal/value"
)

// access is the owner, group and mode that a state asks for.
type access struct {
	safefile.Perms
	// user and group are as given, for changes and comments.
	user, group     value.Value
	noUser, noGroup bool
}

func ownerParams() []function.Param { return function.Params(arg.Maybe("user"), arg.Maybe("group")) }

func owners(s *step.Step) *safefile.Owners { return step.Shared[safefile.Owners](s.Run) }

// askedOwner reads user, which may also be spelled owner, and group.
func askedOwner(ctx context.Context, s *step.Step) access {
	a := access{user: s.Value("user"), group: s.Value("group")}
	if owner, given := s.Keywords.Lookup("owner"); given && !value.Truthy(a.user) {
		a.user = owner
	}
	if platform.IsWindows { // where Salt passes over a group, and a user is refused beforehand
		return access{}
	}
	a.Perms, a.noUser, a.noGroup = owners(s).Resolve(ctx, a.user, a.group)
	a.Umask = safefile.Defaults(ctx).Umask
	return a
}

// askedAccess refuses a user or group that does not exist, except in a dry run, where an earlier state may be about to add it.
func askedAccess(ctx context.Context, s *step.Step, mode value.Value) (access, error) {
	a := askedOwner(ctx, s)
	if err := a.available(); err != nil && !s.Test {
		return a, err
	}
	return a.withMode(mode)
}

func (a access) available() error {
	problem := ""
	if a.noUser {
		problem = fmt.Sprintf("User %s is not available ", value.Text(a.user))
	}
	if a.noGroup {
		problem += fmt.Sprintf("Group %s is not available", value.Text(a.group))
	}
	if problem == "" {
		return nil
	}
	return errors.New(problem)
}

// mustExist is the check of askedAccess, in the words that Salt has for links and archives.
func (a access) mustExist(s *step.Step) error {
	user, group := "User "+value.Text(a.user)+" does not exist", "Group "+value.Text(a.group)+" does not exist"
	switch {
	case s.Test:
	case a.noUser && a.noGroup:
		return errors.New(user + ". " + group + ".")
	case a.noUser:
		return errors.New(user)
	case a.noGroup:
		return errors.New(group)
	}
	return nil
}

func (a access) withMode(given value.Value) (access, error) {
	if a.Mode = nil; given == nil || given == value.Str("") || platform.IsWindows {
		return a, nil
	}
	mode, err := safefile.ParseMode(value.Text(given))
	a.Mode = &mode
	return a, err
}

// orOurs fills in this process's user, and the user's own group.
func (a access) orOurs(ctx context.Context, s *step.Step) access {
	if platform.IsWindows {
		return a
	}
	if a.UID == nil && !a.noUser {
		a.UID = new(os.Geteuid())
		a.user = nameOf(ctx, owners(s).UserName, *a.UID)
	}
	if a.GID == nil && !a.noGroup {
		if a.GID = new(0); a.UID != nil {
			*a.GID, _ = owners(s).PrimaryGID(ctx, *a.UID)
		}
		a.group = nameOf(ctx, owners(s).GroupName, *a.GID)
	}
	return a
}

func nameOf(ctx context.Context, find func(context.Context, int) (string, bool), id int) value.Value {
	if name, ok := find(ctx, id); ok {
		return value.Str(name)
	}
	return value.Int(id)
}

// unmet lists what a file lacks, as a state's changes.
func (a access) unmet(info fs.FileInfo) *value.Dict { return a.describe(a.Unmet(info)) }

func (a access) describe(unmet safefile.Perms) *value.Dict {
	changes := value.NewDict()
	if unmet.UID != nil || a.noUser {
		changes.Set("user", a.user)
	}
	if unmet.GID != nil || a.noGroup {
		changes.Set("group", a.group)
	}
	if unmet.Mode != nil {
		changes.SetStr("mode", safefile.FormatMode(*unmet.Mode))
	}
	return changes
}

// ofNewFile lists what Salt, which creates a file privately and then adjusts it, reports for a new one at path.
func (a access) ofNewFile(path string) *value.Dict {
	if platform.IsWindows {
		return value.NewDict()
	}
	const private = 0o600
	unmet, group := a.Perms, os.Getegid()
	if dir := look(filepath.Dir(path), true); dir != nil && dir.Mode()&fs.ModeSetgid != 0 {
		_, group = safefile.Owner(dir)
	}
	if unmet.UID != nil && *unmet.UID == os.Geteuid() {
		unmet.UID = nil
	}
	if unmet.GID != nil && *unmet.GID == group {
		unmet.GID = nil
	}
	if unmet.Mode != nil && *unmet.Mode == private {
		unmet.Mode = nil
	}
	return a.describe(unmet)
}

// forFolders gives those who may do anything with a file the right to reach it, unless dir_mode is set.
func (a access) forFolders(dirMode value.Value) (access, error) {
	if dirMode != nil || a.Mode == nil {
		return a.withMode(dirMode)
	}
	mode := a.Mode.Perm()
	for _, class := range []fs.FileMode{0o700, 0o070, 0o007} {
		if mode&class != 0 {
			mode |= class & 0o111
		}
	}
	a.Mode = &mode
	return a, nil
}

func isKeep(mode value.Value) bool { return strings.EqualFold(value.Text(mode), "keep") }
