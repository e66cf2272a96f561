package modules

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"slices"

	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

func fileOwnerFunctions() []function.Function {
	chown := func(follow bool) fileWork {
		return func(ctx context.Context, c *function.Call, path string) (value.Value, error) {
			perms, err := fileOwner(ctx, c)
			if err != nil {
				return nil, err
			}
			_, dangling := os.Stat(path)
			return nil, safefile.SetPerms(path, perms, follow && dangling == nil)
		}
	}
	toID := func(name, kind string, find func(*safefile.Owners, context.Context, string) (int, bool)) function.Function {
		return function.Function{
			Name: name, Doc: "Returns the number of a " + kind + ", or empty text.", Params: function.Params(arg.Any(kind)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				if number, ok := c.Value(kind).(value.Int); ok {
					return number, nil
				}
				if id, ok := find(new(safefile.Owners), ctx, c.Text(kind)); ok {
					return value.Int(id), nil
				}
				return value.Str(""), nil
			},
		}
	}
	toName := func(name, id string, find func(*safefile.Owners, context.Context, int) (string, bool)) function.Function {
		return function.Function{
			Name: name, Doc: "Returns the name for a " + id + ", or else the number.", Params: function.Params(function.Required(id, function.Int)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				found, _ := find(new(safefile.Owners), ctx, c.Int(id))
				return cmp.Or(arg.TextOrNone(found), c.Value(id)), nil
			},
		}
	}
	return []function.Function{
		fileFunction("chown", "Sets a file's owner and group.", "path", chown(true), arg.Any("user"), arg.Any("group")),
		fileFunction("lchown", "Sets the owner and group of a file or of a link itself.", "path", chown(false), arg.Any("user"), arg.Any("group")),
		fileFunction("chgrp", "Sets a file's group.", "path", chown(true), arg.Any("group")),
		fileFunction("set_mode", "Sets a file's mode, and returns it.", "path", func(_ context.Context, c *function.Call, path string) (value.Value, error) {
			mode, err := safefile.ParseMode(c.Text("mode"))
			if err != nil {
				return nil, err
			}
			return value.Str(safefile.FormatMode(mode)), safefile.SetPerms(path, safefile.Perms{Mode: &mode}, true)
		}, arg.Text("mode")),
		toID("file.user_to_uid", "user", (*safefile.Owners).UID), toID("file.group_to_gid", "group", (*safefile.Owners).GID),
		toName("file.uid_to_user", "uid", (*safefile.Owners).UserName), toName("file.gid_to_group", "gid", (*safefile.Owners).GroupName),
	}
}

func fileFactFunctions() []function.Function {
	is := func(name, what, first string, holds func(fs.FileInfo) bool) function.Function {
		return fileFunction(name, "Reports whether a path is "+what+".", first, func(_ context.Context, _ *function.Call, path string) (value.Value, error) {
			info, err := os.Stat(path)
			return value.Bool(err == nil && holds(info)), nil
		})
	}
	kind := func(wanted fs.FileMode) func(fs.FileInfo) bool {
		return func(info fs.FileInfo) bool { return info.Mode().Type() == wanted }
	}
	return []function.Function{
		is("is_hardlink", "one of several names of a file", "path", func(info fs.FileInfo) bool { return safefile.LinkCount(info) > 1 }),
		is("is_fifo", "a pipe", "name", kind(fs.ModeNamedPipe)), is("is_blkdev", "a block device", "name", kind(fs.ModeDevice)),
		is("is_chrdev", "a character device", "name", kind(fs.ModeDevice|fs.ModeCharDevice)),
		fileFunction("diskusage", "Returns the size of a file, or of the files below a folder, in bytes.", "path", fileDiskUsage),
	}
}

func fileDiskUsage(ctx context.Context, _ *function.Call, path string) (value.Value, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	} else if !info.IsDir() {
		return value.Int(info.Size()), nil
	}
	total, shared := int64(0), map[int64][]fs.FileInfo{}
	err = safefile.Walk(ctx, path, func(entry safefile.Entry) error {
		size := entry.Info.Size()
		if !entry.Info.Mode().IsRegular() || slices.ContainsFunc(shared[size], func(seen fs.FileInfo) bool { return os.SameFile(seen, entry.Info) }) {
			return nil
		}
		if total += size; safefile.LinkCount(entry.Info) > 1 {
			shared[size] = append(shared[size], entry.Info)
		}
		return nil
	})
	return value.Int(total), err
}
