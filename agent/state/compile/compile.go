// Package compile turns a tree of SLS files into an ordered plan, by Salt's steps: the top file
// gives SLS names, those render to high data, and that flattens to the low state.
//
// High data and the low state stay maps, since users read and write both.
package compile

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"brine/internal/sls"
	"brine/internal/target"
	"brine/internal/value"
)

// Tree is the files behind salt://.
type Tree interface {
	sls.Files
	ListFiles(ctx context.Context, saltenv string) ([]string, error)
	Envs(ctx context.Context) ([]string, error)
}

// Options are what one compile works from.
type Options struct {
	Tree   Tree
	Render func(ctx context.Context, file sls.File) (value.Value, error)
	// Opts is the minion's configuration, with the master's settings for states laid over it.
	Opts   *value.Dict
	Minion target.Minion
}

// Compiler makes one compile. It is not safe for concurrent use.
type Compiler struct {
	Options
	// Oddities are mistakes that Salt passes over, and so stop nothing.
	Oddities Problems

	envs      []string
	available map[string][]string
	rendered  map[slsKey]sls.File
	nextOrder int64
}

type slsKey struct{ env, name string }

const (
	baseEnv        = "base"
	anyEnv         = "__env__"
	firstAutoOrder = 10000
)

// New returns a Compiler.
func New(options Options) *Compiler {
	return &Compiler{Options: options, available: map[string][]string{}, rendered: map[slsKey]sls.File{}, nextOrder: firstAutoOrder}
}

// Envs lists the environments in the order in which their top files are read.
func (c *Compiler) Envs(ctx context.Context) ([]string, error) {
	if c.envs != nil {
		return c.envs, nil
	}
	served, err := c.Tree.Envs(ctx)
	if err != nil {
		return nil, err
	}
	order := value.Strings(c.Opts.Get("env_order"))
	envs := slices.Concat([]string{baseEnv}, value.Strings(value.Tuple(c.Opts.Dict("file_roots").Keys())), served)
	if len(order) > 0 {
		envs = slices.DeleteFunc(order, func(env string) bool { return len(served) > 0 && !slices.Contains(served, env) })
	}
	c.envs = appendNew([]string{}, envs...)
	return c.envs, nil
}

func (c *Compiler) hasEnv(ctx context.Context, env string) (bool, error) {
	if env == baseEnv {
		return true, nil
	}
	envs, err := c.Envs(ctx)
	return slices.Contains(envs, env) || slices.Contains(envs, anyEnv), err
}

// Rendered names each SLS that has been read, as "env:name".
func (c *Compiler) Rendered() (names []string) {
	for key := range c.rendered {
		names = append(names, key.env+":"+key.name)
	}
	return names
}

// Available lists the SLS names of an environment, sorted.
func (c *Compiler) Available(ctx context.Context, env string) ([]string, error) {
	if names, listed := c.available[env]; listed {
		return names, nil
	}
	paths, err := c.Tree.ListFiles(ctx, env)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, path := range paths {
		if stem, ok := strings.CutSuffix(path, ".sls"); ok {
			names = append(names, strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."))
		}
	}
	slices.Sort(names)
	c.available[env] = slices.Compact(names)
	return c.available[env], nil
}

func (c *Compiler) matching(ctx context.Context, env, pattern string) ([]string, error) {
	names, err := c.Available(ctx, env)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !target.Glob(pattern, name) }), err
}

// expand returns the names that a glob stands for, or else the glob, to be reported as missing.
func (c *Compiler) expand(ctx context.Context, env, pattern string) ([]string, error) {
	if target.HasWildcard(pattern) {
		if names, err := c.matching(ctx, env, pattern); err != nil || len(names) > 0 {
			return names, err
		}
	}
	return []string{pattern}, nil
}

// find reads the file that an SLS name stands for.
func (c *Compiler) find(ctx context.Context, env, name string) (file sls.File, err error) {
	stem := strings.ReplaceAll(name, ".", "/")
	file = sls.File{Saltenv: env, SLS: name}
	for _, file.Path = range []string{stem + ".sls", stem + "/init.sls"} {
		if !fs.ValidPath(file.Path) {
			return file, fs.ErrNotExist
		}
		if file.Source, err = c.Tree.ReadFile(ctx, env, file.Path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return file, err
}

func appendNew(list []string, more ...string) []string {
	seen := make(map[string]bool, len(list)+len(more))
	for _, item := range list {
		seen[item] = true
	}
	for _, item := range more {
		if !seen[item] {
			list, seen[item] = append(list, item), true
		}
	}
	return list
}

// isInternal picks keys such as __sls__.
func isInternal(key value.Value) bool {
	text, _ := key.(value.Str)
	return strings.HasPrefix(string(text), "__")
}

// firstEntry returns the first key of a map as text, and its value.
func firstEntry(v value.Value) (key string, held value.Value, ok bool) {
	d, _ := v.(*value.Dict)
	if d.Len() == 0 {
		return "", nil, false
	}
	first, held := d.At(0)
	return value.Text(first), held, true
}

func pair(key string, v value.Value) *value.Dict { return value.NewDict().Set(key, v) }

func items(v value.Value) []value.Value {
	list, _ := value.AsItems(v)
	return list
}

// extendList replaces the list under key with a longer one. The old may be shared, by a YAML anchor or by names.
func extendList(d *value.Dict, key string, more ...value.Value) {
	d.Set(key, value.NewList(slices.Concat(d.Items(key), more)...))
}
