package modules

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"brine/agent/fileclient"
	"brine/agent/system/safefile"
	"brine/agent/system/textedit"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/value"
)

func (m *Modules) cpCacheFunctions() []function.Function {
	source, saltenv := arg.Text("path"), arg.MaybeText("saltenv")
	return []function.Function{
		cpFunction("cache_file", "Fetches a source into the cache, and returns its path there, or False.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			cached, err := m.cpCache(ctx, fileclient.Source{URL: c.Text("path"), Saltenv: m.cpSaltenv(c), Insecure: !c.Bool("verify_ssl"), UseETag: c.Bool("use_etag")}, c.Text("source_hash"))
			return cmp.Or[value.Value](arg.TextOrNone(cached), no), err
		}, source, saltenv, arg.MaybeText("source_hash"), arg.On("verify_ssl"), arg.Off("use_etag")),
		cpFunction("cache_files", "As cp.cache_file, for several sources.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			all := value.NewList()
			for _, url := range arg.Commas(c.Value("paths")) {
				cached, err := m.cpCache(ctx, fileclient.Source{URL: url, Saltenv: m.cpSaltenv(c)}, "")
				if all.Append(cmp.Or[value.Value](arg.TextOrNone(cached), no)); err != nil {
					return nil, err
				}
			}
			return all, nil
		}, arg.Any("paths"), saltenv),
		cpFunction("cache_dir", "Fetches a folder of salt:// into the cache.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			filter, err := textedit.NewFilter(c.Value("include_pat"), c.Value("exclude_pat"))
			if err != nil {
				return nil, err
			}
			return m.cpCacheDir(ctx, c.Text("path"), m.cpSaltenv(c), filter, c.Bool("include_empty"))
		}, source, saltenv, arg.Off("include_empty"), arg.Maybe("include_pat"), arg.Maybe("exclude_pat")),
		cpFunction("cache_master", "Fetches all of salt:// into the cache.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			return m.cpCacheDir(ctx, "salt://", m.cpSaltenv(c), textedit.Filter{}, false)
		}, saltenv),
		cpFunction("cache_local_file", "Copies a file of the minion into the cache.", m.cpCacheLocal, source),
		cpFunction("cache_dest", "Returns where the cache would keep a source.", func(_ context.Context, c *function.Call) (value.Value, error) {
			path, err := m.files.CachePath(c.Text("url"), m.cpSaltenv(c))
			return value.Str(path), err
		}, arg.Text("url"), saltenv),
		cpFunction("is_cached", "Returns the cache's copy of a source, or empty text.", func(_ context.Context, c *function.Call) (value.Value, error) {
			if _, err := os.Stat(m.cpLocalCopy(c)); err == nil {
				return value.Str(m.cpLocalCopy(c)), nil
			}
			return value.Str(m.files.Cached(c.Text("path"), m.cpSaltenv(c))), nil
		}, source, saltenv),
		cpFunction("list_minion", "Lists the files in the cache.", m.cpListCache, saltenv),
	}
}

func (m *Modules) cpLocalCopy(c *function.Call) string {
	return filepath.Join(m.files.CacheDir(), "localfiles", filepath.Clean("/"+c.Text("path")))
}

func (m *Modules) cpCacheLocal(_ context.Context, c *function.Call) (value.Value, error) {
	if _, err := os.Stat(c.Text("path")); errors.Is(err, fs.ErrNotExist) {
		return value.Str(""), nil
	}
	cached := m.cpLocalCopy(c)
	if err := os.MkdirAll(filepath.Dir(cached), 0o700); err != nil {
		return nil, err
	}
	return value.Str(cached), safefile.CopyFile(c.Text("path"), cached, safefile.Perms{Mode: new(fs.FileMode(0o600))}, false)
}

func (m *Modules) cpListCache(ctx context.Context, c *function.Call) (value.Value, error) {
	all := value.NewList()
	for _, section := range []string{filepath.Join("files", m.cpSaltenv(c)), "localfiles"} {
		err := safefile.Walk(ctx, filepath.Join(m.files.CacheDir(), section), func(entry safefile.Entry) error {
			if !entry.Info.IsDir() {
				all.Append(value.Str(entry.Path))
			}
			return nil
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return all, nil
}

// cpReceiveFunctions are what salt-cp calls.
func cpReceiveFunctions() []function.Function {
	return []function.Function{
		cpFunction("recv", "Writes the files that salt-cp sends.", cpReceive, function.Required("files", function.Dict), arg.Text("dest")),
		cpFunction("recv_chunked", "Writes a piece of a file that `salt-cp --chunked` sends.", cpReceiveChunk,
			arg.Text("dest"), arg.Any("chunk"), arg.Off("append"), arg.On("compressed"), arg.MaybeInt("mode")),
	}
}

func cpReceive(ctx context.Context, c *function.Call) (value.Value, error) {
	written := value.NewDict()
	for name, content := range c.Dict("files").All() {
		path, err := cpPlace(ctx, c.Text("dest"), value.Text(name), false)
		if path == "" || err != nil {
			return value.Str("Destination unavailable"), err
		}
		text, isText := value.AsString(content)
		written.Set(path, value.Bool(isText && safefile.Replace(path, []byte(text), safefile.Defaults(ctx)) == nil))
	}
	return written, nil
}

func cpReceiveChunk(ctx context.Context, c *function.Call) (value.Value, error) {
	path, perms := c.Text("dest"), safefile.Defaults(ctx)
	if c.Value("chunk") == nil {
		return yes, safefile.MakeDirs(path, perms)
	}
	raw, err := common.DecodeBase64(c.Text("chunk"))
	var content io.Reader = bytes.NewReader(raw)
	if err == nil && c.Bool("compressed") {
		content, err = gzip.NewReader(content)
	}
	if err != nil {
		return nil, err
	}
	if c.Bool("append") {
		return yes, safefile.Append(path, content)
	}
	if err := safefile.MakeDirs(filepath.Dir(path), perms); err != nil {
		return nil, err
	}
	if c.Value("mode") != nil {
		perms.Mode = new(safefile.ModeOf(uint32(c.Int("mode"))))
	}
	return yes, safefile.Write(path, content, perms, true)
}
