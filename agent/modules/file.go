package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/lack"
	"brine/internal/platform"
	"brine/internal/value"
)

type fileWork func(ctx context.Context, c *function.Call, path string) (value.Value, error)

// fileFunction declares a function whose first argument, under Salt's name for it, is an absolute path.
func fileFunction(name, doc, first string, run fileWork, more ...function.Param) function.Function {
	return function.Function{
		Name: "file." + name, Doc: doc, Params: append(function.Params(arg.Text(first)), more...),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			path, err := filePath(c, first)
			if err != nil {
				return nil, err
			}
			return run(ctx, c, path)
		},
	}
}

func filePath(c *function.Call, name string) (string, error) {
	path := common.ExpandUser(c.Text(name))
	if !filepath.IsAbs(path) {
		return "", function.Errorf(function.Invalid, "File path must be absolute: %s", path)
	}
	return path, nil
}

func (m *Modules) fileFunctions() []function.Function {
	return slices.Concat(m.fileEditFunctions(), m.fileSourceFunctions(), m.cpFunctions(), m.archiveFunctions(),
		fileTreeFunctions(), fileOwnerFunctions(), fileFactFunctions())
}

func fileTreeFunctions() []function.Function {
	access := function.Params(arg.Maybe("user"), arg.Maybe("group"), arg.Maybe("mode"))
	return []function.Function{
		fileFunction("mkdir", "Creates a folder and those above it.", "dir_path", fileMkdir, access...),
		fileFunction("makedirs_perms", "As file.mkdir, with the mode 0755 unless another is given.", "name", fileMkdir, access[0], access[1], arg.TextOr("mode", "0755")),
		fileFunction("makedirs", "Creates the folders above a path.", "path", func(ctx context.Context, c *function.Call, path string) (value.Value, error) {
			dir := filepath.Dir(path)
			if info, err := os.Stat(dir); err == nil && info.IsDir() {
				return value.Str("Directory '" + dir + "' already exists"), nil
			}
			_, err := fileMkdir(ctx, c, dir)
			return nil, err
		}, access...),
		fileFunction("remove", "Removes a file, a link, or a folder with all that it holds.", "path", func(_ context.Context, _ *function.Call, path string) (value.Value, error) {
			_, err := os.Lstat(path)
			return value.Bool(err == nil), safefile.Remove(path)
		}, function.Keywords("kwargs")),
		fileFunction("rmdir", "Removes an empty folder, or with `recurse` every empty folder below it too.", "path", fileRmdir,
			arg.Off("recurse"), arg.Off("verbose"), arg.MaybeInt("older_than")),
		fileFunction("copy", "Copies a file, or with `recurse` a folder, with its owner and mode.", "src", fileCopy, arg.Text("dst"), arg.Off("recurse"), arg.Off("remove_existing")),
		fileFunction("rename", "Renames a file or folder.", "src", func(ctx context.Context, c *function.Call, source string) (value.Value, error) {
			return yes, safefile.Move(ctx, source, common.ExpandUser(c.Text("dst")))
		}, arg.Text("dst")),
		fileFunction("move", "Moves a file or folder, into `dst` if that is a folder.", "src", fileMove, arg.Text("dst"), function.Lacking("disallow_copy_and_unlink", no)),
		fileFunction("link", "Creates a hard link at `path`.", "src", func(_ context.Context, c *function.Call, source string) (value.Value, error) {
			if _, err := os.Lstat(c.Text("path")); err == nil {
				return nil, fmt.Errorf("Could not create '%s': it exists", c.Text("path"))
			}
			return yes, safefile.Link(source, c.Text("path"))
		}, arg.Text("path")),
		{
			Name: "file.symlink", Doc: "Creates a symbolic link at `path`.", Run: fileSymlink,
			Params: function.Params(arg.Text("src"), arg.Text("path"), arg.Off("force"), arg.Off("atomic"), arg.On("follow_symlinks")),
		},
		fileFunction("touch", "Creates an empty file, or sets a file's times.", "name", func(ctx context.Context, c *function.Call, path string) (value.Value, error) {
			return yes, safefile.Touch(ctx, path, safefile.Moment(c.Value("atime"), time.Now()), safefile.Moment(c.Value("mtime"), time.Now()))
		}, function.Optional("atime", function.Number, nil), function.Optional("mtime", function.Number, nil)),
		fileFunction("truncate", "Cuts or extends a file to a length.", "path", func(_ context.Context, c *function.Call, path string) (value.Value, error) {
			return nil, safefile.Truncate(path, int64(c.Int("length")))
		}, function.Required("length", function.Int)),
	}
}

// fileOwner reads whichever of user and group a function has.
func fileOwner(ctx context.Context, c *function.Call) (safefile.Perms, error) {
	var user value.Value
	if c.Declares("user") {
		user = c.Value("user")
	}
	perms, noUser, noGroup := new(safefile.Owners).Resolve(ctx, user, c.Value("group"))
	switch {
	case noUser:
		return perms, errors.New("User does not exist")
	case noGroup:
		return perms, errors.New("Group does not exist")
	}
	return perms.Or(safefile.Defaults(ctx)), nil
}

func fileMkdir(ctx context.Context, c *function.Call, path string) (value.Value, error) {
	if platform.IsWindows && (c.Bool("user") || c.Bool("group") || c.Bool("mode")) {
		return nil, lack.Errorf("brine does not support the arguments 'user', 'group' and 'mode' on Windows")
	}
	perms, err := fileOwner(ctx, c)
	if err == nil && c.Bool("mode") {
		perms.Mode = new(fs.FileMode)
		*perms.Mode, err = safefile.ParseMode(value.Text(c.Value("mode")))
	}
	if err != nil {
		return nil, err
	}
	return yes, safefile.MakeDirs(path, perms)
}

func fileRmdir(ctx context.Context, c *function.Call, top string) (value.Value, error) {
	if info, err := os.Stat(top); err != nil || !info.IsDir() {
		return nil, function.Errorf(function.Invalid, "A valid directory was not specified.")
	}
	empty, full, err := safefile.EmptyDirs(ctx, top, c.Bool("recurse"), time.Now().AddDate(0, 0, -c.Int("older_than")))
	for _, dir := range empty {
		if err == nil {
			err = safefile.RemoveEmpty(dir)
		}
	}
	result := value.Bool(len(full) == 0 && (len(empty) > 0 || c.Bool("recurse")))
	if !c.Bool("verbose") {
		return result, err
	}
	failures := value.NewList()
	for _, dir := range full {
		failures.Append(value.FromStrings([]string{dir, "[Errno 39] Directory not empty: '" + dir + "'"}))
	}
	return value.NewDict().Set("deleted", value.FromStrings(empty)).Set("errors", failures).Set("result", result), err
}

func fileCopy(ctx context.Context, c *function.Call, source string) (value.Value, error) {
	path := common.ExpandUser(c.Text("dst"))
	original, err := os.Stat(source)
	if err != nil {
		return nil, fmt.Errorf("No such file or directory '%s'", source)
	}
	existing, _ := os.Stat(path)
	switch {
	case (original.IsDir() || existing != nil && existing.IsDir()) && !c.Bool("recurse"):
		return nil, function.Errorf(function.Invalid, "Cannot copy overwriting a directory without recurse flag set to true!")
	case !original.IsDir():
		return yes, safefile.CopyFile(source, path, safefile.Preserved(original), true)
	case safefile.Contains(path, source) && c.Bool("remove_existing") || safefile.Contains(source, path):
		return nil, fmt.Errorf("Could not copy '%s' to '%s': one holds the other", source, path)
	case c.Bool("remove_existing"):
		if err := safefile.Remove(path); err != nil {
			return nil, err
		}
	}
	return yes, safefile.CopyTree(ctx, source, path, safefile.Preserved)
}

func fileMove(ctx context.Context, c *function.Call, source string) (value.Value, error) {
	named, err := filePath(c, "dst")
	if err != nil {
		return nil, err
	}
	path := named
	if info, err := os.Stat(named); err == nil && info.IsDir() {
		path = filepath.Join(named, filepath.Base(source))
		if _, err := os.Lstat(path); err == nil {
			return nil, fmt.Errorf("Unable to move '%s' to '%s': Destination path '%s' already exists", source, named, path)
		}
	}
	if err := safefile.Move(ctx, source, path); err != nil {
		return nil, fmt.Errorf("Unable to move '%s' to '%s': %w", source, named, err)
	}
	return value.NewDict().Set("result", yes).SetStr("comment", "'"+source+"' moved to '"+named+"'"), nil
}

func fileSymlink(_ context.Context, c *function.Call) (value.Value, error) {
	path, err := filePath(c, "path")
	if err != nil {
		return nil, err
	}
	current, _ := os.Readlink(path)
	switch _, err := os.Lstat(path); {
	case current != "" && filepath.Clean(current) == filepath.Clean(c.Text("src")):
		return yes, nil
	case err != nil || c.Bool("force") || c.Bool("atomic"):
		return yes, safefile.Symlink(c.Text("src"), path, safefile.Perms{})
	case current != "":
		return nil, fmt.Errorf("Found existing symlink: %s", path)
	}
	return nil, fmt.Errorf("Existing path is not a symlink: %s", path)
}
