// Package fileclient fetches the files that states and functions name: salt:// from a master or
// from local roots, http:// and https://, and local paths. Its cache has Salt's layout.
//
// The error for a file that is not there matches fs.ErrNotExist; a master that cannot be asked never does.
package fileclient

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"brine/internal/files"
	"brine/internal/value"
)

// Ask sends a request to a master.
type Ask func(ctx context.Context, load *value.Dict) (value.Value, error)

// Client is safe for concurrent use. Under a context from Remembering it asks for each thing once.
type Client struct {
	ask   Ask
	local *files.Server
	opts  *value.Dict
}

// Remote returns a client of a master. opts is the minion's configuration.
func Remote(ask Ask, opts *value.Dict) *Client { return &Client{ask: ask, opts: opts} }

// Local returns a client of this machine's own roots.
func Local(server *files.Server, opts *value.Dict) *Client {
	return &Client{local: server, opts: opts, ask: func(_ context.Context, load *value.Dict) (value.Value, error) {
		return server.Handle(load.Str("cmd"), load)
	}}
}

func request(cmd, saltenv string) *value.Dict {
	return value.NewDict().SetStr("cmd", cmd).SetStr("saltenv", cmp.Or(saltenv, "base"))
}

func badReply(cmd string, reply value.Value) error {
	return fmt.Errorf("the master answered %s with %.80s; see its log", cmd, value.Repr(reply))
}

func (c *Client) list(ctx context.Context, cmd, saltenv string) ([]string, error) {
	return remember(ctx, question{cmd, saltenv, ""}, func() ([]string, error) {
		reply, err := c.ask(ctx, request(cmd, saltenv))
		if err != nil {
			return nil, err
		}
		if _, ok := value.AsItems(reply); !ok {
			return nil, badReply(cmd, reply)
		}
		return value.Strings(reply), nil
	})
}

func own(names []string, err error) ([]string, error) { return slices.Clone(names), err }

// Envs lists the environments.
func (c *Client) Envs(ctx context.Context) ([]string, error) {
	return own(c.list(ctx, "_file_envs", ""))
}

// ListFiles returns the paths of an environment's files, sorted.
func (c *Client) ListFiles(ctx context.Context, saltenv string) ([]string, error) {
	return own(c.fileList(ctx, saltenv))
}

func (c *Client) fileList(ctx context.Context, saltenv string) ([]string, error) {
	if c.local == nil {
		return c.list(ctx, "_file_list", saltenv)
	}
	return remember(ctx, question{"_file_list", saltenv, ""}, func() ([]string, error) {
		return c.local.ListFiles(ctx, cmp.Or(saltenv, "base"))
	})
}

// ListDirs returns the paths of an environment's folders, sorted.
func (c *Client) ListDirs(ctx context.Context, saltenv string) ([]string, error) {
	return own(c.list(ctx, "_dir_list", saltenv))
}

// ListEmptyDirs returns the paths of the folders that hold nothing.
func (c *Client) ListEmptyDirs(ctx context.Context, saltenv string) ([]string, error) {
	return own(c.list(ctx, "_file_list_emptydirs", saltenv))
}

// Symlinks maps each link of an environment to its target. The map is only read.
func (c *Client) Symlinks(ctx context.Context, saltenv string) (*value.Dict, error) {
	const cmd = "_symlink_list"
	return remember(ctx, question{cmd, saltenv, ""}, func() (*value.Dict, error) {
		reply, err := c.ask(ctx, request(cmd, saltenv))
		links, ok := reply.(*value.Dict)
		if err == nil && !ok {
			err = badReply(cmd, reply)
		}
		return links, err
	})
}

// Info describes a file of the tree.
type Info struct {
	Sum Sum
	// Mode is st_mode, or 0 if the master does not say.
	Mode uint32
}

// Stat describes the file at a path of the tree.
func (c *Client) Stat(ctx context.Context, saltenv, path string) (Info, error) {
	return remember(ctx, question{"stat", saltenv, path}, func() (Info, error) { return c.stat(ctx, saltenv, path) })
}

func (c *Client) stat(ctx context.Context, saltenv, path string) (Info, error) {
	const cmd = "_file_hash_and_stat"
	reply, err := c.ask(ctx, request(cmd, saltenv).SetStr("path", literal(path)))
	if err != nil {
		return Info{}, fmt.Errorf("salt://%s: %w", path, err)
	}
	pair, _ := value.AsItems(reply)
	if len(pair) != 2 {
		return Info{}, badReply(cmd, reply)
	}
	hash, _ := pair[0].(*value.Dict)
	if hash.Str("hsum") == "" {
		return Info{}, absent(path)
	}
	info := Info{Sum: Sum{Type: hash.Str("hash_type"), Hex: hash.Str("hsum")}}
	if stat, _ := value.AsItems(pair[1]); len(stat) > 0 {
		mode, _ := stat[0].(value.Int)
		info.Mode = uint32(mode)
	}
	return info, nil
}

func absent(path string) error {
	return &fs.PathError{Op: "find", Path: "salt://" + path, Err: fs.ErrNotExist}
}

// literal keeps a master from reading a question mark as the start of a query.
func literal(path string) string {
	if strings.Contains(path, "?") {
		return "|" + path
	}
	return path
}

// SplitURL parts salt://path?saltenv=name, and reports false for any other kind of address.
// The environment is saltenv unless the address names one.
func SplitURL(url, saltenv string) (env, path string, ok bool) {
	if path, ok = strings.CutPrefix(url, "salt://"); !ok {
		return saltenv, url, false
	}
	if before, _, found := strings.Cut(path, "?env="); found {
		path = before
	} else if before, named, found := strings.Cut(path, "?saltenv="); found {
		path, saltenv = before, cmp.Or(named, saltenv)
	}
	// salt://{{ slspath }}/file has a third slash in an SLS at the top of the tree.
	return cmp.Or(saltenv, "base"), strings.TrimLeft(strings.TrimPrefix(path, "|"), "/"), true
}
