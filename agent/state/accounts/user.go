package accounts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/account"
	"brine/agent/system/safefile"
	"brine/internal/function/arg"
	"brine/internal/passwd"
	"brine/internal/value"
)

func userPresent(ctx context.Context, s *step.Step) (step.Result, error) {
	w := &wantedUser{NewUser: account.NewUserFrom(s.Call), step: s, hash: arg.Word(s.Value("password"))}
	for _, field := range w.Gecos[:4] {
		if strings.Contains(field, ",") {
			return step.Result{}, errors.New("Unsupported char ',' in " + field)
		}
	}
	shadow, err := w.db.Shadow(w.Name)
	if err == nil && w.hash != "" && s.Bool("hash_password") {
		w.hash, err = account.Rehash(w.hash, shadow.Hash)
	}
	if err != nil {
		return step.Result{}, err
	}
	exists := func(group string) bool { return w.db.Group(ctx, group) != nil }
	missing := slices.DeleteFunc(slices.Clone(w.Groups), exists)
	pending := strings.Join(missing, ",")
	if pending != "" && !s.Test {
		return step.Result{}, errors.New("The following group(s) are not present: " + pending)
	}
	w.Groups = slices.DeleteFunc(append(w.Groups, names(s, "optional_groups")...), func(group string) bool { return !exists(group) })
	u := w.db.User(ctx, w.Name)
	switch {
	case u != nil:
		return w.update(ctx, u, shadow, pending)
	case !s.Test:
		return w.add(ctx)
	case pending != "":
		return step.Planned("User "+w.Name+" set to be added (pending groups: "+pending+")", nil), nil
	}
	return step.Planned("User "+w.Name+" set to be added", nil), nil
}

func (w *wantedUser) add(ctx context.Context) (step.Result, error) {
	report(w.step, w.db.AddUser(ctx, w.NewUser))
	u := w.db.User(ctx, w.Name)
	if u == nil {
		return step.Result{}, errors.New("Failed to create new user " + w.Name)
	}
	made := w.db.UserInfo(ctx, u)
	if !w.CreateHome {
		made.SetStr("home", "")
	}
	shadow, err := w.db.Shadow(w.Name)
	if err != nil {
		return step.Result{Comment: err.Error(), Changes: made}, nil
	}
	changes := w.passwordChanges(shadow)
	if w.step.Bool("empty_password") {
		made.SetStr("password", "")
	} else if w.hash != "" {
		// A new user's placeholder is no password to keep, whatever enforce_password says.
		changes.SetStr("passwd", account.Redacted)
		made.SetStr("password", account.Redacted)
	}
	if w.step.Bool("password_lock") {
		changes.Set("password_lock", value.Bool(true))
	}
	for _, age := range account.Ages() {
		if w.step.Bool(age.Argument) || changes.Has(age.Argument) {
			made.Set(age.Argument, w.step.Value(age.Argument))
		}
	}
	w.applyPassword(ctx, changes)
	return w.verify(ctx, step.Changed("New user "+w.Name+" created", made)), nil
}

// verify fails a result if the user still differs from the state.
func (w *wantedUser) verify(ctx context.Context, result step.Result) step.Result {
	shadow, err := w.db.Shadow(w.Name)
	if u := w.db.User(ctx, w.Name); u == nil || err != nil {
		result.Outcome, result.Comment = step.Failed, "User "+w.Name+" could not be read back"
	} else if left := w.changes(ctx, u, shadow); left.Len() > 0 {
		result.Outcome, result.Comment = step.Failed, "These values could not be changed: "+value.Repr(left)
	}
	return result
}

func (w *wantedUser) update(ctx context.Context, u *passwd.User, shadow account.Shadow, pending string) (step.Result, error) {
	changes, before := w.changes(ctx, u, shadow), w.db.UserInfo(ctx, u)
	if err := w.permitted(before, changes); err != nil {
		return step.Result{}, err
	}
	if w.step.Test && pending != "" {
		changes.SetStr("groups (pending creation)", pending)
	}
	if changes.Len() == 0 {
		return step.Unchanged("User " + w.Name + " is present and up to date"), nil
	}
	if w.step.Test {
		return step.Planned("The following user attributes are set to be changed:\n"+listing(changes), nil), nil
	}
	w.applyPassword(ctx, changes)
	w.applyAccount(ctx, u, changes)
	made := differences(before, w.db.UserInfo(ctx, w.db.User(ctx, w.Name)))
	if after, err := w.db.Shadow(w.Name); err == nil {
		if made.Update(differences(shadow.Info(), after.Info())); made.Has("passwd") {
			made.SetStr("passwd", account.Redacted)
		}
	}
	if changes.Has("homeDoesNotExist") && isDir(changes.Str("homeDoesNotExist")) {
		made.Set("home", changes.Get("homeDoesNotExist"))
	}
	return w.verify(ctx, step.Changed("Updated user "+w.Name, made)), nil
}

func differences(before, after *value.Dict) *value.Dict {
	changed := value.NewDict()
	for key, now := range after.All() {
		if was, _ := before.LookupKey(key); !value.Equal(was, now) {
			changed.SetKey(key, now)
		}
	}
	return changed
}

func (w *wantedUser) permitted(before, changes *value.Dict) error {
	var refusals string
	for _, id := range []string{"uid", "gid"} {
		if changes.Has(id) && !w.step.Bool("allow_"+id+"_change") {
			refusals += fmt.Sprintf("\n- Changing %[1]s (%d -> %s) not permitted, set allow_%[1]s_change to True to force this change. "+
				"Note that this will not change file ownership.", id, before.Int(id), value.Text(changes.Get(id)))
		}
	}
	if refusals != "" {
		return errors.New("Encountered error checking for needed changes. Additional info follows:\n" + refusals)
	}
	return nil
}

func (w *wantedUser) applyPassword(ctx context.Context, changes *value.Dict) {
	s := w.step
	if changes.Has("passwd") {
		report(s, w.db.SetHash(ctx, w.Name, w.hash))
	}
	if changes.Has("empty_password") {
		report(s, w.db.DeletePassword(ctx, w.Name))
	}
	if changes.Has("password_lock") {
		report(s, w.db.SetLocked(ctx, w.Name, changes.Bool("password_lock")))
	}
	for _, age := range account.Ages() {
		// A new password moves the date of the last change.
		if changes.Has(age.Argument) || age.Argument == "date" && changes.Has("passwd") && s.Value("date") != nil {
			report(s, w.db.SetAge(ctx, w.Name, age, value.Text(s.Value(age.Argument))))
		}
	}
}

func (w *wantedUser) applyAccount(ctx context.Context, u *passwd.User, changes *value.Dict) {
	s := w.step
	if changes.Has("home") {
		report(s, w.db.SetHome(ctx, w.Name, w.Home, s.Bool("persist_home")))
	}
	if home := changes.Str("homeDoesNotExist"); home != "" && !isDir(home) {
		report(s, safefile.MakeDirs(home, safefile.Perms{UID: &u.UID, GID: &u.GID, Mode: new(fs.FileMode(0o755))}))
	}
	for _, setting := range [][2]string{{"uid", "-u"}, {"gid", "-g"}, {"shell", "-s"}} {
		if wanted, differs := changes.Lookup(setting[0]); differs {
			options := []string{setting[1], value.Text(wanted)}
			if setting[0] == "uid" && !w.Unique {
				options = append(options, "-o")
			}
			report(s, w.db.ModifyUser(ctx, w.Name, options...))
		}
	}
	gecos := u.Gecos
	for i, field := range passwd.GecosFields() {
		if changes.Has(field) {
			gecos[i] = w.Gecos[i]
		}
	}
	if gecos != u.Gecos {
		report(s, w.db.SetGecos(ctx, w.Name, gecos))
	}
	if changes.Has("groups") {
		report(s, w.db.SetGroups(ctx, w.Name, value.Strings(changes.Get("groups")), !s.Bool("remove_groups")))
	}
}

func userAbsent(ctx context.Context, s *step.Step) (step.Result, error) {
	var db account.DB
	u := db.User(ctx, s.Name())
	if u == nil {
		return step.Unchanged("User " + s.Name() + " is not present"), nil
	}
	if s.Test {
		return step.Planned("User "+u.Name+" set for removal", nil), nil
	}
	groups, changes := db.GroupsOf(ctx, u), value.NewDict()
	if !report(s, db.DeleteUser(ctx, u.Name, s.Bool("purge"), s.Bool("force"))) {
		return step.Result{}, errors.New("Failed to remove user " + u.Name)
	}
	for _, group := range groups {
		if db.Group(ctx, group) == nil {
			changes.SetStr(group+" group", "removed")
		}
	}
	return step.Changed("Removed user "+u.Name, changes.SetStr(u.Name, "removed")), nil
}
