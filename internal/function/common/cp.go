package common

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/lack"
	"brine/internal/value"
	"brine/internal/web"
)

func (e *Env) cpFunctions() []function.Function {
	saltenv := arg.MaybeText("saltenv")
	return []function.Function{{
		Name: "cp.get_file_str", Doc: "Returns the content of a source, or False if there is none.", Params: function.Params(arg.Text("path"), saltenv),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			content, err := e.readSource(ctx, c.Text("path"), e.saltenvOf(c))
			if errors.Is(err, fs.ErrNotExist) {
				return no, nil
			}
			return value.FromRaw(string(content)), err
		},
	}, {
		Name: "cp.list_master", Doc: "Lists the files of salt://.", Params: function.Params(saltenv, arg.TextOr("prefix", "")),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			names, err := e.treeFiles(ctx, c)
			return value.FromStrings(WithPrefix(names, c.Text("prefix"))), err
		},
	}, {
		Name: "cp.list_states", Doc: "Lists the SLS files of salt://, by their dotted names.", Params: function.Params(saltenv),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			names, err := e.treeFiles(ctx, c)
			var states []string
			for _, name := range names {
				if name, isSLS := strings.CutSuffix(name, ".sls"); isSLS {
					states = append(states, strings.ReplaceAll(strings.TrimSuffix(name, "/init"), "/", "."))
				}
			}
			slices.Sort(states)
			return value.FromStrings(slices.Compact(states)), err
		},
	}}
}

// WithPrefix returns the paths that a master lists for a prefix.
func WithPrefix(paths []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !strings.HasPrefix(path, strings.Trim(prefix, "/")) })
}

func (e *Env) saltenvOf(c *function.Call) string {
	return cmp.Or(c.Text("saltenv"), e.Opts().Str("saltenv"), "base")
}

func (e *Env) treeFiles(ctx context.Context, c *function.Call) ([]string, error) {
	if e.ListFiles == nil {
		return nil, errNoTree
	}
	return e.ListFiles(ctx, e.saltenvOf(c))
}

func (e *Env) readSource(ctx context.Context, address, saltenv string) ([]byte, error) {
	switch kind, rest, _ := strings.Cut(address, "://"); {
	case kind == "salt" && e.ReadFile == nil:
		return nil, errNoTree
	case kind == "salt":
		path, named, _ := strings.Cut(rest, "?saltenv=")
		return e.ReadFile(ctx, cmp.Or(named, saltenv), path)
	case kind == "http" || kind == "https":
		response, err := web.Do(ctx, e.Opts(), web.Request{URL: address})
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if reason := web.Failure(response); reason != "" {
			return nil, fmt.Errorf("Error: %s reading %s", reason, response.Request.URL.Path)
		}
		return readAnswer(response.Body)
	case kind == "file" || filepath.IsAbs(address):
		return readBounded(strings.TrimPrefix(address, "file://"))
	case rest != "":
		return nil, lack.Errorf("brine does not support %s:// sources", kind)
	}
	return nil, fmt.Errorf("Path '%s' is not absolute", address)
}
