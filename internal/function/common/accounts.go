package common

import (
	"context"
	"fmt"
	"slices"

	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/passwd"
	"brine/internal/value"
)

func accountFunctions() []function.Function {
	reader := func(name, doc string, read func(ctx context.Context, db passwd.DB, c *function.Call) value.Value, params ...function.Param) function.Function {
		return function.Function{Name: name, Doc: doc, Params: append(params, arg.MaybeText("root")), Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return read(ctx, passwd.DB{Root: c.Text("root")}, c), nil
		}}
	}
	name, refresh := arg.Text("name"), arg.Off("refresh")
	return []function.Function{
		reader("user.info", "Returns a user's ids, groups, home, shell and comment; an empty map if there is none.", func(ctx context.Context, db passwd.DB, c *function.Call) value.Value {
			return db.UserInfo(ctx, db.User(ctx, c.Text("name")))
		}, name),
		reader("user.list_groups", "Names a user's groups.", func(ctx context.Context, db passwd.DB, c *function.Call) value.Value {
			return value.FromStrings(db.GroupsOf(ctx, db.User(ctx, c.Text("name"))))
		}, name),
		reader("user.list_users", "Names every user.", func(ctx context.Context, db passwd.DB, _ *function.Call) value.Value {
			var names []string
			for _, u := range db.Users(ctx) {
				names = append(names, u.Name)
			}
			slices.Sort(names)
			return value.FromStrings(names)
		}),
		reader("user.getent", "Returns `user.info` for every user, always afresh.", func(ctx context.Context, db passwd.DB, _ *function.Call) value.Value {
			all := value.NewList()
			for _, u := range db.Users(ctx) {
				all.Append(db.UserInfo(ctx, u))
			}
			return all
		}, refresh),
		reader("group.info", "Returns a group's id and members; an empty map if there is none.", func(ctx context.Context, db passwd.DB, c *function.Call) value.Value {
			return db.Group(ctx, c.Text("name")).Info()
		}, name),
		reader("group.getent", "Returns `group.info` for every group, always afresh.", func(ctx context.Context, db passwd.DB, _ *function.Call) value.Value {
			all := value.NewList()
			for _, g := range db.Groups(ctx) {
				all.Append(g.Info())
			}
			return all
		}, refresh),
		{Name: "user.primary_group", Doc: "Names a user's primary group.", Params: function.Params(name), Run: primaryGroup},
	}
}

func primaryGroup(ctx context.Context, c *function.Call) (value.Value, error) {
	var db passwd.DB
	u := db.User(ctx, c.Text("name"))
	if u == nil {
		return nil, fmt.Errorf("User '%s' does not exist", c.Text("name"))
	}
	if g := db.GroupByID(ctx, u.GID); g != nil {
		return value.Str(g.Name), nil
	}
	return value.Str(fmt.Sprint(u.GID)), nil
}
