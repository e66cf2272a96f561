package modules

import (
	"context"
	"errors"
	"strings"

	"brine/agent/system/sshkeys"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/passwd"
	"brine/internal/value"
)

func sshFunctions() []function.Function {
	user, key, hashType := arg.Text("user"), arg.Text("key"), arg.MaybeText("fingerprint_hash_type")
	config, enc, cache := arg.TextOr("config", sshkeys.DefaultAuthorized), arg.TextOr("enc", "ssh-rsa"), arg.Maybe("cache_keys")
	onKeys := func(name, doc string, edit func(*sshkeys.Authorized, *function.Call) (string, error), params ...function.Param) function.Function {
		return declared(name, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
			file, err := sshkeys.LoadAuthorized(ctx, c.Text("user"), c.Text("config"))
			if err != nil {
				return nil, err
			}
			answer, err := edit(file, c)
			return value.Str(answer), err
		}, params...)
	}
	return append(sshKnownFunctions(),
		declared("ssh.auth_keys", "Returns the authorized keys of a user, of several, or of all.", sshAuthKeys, arg.Maybe("user"), config, hashType),
		onKeys("ssh.check_key", "Says whether a key `exists`, or needs an `add` or an `update`.", func(file *sshkeys.Authorized, c *function.Call) (string, error) {
			need, err := file.Set(sshKeyOf(c))
			return string(need), err
		}, user, key, arg.Text("enc"), arg.Text("comment"), arg.Any("options"), config, cache, hashType),
		onKeys("ssh.set_auth_key", "Authorizes a key.", sshSetKey, user, key, enc, arg.TextOr("comment", ""), arg.Maybe("options"), config, cache, hashType),
		onKeys("ssh.rm_auth_key", "Removes an authorized key.", func(file *sshkeys.Authorized, c *function.Call) (string, error) {
			if !file.Delete(c.Text("key")) {
				return "Key not present", nil
			}
			return "Key removed", file.Save()
		}, user, key, config, hashType),
	)
}

func sshKeyOf(c *function.Call) sshkeys.Key {
	return sshkeys.Key{Options: strings.Join(arg.Texts(c.Value("options")), ","), Type: c.Text("enc"), Data: c.Text("key"), Comment: c.Text("comment")}
}

func sshSetKey(file *sshkeys.Authorized, c *function.Call) (string, error) {
	need, err := file.Set(sshKeyOf(c))
	if err == nil {
		err = file.Save()
	}
	switch {
	case errors.Is(err, sshkeys.ErrInvalidKey):
		return "Invalid public key", nil
	case errors.Is(err, sshkeys.ErrNoHome):
		return "fail", nil
	}
	return map[sshkeys.Need]string{sshkeys.Exists: "no change", sshkeys.Add: "new", sshkeys.Update: "replace"}[need], err
}

func sshAuthKeys(ctx context.Context, c *function.Call) (value.Value, error) {
	users := arg.Texts(c.Value("user"))
	if len(users) == 0 {
		for _, u := range (passwd.DB{}).Users(ctx) {
			users = append(users, u.Name)
		}
	}
	all := value.NewDict()
	for _, user := range users {
		file, err := sshkeys.LoadAuthorized(ctx, user, c.Text("config"))
		if err != nil && c.Bool("user") {
			return nil, err
		} else if err != nil {
			continue
		}
		keys := value.NewDict()
		for _, k := range sshkeys.ParseKeys(file.Lines) {
			sum, err := sshkeys.Fingerprint(k.Data, c.Text("fingerprint_hash_type"))
			if err != nil {
				return nil, err
			}
			keys.Set(k.Data, value.NewDict().SetStr("enc", k.Type).SetStr("comment", k.Comment).
				Set("options", value.FromStrings(arg.Commas(value.Str(k.Options)))).SetStr("fingerprint", sum))
		}
		if _, one := c.Value("user").(value.Str); one && c.Bool("user") {
			return keys, nil
		}
		if file.Exists {
			all.Set(user, keys)
		}
	}
	return all, nil
}

func sshKnownFunctions() []function.Function {
	user, hostname, config, port := arg.MaybeText("user"), arg.MaybeText("hostname"), arg.MaybeText("config"), arg.MaybeInt("port")
	key, fingerprint, hashType := arg.MaybeText("key"), arg.MaybeText("fingerprint"), arg.MaybeText("fingerprint_hash_type")
	enc, hashed, timeout := arg.MaybeText("enc"), arg.On("hash_known_hosts"), arg.IntOr("timeout", 5)
	onHosts := func(name, doc string, do func(context.Context, sshkeys.Known, sshkeys.Host) (value.Value, error), params ...function.Param) function.Function {
		return declared(name, doc, func(ctx context.Context, c *function.Call) (answer value.Value, err error) {
			file, err := sshkeys.LoadKnown(ctx, c.Text("user"), c.Text("config"))
			if err == nil {
				answer, err = do(ctx, file, sshkeys.HostFrom(c, c.Text("hostname")))
			}
			if err != nil {
				return value.NewDict().SetStr("status", "error").SetStr("error", err.Error()), nil
			}
			return answer, nil
		}, append(function.Params(user, hostname), params...)...)
	}
	return []function.Function{
		onHosts("ssh.get_known_host_entries", "Returns a server's known keys.", func(_ context.Context, file sshkeys.Known, h sshkeys.Host) (value.Value, error) {
			return sshkeys.Describe(file.Find(h), h.HashType)
		}, config, port, hashType),
		onHosts("ssh.check_known_host", "Says whether a server's key `exists`, or needs an `add` or an `update`.", func(_ context.Context, file sshkeys.Known, h sshkeys.Host) (value.Value, error) {
			return value.Str(file.Need(h)), nil
		}, key, fingerprint, config, port, hashType),
		onHosts("ssh.rm_known_host", "Forgets a server's keys.", func(_ context.Context, file sshkeys.Known, h sshkeys.Host) (value.Value, error) {
			comment, err := file.Forget(h)
			return value.NewDict().SetStr("status", "removed").SetStr("comment", comment), err
		}, config, port),
		onHosts("ssh.set_known_host", "Records a server's keys.", sshSetKnownHost, fingerprint, key, port, enc, config, hashed, timeout, hashType),
		declared("ssh.recv_known_host_entries", "Asks a server for its keys.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			keys, err := sshkeys.HostFrom(c, c.Text("hostname")).Keys(ctx)
			if err != nil {
				return nil, err
			}
			return sshkeys.Describe(keys, c.Text("fingerprint_hash_type"))
		}, arg.Text("hostname"), enc, port, hashed, timeout, hashType),
	}
}

func sshSetKnownHost(ctx context.Context, file sshkeys.Known, h sshkeys.Host) (value.Value, error) {
	if err := h.Check(); err != nil {
		return nil, err
	}
	changes, err := file.Learn(ctx, h)
	if changes != nil {
		return value.NewDict().SetStr("status", "updated").Update(changes), err
	}
	keys := value.NewList()
	for _, k := range file.Find(h) {
		keys.Append(value.Str(k.Data))
	}
	return value.NewDict().SetStr("status", "exists").Set("keys", keys), err
}
