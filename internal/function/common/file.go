package common

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/function"
	"brine/internal/hashes"
	"brine/internal/platform"
	"brine/internal/process"
	"brine/internal/value"
)

const maxFileBytes = 64 << 20

// onPath declares a function whose first argument is a path.
func onPath(name, doc string, run func(c *function.Call, path string) (value.Value, error), more ...function.Param) function.Function {
	return function.Function{
		Name: "file." + name, Doc: doc, Params: append(function.Params(function.Required("path", function.Text)), more...),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) { return run(c, c.Text("path")) },
	}
}

func fileFunctions() []function.Function {
	is := func(name, what string, stat func(string) (fs.FileInfo, error), kind fs.FileMode) function.Function {
		return onPath(name, "Reports whether a path is a "+what+".", func(_ *function.Call, path string) (value.Value, error) {
			info, err := stat(ExpandUser(path))
			return value.Bool(err == nil && info.Mode().Type() == kind), nil
		})
	}
	form := function.Optional("form", function.Text, value.Str("sha256"))
	return slices.Concat(pathFunctions(), statFunctions(), []function.Function{
		is("file_exists", "regular file", os.Stat, 0), is("directory_exists", "folder", os.Stat, fs.ModeDir), is("is_link", "symbolic link", os.Lstat, fs.ModeSymlink),
		onPath("read", "Returns a file's content, up to 64 MiB.", readFile, function.Optional("binary", function.Bool, no)),
		onPath("readdir", "Lists a folder, with `.` and `..` first.", readFolder),
		onPath("readlink", "Returns where a symbolic link points.", readLink, function.Optional("canonicalize", function.Bool, no)),
		onPath("contains", "Reports whether a file holds some text.", func(c *function.Call, path string) (value.Value, error) {
			content, err := readIfAllowed(path)
			return value.Bool(content != "" && strings.Contains(content, strings.TrimSpace(c.Text("text")))), err
		}, function.Required("text", function.Text)),
		onPath("get_hash", "Returns a file's checksum in hex.", func(c *function.Call, path string) (value.Value, error) {
			return checksum(ExpandUser(path), c.Text("form"))
		}, form, function.Optional("chunk_size", function.Int, value.Int(65536))),
		onPath("get_sum", "As file.get_hash, but answers `File not found` rather than failing.", func(c *function.Call, path string) (value.Value, error) {
			if info, err := os.Stat(ExpandUser(path)); err != nil || !info.Mode().IsRegular() {
				return value.Str("File not found"), nil
			}
			return checksum(ExpandUser(path), c.Text("form"))
		}, form),
	})
}

// pathFunctions follow Python's os.path, which unlike Go's cleans nothing unless asked.
func pathFunctions() []function.Function {
	return []function.Function{
		onPath("basename", "Returns what follows a path's last slash.", func(_ *function.Call, name string) (value.Value, error) {
			_, last := filepath.Split(name)
			return value.Str(last), nil
		}),
		onPath("dirname", "Returns what precedes a path's last slash.", func(_ *function.Call, name string) (value.Value, error) {
			folder, _ := filepath.Split(name)
			if trimmed := folder[:len(strings.TrimRight(filepath.ToSlash(folder), "/"))]; trimmed != filepath.VolumeName(folder) {
				folder = trimmed
			}
			return value.Str(folder), nil
		}),
		onPath("normpath", "Returns a path without `.`, `..` and doubled slashes.", func(_ *function.Call, name string) (value.Value, error) {
			if strings.HasPrefix(name, "//") && !strings.HasPrefix(name, "///") && !platform.IsWindows {
				return value.Str("/" + filepath.Clean(name)), nil
			}
			return value.Str(filepath.Clean(name)), nil
		}),
		onPath("join", "Joins paths; an absolute one starts again.", func(c *function.Call, joined string) (value.Value, error) {
			for _, part := range c.Rest {
				text, ok := value.AsString(part)
				switch {
				case !ok:
					return nil, function.Errorf(function.BadArguments, "join() argument must be str, not '%s'", value.TypeName(part))
				case filepath.IsAbs(text):
					joined = ""
				case text != "" && os.IsPathSeparator(text[0]):
					joined = filepath.VolumeName(joined)
				case joined != "" && !os.IsPathSeparator(joined[len(joined)-1]):
					joined += string(filepath.Separator)
				}
				joined += text
			}
			return value.Str(joined), nil
		}, function.Rest("more")),
	}
}

// ExpandUser replaces a leading ~ or ~name by a home folder.
func ExpandUser(name string) string {
	first, _, _ := strings.Cut(filepath.ToSlash(name), "/")
	owner, ok := strings.CutPrefix(first, "~")
	if !ok {
		return name
	}
	if home := os.Getenv("HOME"); owner == "" && home != "" {
		return home + name[1:]
	}
	account, err := user.Lookup(owner)
	if owner == "" {
		account, err = process.Self()
	}
	if err != nil {
		return name
	}
	return account.HomeDir + name[len(first):]
}

// openRegular refuses pipes and devices, which could block or never end.
func openRegular(name string) (*os.File, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() && name != os.DevNull {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return os.Open(name)
}

func readBounded(name string) ([]byte, error) {
	file, err := openRegular(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxFileBytes>>20)
	}
	return content, err
}

func readFile(c *function.Call, name string) (value.Value, error) {
	content, err := readBounded(name)
	if c.Bool("binary") {
		return value.Bytes(content), err
	}
	return value.FromRaw(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))), err
}

func readFolder(_ *function.Call, name string) (value.Value, error) {
	if name = ExpandUser(name); !filepath.IsAbs(name) {
		return nil, function.Errorf(function.Invalid, "Dir path must be absolute.")
	}
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return nil, function.Errorf(function.Invalid, "A valid directory was not specified.")
	}
	entries, err := os.ReadDir(name)
	names := value.FromStrings([]string{".", ".."})
	for _, entry := range entries {
		names.Append(value.FromRaw(entry.Name()))
	}
	return names, err
}

func readLink(c *function.Call, name string) (value.Value, error) {
	if name = ExpandUser(name); !filepath.IsAbs(name) {
		return nil, function.Errorf(function.Invalid, "Path to link must be absolute: %s", name)
	}
	destination, err := os.Readlink(name)
	if err != nil {
		return nil, function.Errorf(function.Invalid, "A valid link was not specified: %s", name)
	}
	if c.Bool("canonicalize") {
		destination = realPath(name)
	}
	return value.FromRaw(destination), nil
}

// realPath resolves links, and for a broken one gives where it points.
func realPath(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	} else if destination, err := os.Readlink(name); err == nil && filepath.IsAbs(destination) {
		name = destination
	} else if err == nil {
		name = filepath.Join(filepath.Dir(name), destination)
	}
	if absolute, err := filepath.Abs(name); err == nil {
		return absolute
	}
	return name
}

func checksum(name, form string) (value.Value, error) {
	sum, known := hashes.New(form)
	if !known {
		return nil, function.Errorf(function.Invalid, "Invalid hash type: %s", form)
	}
	file, err := openRegular(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, err = io.Copy(sum, file)
	return value.Str(hex.EncodeToString(sum.Sum(nil))), err
}
