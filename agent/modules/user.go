package modules

import (
	"context"
	"fmt"
	"slices"

	"brine/agent/system/account"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/passwd"
	"brine/internal/value"
)

func accountsOf(c *function.Call) account.DB { return account.Under(c.Text("root")) }

// userChange declares a function that changes a user who must exist.
func (m *Modules) userChange(name, doc string, change func(context.Context, *function.Call, *passwd.User) error, params ...function.Param) function.Function {
	params = append(append(function.Params(arg.Text("name")), params...), arg.MaybeText("root"))
	return m.attempted("user."+name, doc, func(ctx context.Context, c *function.Call) error {
		u := accountsOf(c).User(ctx, c.Text("name"))
		if u == nil {
			return fmt.Errorf("User '%s' does not exist", c.Text("name"))
		}
		return change(ctx, c, u)
	}, params...)
}

func (m *Modules) userFunctions() []function.Function {
	name, root, local := arg.Text("name"), arg.MaybeText("root"), function.Lacking("local", no)
	setting := func(fun, doc, param, option string) function.Function {
		return m.userChange(fun, doc, func(ctx context.Context, c *function.Call, u *passwd.User) error {
			return accountsOf(c).ModifyUser(ctx, u.Name, option, c.Text(param))
		}, arg.Text(param))
	}
	functions := []function.Function{
		m.attempted("user.add", "Adds a user.", func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).AddUser(ctx, account.NewUserFrom(c))
		}, name, arg.Maybe("uid"), arg.Maybe("gid"), arg.Maybe("groups"), arg.Maybe("home"), arg.Maybe("shell"), arg.On("unique"), arg.Off("system"),
			arg.TextOr("fullname", ""), arg.TextOr("roomnumber", ""), arg.TextOr("workphone", ""), arg.TextOr("homephone", ""), arg.TextOr("other", ""),
			arg.On("createhome"), arg.Maybe("loginclass"), arg.Off("nologinit"), root, arg.Maybe("usergroup"), local),
		m.attempted("user.delete", "Removes a user, and with `remove` the home.", func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).DeleteUser(ctx, c.Text("name"), c.Bool("remove"), c.Bool("force"))
		}, name, arg.Off("remove"), arg.Off("force"), root, local),
		setting("chuid", "Changes a user's number.", "uid", "-u"), setting("chgid", "Changes a user's primary group.", "gid", "-g"),
		setting("chshell", "Changes a user's shell.", "shell", "-s"), setting("rename", "Renames a user.", "new_name", "-l"),
		m.userChange("chhome", "Changes a user's home, and with `persist` moves the files.", func(ctx context.Context, c *function.Call, u *passwd.User) error {
			return accountsOf(c).SetHome(ctx, u.Name, c.Text("home"), c.Bool("persist"))
		}, arg.Text("home"), arg.Off("persist")),
		m.userChange("chgroups", "Sets a user's further groups, or with `append` joins them.", func(ctx context.Context, c *function.Call, u *passwd.User) error {
			return accountsOf(c).SetGroups(ctx, u.Name, arg.Texts(c.Value("groups")), c.Bool("append"))
		}, arg.Any("groups"), arg.Off("append")),
	}
	for i, field := range passwd.GecosFields() {
		functions = append(functions, m.userChange("ch"+field, "Changes the `"+field+"` part of a user's comment.", func(ctx context.Context, c *function.Call, u *passwd.User) error {
			u.Gecos[i] = arg.Word(c.Value(field))
			return accountsOf(c).SetGecos(ctx, u.Name, u.Gecos)
		}, arg.Any(field)))
	}
	return functions
}

func (m *Modules) shadowFunctions() []function.Function {
	name, root := arg.Text("name"), arg.MaybeText("root")
	lock := func(fun, doc string, locked bool) function.Function {
		return m.attempted(fun, doc, func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).SetLocked(ctx, c.Text("name"), locked)
		}, name, root)
	}
	functions := []function.Function{
		constant("shadow.default_hash", "Returns the hash of a user who was never given a password.", value.Str("!")),
		declared("shadow.info", "Returns a user's password hash, dates and periods.", func(_ context.Context, c *function.Call) (value.Value, error) {
			shadow, err := accountsOf(c).Shadow(c.Text("name"))
			return shadow.Info(), err
		}, name, root),
		declared("shadow.list_users", "Names the users in the shadow file.", shadowUsers, root),
		declared("shadow.gen_password", "Hashes a password with `sha512` or `sha256`.", func(_ context.Context, c *function.Call) (value.Value, error) {
			hash, err := account.Crypt(c.Text("password"), c.Text("crypt_salt"), c.Text("algorithm"))
			return value.Str(hash), err
		}, arg.Text("password"), arg.MaybeText("crypt_salt"), arg.TextOr("algorithm", "sha512")),
		m.attempted("shadow.set_password", "Sets a password's hash, always through chpasswd.", func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).SetHash(ctx, c.Text("name"), c.Text("password"))
		}, name, arg.Text("password"), arg.Off("use_usermod"), root),
		m.attempted("shadow.del_password", "Empties a password.", func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).DeletePassword(ctx, c.Text("name"))
		}, name, root),
		lock("shadow.lock_password", "Disables a password.", true), lock("shadow.unlock_password", "Enables a password again.", false),
	}
	for _, age := range account.Ages() {
		functions = append(functions, m.attempted("shadow.set_"+age.Argument, "Sets what `shadow.info` calls `"+age.Key+"`.", func(ctx context.Context, c *function.Call) error {
			return accountsOf(c).SetAge(ctx, c.Text("name"), age, c.Text(age.Argument))
		}, name, arg.Text(age.Argument), root))
	}
	return functions
}

func shadowUsers(_ context.Context, c *function.Call) (value.Value, error) {
	all, err := accountsOf(c).Shadows()
	var names []string
	for _, shadow := range all {
		names = append(names, shadow.Name)
	}
	slices.Sort(names)
	return value.FromStrings(names), err
}
