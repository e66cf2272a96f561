package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/target"
	"brine/internal/value"
)

const pushPiece = 256 << 10

func (m *Modules) pushFunctions() []function.Function {
	path, uploadPath := function.Required("path", function.Text), function.Optional("upload_path", function.Text, nil)
	answering := func(push func(context.Context, *function.Call, string) error) func(context.Context, *function.Call) (value.Value, error) {
		return func(ctx context.Context, c *function.Call) (value.Value, error) {
			resolved, err := safefile.RealPath(c.Text("path"))
			if !filepath.IsAbs(c.Text("path")) || strings.Contains(c.Text("path")+"\x00"+c.Text("upload_path"), "../") {
				err = errors.New("the path must be absolute, and neither it nor upload_path may hold ../")
			}
			if err == nil {
				err = push(ctx, c, resolved)
			}
			if err != nil {
				m.host.Log().Error("the upload failed", "path", c.Text("path"), "error", err)
			}
			return value.Bool(err == nil), context.Cause(ctx)
		}
	}
	return []function.Function{{
		Name: "cp.push", Doc: "Uploads a file to the master, if its `file_recv` is on.",
		Params: function.Params(path, function.Optional("keep_symlinks", function.Bool, no), uploadPath, function.Optional("remove_source", function.Bool, no)),
		Run: answering(func(ctx context.Context, c *function.Call, source string) error {
			if c.Bool("keep_symlinks") {
				source = c.Text("path")
			}
			if err := m.pushFile(ctx, source, cmp.Or(c.Text("upload_path"), source)); err != nil || !c.Bool("remove_source") {
				return err
			}
			return safefile.Remove(source)
		}),
	}, {
		Name: "cp.push_dir", Doc: "Uploads the files below a folder, or those of them whose names match `glob`.", Run: answering(m.pushFolder),
		Params: function.Params(path, function.Optional("glob", function.Text, nil), uploadPath),
	}}
}

func (m *Modules) pushFolder(ctx context.Context, c *function.Call, folder string) error {
	none := errors.New("it holds no such file")
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || path != folder && !target.Glob(cmp.Or(c.Text("glob"), "*"), entry.Name()) {
			return nil //nolint:nilerr // a dangling link is no file
		}
		none = nil
		return m.pushFile(ctx, path, filepath.Join(cmp.Or(c.Text("upload_path"), folder), strings.TrimPrefix(path, folder)))
	})
	return cmp.Or(err, none)
}

func (m *Modules) pushFile(ctx context.Context, source, destination string) error {
	info, err := os.Stat(source)
	if err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, fmt.Errorf("%s is not a regular file", source))
	}
	file, err := safefile.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	parts := strings.FieldsFunc(filepath.ToSlash(filepath.Clean(destination)), func(c rune) bool { return c == '/' })
	piece := make([]byte, pushPiece)
	for offset := 0; ; offset += pushPiece {
		size, err := io.ReadFull(file, piece)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		taken, err := m.host.AskMaster(ctx, value.NewDict().SetStr("cmd", "_file_recv").Set("path", value.FromStrings(parts)).
			Set("size", value.Int(info.Size())).Set("loc", value.Int(offset)).Set("data", value.Bytes(piece[:size])))
		if err == nil && !value.Truthy(taken) {
			err = fmt.Errorf("the master refused %s; see its file_recv and file_recv_max_size", source)
		}
		if err != nil || size < pushPiece {
			return err
		}
	}
}
