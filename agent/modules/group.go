package modules

import (
	"context"
	"slices"

	"brine/internal/function"
	"brine/internal/function/arg"
)

func (m *Modules) groupFunctions() []function.Function {
	name, root, local, shared := arg.Text("name"), arg.MaybeText("root"), function.Lacking("local", no), arg.Off("non_unique")
	return []function.Function{
		m.attempted("group.add", "Adds a group.", func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).AddGroup(ctx, c.Text("name"), c.Int("gid"), c.Bool("system"), c.Bool("non_unique"))
		}, name, arg.MaybeInt("gid"), arg.Off("system"), root, shared, local),
		m.attempted("group.delete", "Removes a group.", func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).DeleteGroup(ctx, c.Text("name"))
		}, name, root, local),
		m.attempted("group.chgid", "Changes a group's number.", func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).SetGroupID(ctx, c.Text("name"), c.Int("gid"), c.Bool("non_unique"))
		}, name, function.Required("gid", function.Int), root, shared),
		m.attempted("group.adduser", "Puts a user in a group.", func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).AddMember(ctx, c.Text("name"), c.Text("username"))
		}, name, arg.Text("username"), root),
		m.attempted("group.deluser", "Takes a user out of a group.", func(ctx context.Context, c *function.Call) error {
			if g := accountsOf(c).Group(ctx, c.Text("name")); g == nil || !slices.Contains(g.Members, c.Text("username")) {
				return nil
			}
			return accountsOf(c).RemoveMember(ctx, c.Text("name"), c.Text("username"))
		}, name, arg.Text("username"), root),
		m.attempted("group.members", "Replaces a group's members.", func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).SetMembers(ctx, c.Text("name"), arg.Texts(c.Value("members_list")))
		}, name, arg.Any("members_list"), root),
	}
}
