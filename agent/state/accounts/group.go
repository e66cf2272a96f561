package accounts

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"brine/agent/state/step"
	"brine/agent/system/account"
	"brine/internal/function/arg"
	"brine/internal/passwd"
	"brine/internal/value"
)

// without returns the items that others lacks.
func without(items, others []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(others, item) })
}

func names(s *step.Step, param string) []string { return arg.Commas(s.Value(param)) }

// groupChanges says how a group differs from the state.
func groupChanges(s *step.Step, g *passwd.Group) *value.Dict {
	changes := value.NewDict()
	if gid := s.Int("gid"); gid != 0 && gid != g.GID {
		changes.Set("gid", value.Int(gid))
	}
	list := func(key string, users []string) {
		if len(users) > 0 {
			changes.Set(key, value.FromStrings(users))
		}
	}
	if members := names(s, "members"); s.Value("members") != nil && len(members) == 0 {
		list("delusers", g.Members)
	} else if len(without(members, g.Members))+len(without(g.Members, members)) > 0 {
		list("members", members)
	}
	list("addusers", without(names(s, "addusers"), g.Members))
	list("delusers", without(names(s, "delusers"), without(names(s, "delusers"), g.Members)))
	return changes
}

func groupPresent(ctx context.Context, s *step.Step) (step.Result, error) {
	var db account.DB
	if s.Value("members") != nil && (s.Value("addusers") != nil || s.Value("delusers") != nil) {
		return step.Result{}, errors.New(`Error: Conflicting options "members" with "addusers" and/or "delusers" can not be used together. `)
	}
	if added := names(s, "addusers"); len(without(added, names(s, "delusers"))) < len(added) {
		return step.Result{}, errors.New("Error. Same user(s) can not be added and deleted simultaneously")
	}
	g := db.Group(ctx, s.Name())
	if g == nil {
		return addGroup(ctx, s)
	}
	changes := groupChanges(s, g)
	if changes.Len() == 0 {
		return step.Unchanged("Group " + g.Name + " is present and up to date"), nil
	}
	comment := "The following group attributes are set to be changed:\n" + listing(changes)
	if s.Test {
		return step.Planned(comment, nil), nil
	}
	if changes.Has("gid") {
		report(s, db.SetGroupID(ctx, g.Name, s.Int("gid"), s.Bool("non_unique")))
	}
	if changes.Has("members") {
		report(s, db.SetMembers(ctx, g.Name, names(s, "members")))
	}
	for _, user := range value.Strings(changes.Get("addusers")) {
		report(s, db.AddMember(ctx, g.Name, user))
	}
	for _, user := range value.Strings(changes.Get("delusers")) {
		report(s, db.RemoveMember(ctx, g.Name, user))
	}
	return verifyGroup(ctx, s, comment+"Some changes could not be applied", func(*passwd.Group) step.Result {
		return step.Changed(comment, value.NewDict().SetStr("Final", "All changes applied successfully"))
	})
}

func verifyGroup(ctx context.Context, s *step.Step, failure string, success func(*passwd.Group) step.Result) (step.Result, error) {
	g := passwd.DB{}.Group(ctx, s.Name())
	if g == nil {
		return step.Result{}, errors.New(failure)
	}
	if left := groupChanges(s, g); left.Len() > 0 {
		return step.Result{Comment: failure, Changes: value.NewDict().Set("Failed", left)}, nil
	}
	return success(g), nil
}

func addGroup(ctx context.Context, s *step.Step) (step.Result, error) {
	var db account.DB
	name, gid := s.Name(), s.Int("gid")
	if s.Test {
		return step.Planned("Group "+name+" set to be added", nil), nil
	}
	if s.Value("gid") != nil && !s.Bool("non_unique") {
		if holder := db.GroupByID(ctx, gid); holder != nil {
			return step.Result{}, fmt.Errorf("Group %s is not present but gid %d is already taken by group %s", name, gid, holder.Name)
		}
	}
	if !report(s, db.AddGroup(ctx, name, gid, s.Bool("system"), s.Bool("non_unique"))) {
		return step.Result{}, errors.New("Failed to create new group " + name)
	}
	if members := append(names(s, "members"), names(s, "addusers")...); len(members) > 0 {
		report(s, db.SetMembers(ctx, name, members))
	}
	return verifyGroup(ctx, s, "Group "+name+" has been created but, some changes could not be applied", func(g *passwd.Group) step.Result {
		return step.Changed("New group "+name+" created", g.Info())
	})
}

func groupAbsent(ctx context.Context, s *step.Step) (step.Result, error) {
	var db account.DB
	switch name := s.Name(); {
	case db.Group(ctx, name) == nil:
		return step.Unchanged("Group not present"), nil
	case s.Test:
		return step.Planned("Group "+name+" is set for removal", nil), nil
	case !report(s, db.DeleteGroup(ctx, name)):
		return step.Result{}, errors.New("Failed to remove group " + name)
	default:
		return step.Changed("Removed group "+name, value.NewDict().SetStr(name, "")), nil
	}
}
