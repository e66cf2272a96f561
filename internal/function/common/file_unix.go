//go:build unix

package common

import (
	"fmt"
	"os/user"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"brine/internal/function"
	"brine/internal/value"
)

func statFunctions() []function.Function {
	follow := function.Optional("follow_symlinks", function.Bool, yes)
	field := func(name, what string) function.Function {
		return onPath("get_"+name, "Returns a file's "+what+".", func(c *function.Call, path string) (value.Value, error) {
			all, err := stats(ExpandUser(path), "", c.Bool("follow_symlinks"))
			return all.Get(name), err
		}, follow)
	}
	return []function.Function{
		field("user", "owner"), field("group", "group"), field("uid", "owner, by number"), field("gid", "group, by number"), field("mode", "mode, such as `0644`"),
		onPath("stats", "Returns a file's type, owner, mode, size and times.", func(c *function.Call, path string) (value.Value, error) {
			return stats(ExpandUser(path), c.Text("hash_type"), c.Bool("follow_symlinks"))
		}, function.Optional("hash_type", function.Text, nil), follow),
		onPath("lstat", "Returns the system's figures for a path, without following a link; an empty map if there is none.", lstat),
		onPath("access", "Tests a path for `f` (exists), `r`, `w` or `x`.", access, function.Required("mode", function.Text)),
	}
}

func seconds(t unix.Timespec) value.Value { return value.Float(float64(t.Sec) + float64(t.Nsec)*1e-9) }

func lstat(_ *function.Call, path string) (value.Value, error) {
	if path = ExpandUser(path); !filepath.IsAbs(path) {
		return nil, function.Errorf(function.Invalid, "Path to file must be absolute.")
	}
	var stat unix.Stat_t
	all := value.NewDict()
	if unix.Lstat(path, &stat) == nil {
		all.Set("st_atime", seconds(stat.Atim)).Set("st_ctime", seconds(stat.Ctim)).Set("st_gid", value.Int(stat.Gid)).Set("st_mode", value.Int(stat.Mode)).
			Set("st_mtime", seconds(stat.Mtim)).Set("st_nlink", value.Int(stat.Nlink)).Set("st_size", value.Int(stat.Size)).Set("st_uid", value.Int(stat.Uid))
	}
	return all, nil
}

func stats(path, hashType string, follow bool) (*value.Dict, error) {
	var stat unix.Stat_t
	if (!follow || unix.Stat(path, &stat) != nil) && unix.Lstat(path, &stat) != nil {
		return nil, fmt.Errorf("Path not found: %s", path)
	}
	var owner, group value.Value = value.Int(stat.Uid), value.Int(stat.Gid)
	if account, err := user.LookupId(value.Text(owner)); err == nil {
		owner = value.Str(account.Username)
	}
	if named, err := user.LookupGroupId(value.Text(group)); err == nil {
		group = value.Str(named.Name)
	}
	all := value.NewDict().Set("inode", value.Int(stat.Ino)).Set("uid", value.Int(stat.Uid)).Set("gid", value.Int(stat.Gid)).
		Set("group", group).Set("user", owner).Set("atime", seconds(stat.Atim)).Set("mtime", seconds(stat.Mtim)).Set("ctime", seconds(stat.Ctim)).
		Set("size", value.Int(stat.Size)).SetStr("mode", fmt.Sprintf("%04o", stat.Mode&0o7777))
	if hashType != "" {
		sum, err := checksum(path, hashType)
		if err != nil {
			return nil, err
		}
		all.Set("sum", sum)
	}
	all.SetStr("type", map[int]string{
		unix.S_IFREG: "file", unix.S_IFDIR: "dir", unix.S_IFCHR: "char", unix.S_IFBLK: "block", unix.S_IFLNK: "link", unix.S_IFIFO: "pipe", unix.S_IFSOCK: "socket",
	}[int(stat.Mode&unix.S_IFMT)])
	if follow {
		return all.SetStr("target", realPath(path)), nil
	}
	absolute, err := filepath.Abs(path)
	return all.SetStr("target", absolute), err
}

func access(c *function.Call, path string) (value.Value, error) {
	if path = ExpandUser(path); !filepath.IsAbs(path) {
		return nil, function.Errorf(function.Invalid, "Path to link must be absolute.")
	}
	for letter, bit := range map[string]uint32{"f": unix.F_OK, "r": unix.R_OK, "w": unix.W_OK, "x": unix.X_OK} {
		if mode := c.Text("mode"); mode == letter || mode == strconv.Itoa(int(bit)) {
			return value.Bool(unix.Access(path, bit) == nil), nil
		}
	}
	return nil, function.Errorf(function.Invalid, "Invalid mode specified.")
}
