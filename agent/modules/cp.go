package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/agent/fileclient"
	"brine/agent/system/safefile"
	"brine/agent/system/textedit"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/lack"
	"brine/internal/platform"
	"brine/internal/sls"
	"brine/internal/value"
)

func cpFunction(name, doc string, run func(context.Context, *function.Call) (value.Value, error), params ...function.Param) function.Function {
	return function.Function{Name: "cp." + name, Doc: doc, Params: params, Run: run}
}

func (m *Modules) cpFunctions() []function.Function {
	source, dest, saltenv := arg.Text("path"), arg.Text("dest"), arg.MaybeText("saltenv")
	template, gzip := arg.MaybeText("template"), arg.Maybe("gzip")
	return slices.Concat(m.cpCacheFunctions(), cpReceiveFunctions(), []function.Function{
		cpFunction("get_file", "Copies a file from salt:// to the minion.", m.cpGetFile, source, dest, saltenv, arg.Off("makedirs"), template, gzip),
		cpFunction("get_dir", "Copies a folder from salt:// into a folder of the minion.", m.cpGetDir, source, dest, saltenv, template, gzip),
		cpFunction("get_url", "Copies any source to `dest`, or to the cache. With `dest=None` it returns the content.", m.cpGetURL,
			source, arg.TextOr("dest", ""), saltenv, arg.Off("makedirs"), arg.MaybeText("source_hash")),
		cpFunction("get_template", "Renders a source to `dest`. Other arguments become variables.", m.cpGetTemplate,
			source, dest, arg.TextOr("template", "jinja"), saltenv, arg.Off("makedirs"), function.Keywords("variables")),
		cpFunction("envs", "Lists the environments of salt://.", func(ctx context.Context, _ *function.Call) (value.Value, error) {
			names, err := m.files.Envs(ctx)
			return value.FromStrings(names), err
		}),
		cpFunction("list_master_dirs", "Lists the folders of salt://.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			names, err := m.files.ListDirs(ctx, m.cpSaltenv(c))
			return value.FromStrings(common.WithPrefix(names, c.Text("prefix"))), err
		}, saltenv, arg.TextOr("prefix", "")),
		cpFunction("list_master_symlinks", "Maps the links of salt:// to their targets.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			links, err := m.files.Symlinks(ctx, m.cpSaltenv(c))
			chosen := value.NewDict()
			for _, name := range common.WithPrefix(value.Strings(value.Tuple(links.Keys())), c.Text("prefix")) {
				chosen.Set(name, links.Get(name))
			}
			return chosen, err
		}, saltenv, arg.TextOr("prefix", "")),
		cpFunction("hash_file", "Returns the checksum of a file of salt:// or of the minion.", m.cpHashFile, source, saltenv),
		cpFunction("stat_file", "Returns the mode of a file of salt:// or of the minion.", m.cpStatFile, source, saltenv, arg.On("octal")),
	})
}

func (m *Modules) cpSaltenv(c *function.Call) string {
	return cmp.Or(c.Text("saltenv"), m.host.Opts().Str("saltenv"), "base")
}

// cpCache gives "" for a source that does not exist.
func (m *Modules) cpCache(ctx context.Context, source fileclient.Source, hash string) (cached string, err error) {
	if hash != "" {
		if source.Sum, err = m.files.SourceSum(ctx, fileclient.SumQuery{Hash: hash, Source: source.URL, Saltenv: source.Saltenv, Insecure: source.Insecure}); err != nil {
			return "", err
		}
	}
	if cached, err = m.files.Cache(ctx, source); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return cached, err
}

func (m *Modules) cpRender(ctx context.Context, c *function.Call, name string, source []byte, variables *value.Dict) (string, error) {
	if engine := c.Text("template"); engine != "jinja" {
		return "", lack.Errorf("brine lacks the template engine %s", engine)
	}
	saltenv, name, _ := fileclient.SplitURL(name, m.cpSaltenv(c))
	rendered, err := sls.New(sls.Options{
		Files: m.files, Functions: m.registry, Grains: m.host.Grains(), Pillar: m.host.Pillar(), Opts: m.host.Opts(), Cache: m.templates, Now: time.Now,
	}).RenderText(ctx, sls.File{Path: name, Saltenv: saltenv, Source: source, Context: variables})
	return platform.This.Lines(rendered), err
}

// cpNames returns path and dest, which are themselves templates if template is set.
func (m *Modules) cpNames(ctx context.Context, c *function.Call) (source, dest string, err error) {
	if !c.Bool("template") {
		return c.Text("path"), c.Text("dest"), nil
	}
	if source, err = m.cpRender(ctx, c, "<path>", []byte(c.Text("path")), nil); err == nil {
		dest, err = m.cpRender(ctx, c, "<dest>", []byte(c.Text("dest")), nil)
	}
	return source, dest, err
}

// cpPlace says where a file called name goes, or "" if the folder for it is missing.
func cpPlace(ctx context.Context, dest, name string, makedirs bool) (string, error) {
	if info, err := os.Stat(dest); err == nil && info.IsDir() || strings.HasSuffix(dest, "/") {
		name, _, _ = strings.Cut(name, "?")
		dest = filepath.Join(dest, path.Base("/"+name))
	}
	if _, err := os.Stat(filepath.Dir(dest)); err != nil && !makedirs {
		return "", nil //nolint:nilerr // Salt answers with nothing
	}
	return dest, safefile.MakeDirs(filepath.Dir(dest), safefile.Defaults(ctx))
}

func (m *Modules) cpCopy(ctx context.Context, source fileclient.Source, hash, dest string, makedirs bool) (string, error) {
	cached, err := m.cpCache(ctx, source, hash)
	if cached == "" || dest == "" || err != nil {
		return cached, err
	}
	if dest, err = cpPlace(ctx, dest, source.URL, makedirs); dest == "" || err != nil {
		return "", err
	}
	return dest, safefile.CopyFile(cached, dest, safefile.Defaults(ctx), true)
}

func (m *Modules) cpGetFile(ctx context.Context, c *function.Call) (value.Value, error) {
	url, dest, err := m.cpNames(ctx, c)
	if err != nil {
		return nil, err
	}
	placed, err := m.cpCopy(ctx, fileclient.Source{URL: url, Saltenv: m.cpSaltenv(c)}, "", dest, c.Bool("makedirs"))
	return value.Str(placed), err
}

func (m *Modules) cpGetURL(ctx context.Context, c *function.Call) (value.Value, error) {
	source := fileclient.Source{URL: c.Text("path"), Saltenv: m.cpSaltenv(c)}
	placed, err := m.cpCopy(ctx, source, c.Text("source_hash"), c.Text("dest"), c.Bool("makedirs"))
	if placed == "" || err != nil {
		return no, err
	}
	if c.Value("dest") != nil {
		return value.Str(placed), nil
	}
	content, err := safefile.Read(placed)
	return value.FromRaw(string(content)), err
}

// cpBelow lists the files of a folder of salt://, and its empty folders.
func (m *Modules) cpBelow(ctx context.Context, url, saltenv string) (env, dir string, files, empty []string, err error) {
	env, dir, inTree := fileclient.SplitURL(url, saltenv)
	if !inTree {
		return "", "", nil, nil, fmt.Errorf("Unsupported path: %s", url)
	}
	dir = strings.Trim(dir, "/")
	outside := func(name string) bool {
		return dir != "" && !strings.HasPrefix(name, dir+"/") || !filepath.IsLocal(name)
	}
	if files, err = m.files.ListFiles(ctx, env); err == nil {
		empty, err = m.files.ListEmptyDirs(ctx, env)
	}
	return env, dir, slices.DeleteFunc(files, outside), slices.DeleteFunc(empty, outside), err
}

func (m *Modules) cpGetDir(ctx context.Context, c *function.Call) (value.Value, error) {
	url, dest, err := m.cpNames(ctx, c)
	if err != nil {
		return nil, err
	}
	saltenv, dir, files, empty, err := m.cpBelow(ctx, url, m.cpSaltenv(c))
	above, _ := path.Split(dir)
	var placed []string
	for i, name := range slices.Concat(files, empty) {
		place := filepath.Join(dest, strings.TrimPrefix(name, above))
		if i < len(files) {
			_, err = m.cpCopy(ctx, fileclient.Source{URL: "salt://" + name, Saltenv: saltenv}, "", place, true)
		} else {
			err = safefile.MakeDirs(place, safefile.Defaults(ctx))
		}
		if placed = append(placed, place); err != nil {
			return nil, err
		}
	}
	slices.Sort(placed)
	return value.FromStrings(placed), err
}

func (m *Modules) cpGetTemplate(ctx context.Context, c *function.Call) (value.Value, error) {
	url, saltenv, dest := c.Text("path"), m.cpSaltenv(c), c.Text("dest")
	source, err := m.files.Read(ctx, fileclient.Source{URL: url, Saltenv: saltenv})
	if errors.Is(err, fs.ErrNotExist) {
		return value.Str(""), nil
	} else if err != nil {
		return nil, err
	}
	text, err := m.cpRender(ctx, c, url, source, c.Keywords.Copy().Update(c.Keywords.Dict("context")))
	if err != nil {
		return nil, err
	}
	if _, name, _ := fileclient.SplitURL(url, saltenv); dest == "" {
		dest = filepath.Join(m.files.CacheDir(), "extrn_files", path.Clean("/"+saltenv), path.Clean("/"+name))
		if err := os.MkdirAll(filepath.Dir(dest), 0o700); err != nil {
			return nil, err
		}
	}
	if dest, err = cpPlace(ctx, dest, url, c.Bool("makedirs")); dest == "" || err != nil {
		return value.Str(""), err
	}
	return value.Str(dest), safefile.Replace(dest, []byte(text), safefile.Perms{Mode: new(fs.FileMode(0o600))})
}

func (m *Modules) cpHashFile(ctx context.Context, c *function.Call) (_ value.Value, err error) {
	var info fileclient.Info
	var absent value.Value = value.Str("")
	if saltenv, name, inTree := fileclient.SplitURL(c.Text("path"), m.cpSaltenv(c)); inTree {
		info, err = m.files.Stat(ctx, saltenv, name)
	} else {
		absent = value.NewDict()
		info.Sum, err = fileclient.SumFile(name, cmp.Or(m.host.Opts().Str("hash_type"), "sha256"))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return absent, nil
	}
	return fileSumValue(info.Sum), err
}

func (m *Modules) cpStatFile(ctx context.Context, c *function.Call) (value.Value, error) {
	saltenv, name, inTree := fileclient.SplitURL(c.Text("path"), m.cpSaltenv(c))
	var mode int64
	if inTree {
		info, err := m.files.Stat(ctx, saltenv, name)
		if mode = int64(info.Mode); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	} else if stat, err := value.RequireDict(m.registry.Call(ctx, "file.lstat", []value.Value{value.Str(name)}, nil)); err == nil {
		mode = stat.Int("st_mode")
	}
	switch {
	case mode == 0:
		return nil, nil
	case c.Bool("octal"):
		return value.Str(fmt.Sprintf("%04o", mode&0o7777)), nil
	}
	return value.Int(mode), nil
}

func (m *Modules) cpCacheDir(ctx context.Context, url, saltenv string, filter textedit.Filter, withEmpty bool) (value.Value, error) {
	saltenv, _, files, empty, err := m.cpBelow(ctx, url, saltenv)
	cached := value.NewList()
	for _, name := range files {
		passes, err := filter.Passes(name)
		if passes {
			name, err = m.files.CacheFile(ctx, saltenv, name)
			cached.Append(value.Str(name))
		}
		if err != nil {
			return nil, err
		}
	}
	for _, name := range empty {
		if dir, _ := m.files.CachePath("salt://"+name, saltenv); withEmpty && os.MkdirAll(dir, 0o700) == nil {
			cached.Append(value.Str(dir))
		}
	}
	return cached, err
}
