// Package preview compiles pillar as a master has it and as a change would have it.
package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/files"
	"brine/internal/pillar"
	"brine/internal/value"
)

// Options say what to compare a master's pillar with.
type Options struct {
	Against   string // a folder, or else a git ref
	Pillarenv string
	Reveal    bool // render errors may quote the files
	Now       func() time.Time
}

// Preview holds the two compilers. It fetches into a folder of its own, and changes nothing of the master's.
type Preview struct {
	Replaces string // what the change stands in for

	before, after *pillar.Compiler
	pillarenv     string
	scratch       string
}

// New prepares a preview, which must be closed.
func New(ctx context.Context, master *config.Master, options Options) (*Preview, error) {
	scratch, err := os.MkdirTemp("", "brine-preview")
	if err != nil {
		return nil, err
	}
	p := &Preview{pillarenv: options.Pillarenv, scratch: scratch}
	if err := p.prepare(ctx, master.Sources, options); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close removes what was fetched.
func (p *Preview) Close() error { return os.RemoveAll(p.scratch) }

// Compile gives a minion's pillar without the change and with it. Errors are under _errors.
func (p *Preview) Compile(ctx context.Context, id string, grains *value.Dict) (before, after pillar.Result) {
	request := pillar.Request{ID: id, Grains: grains, Pillarenv: p.pillarenv}
	return p.before.Compile(ctx, request), p.after.Compile(ctx, request)
}

func (p *Preview) prepare(ctx context.Context, sources config.Sources, options Options) (err error) {
	sources.CacheDir, sources.SafeRenderError = filepath.Join(p.scratch, "cache"), !options.Reveal
	surroundings := pillar.Options{Files: files.New(sources, slog.New(slog.DiscardHandler), options.Now), Now: options.Now}
	p.before = pillar.New(sources, surroundings)
	for _, fetch := range p.before.Update(ctx) {
		if fetch.Err != nil {
			return fmt.Errorf("cannot fetch %s: %w", fetch.Remote, fetch.Err)
		}
	}
	c := newChange(sources, cmp.Or(options.Pillarenv, sources.Pillarenv, "base"))
	if info, statErr := os.Stat(options.Against); statErr == nil && info.IsDir() {
		p.Replaces, err = c.useFolder(options.Against)
	} else {
		p.Replaces, err = c.useRef(ctx, options, p.scratch)
	}
	p.after = pillar.New(c.Sources, surroundings)
	return err
}

// change is a copy of a master's sources, being edited for one environment.
type change struct {
	config.Sources
	env     string
	dirs    []string
	remotes []*config.GitRemote // those that provide env
}

func newChange(sources config.Sources, env string) *change {
	c := &change{Sources: sources, env: env}
	c.dirs, _ = sources.PillarRoots.Dirs(env)
	c.ExtPillar = slices.Clone(sources.ExtPillar)
	for i := range c.ExtPillar {
		git := slices.Clone(c.ExtPillar[i].Git)
		for k := range git {
			if _, provides := branchFor(git[k], env); provides {
				c.remotes = append(c.remotes, &git[k])
			}
		}
		c.ExtPillar[i].Git = git
	}
	return c
}

func branchFor(remote config.GitRemote, env string) (branch string, provides bool) {
	switch {
	case remote.Branch == config.AnyEnv && env == "base":
		return cmp.Or(remote.AllSaltenvs, remote.Base), true
	case remote.Branch == config.AnyEnv:
		return cmp.Or(remote.AllSaltenvs, env), true
	case remote.Env == "" && remote.Branch == remote.Base:
		return remote.Branch, env == "base"
	}
	return remote.Branch, remote.Env == config.AnyEnv || cmp.Or(remote.Env, remote.Branch) == env
}

func holdsFiles(dir string) bool {
	entries, _ := os.ReadDir(dir) // one that cannot be read holds nothing for the master either
	return len(entries) > 0
}

func (c *change) setDirs(dirs []string) {
	roots := slices.Clone(c.PillarRoots)
	if i := slices.IndexFunc(roots, func(root config.Root) bool { return root.Env == c.env }); i >= 0 {
		roots[i].Dirs = dirs
	} else {
		roots = append(roots, config.Root{Env: c.env, Dirs: dirs})
	}
	c.PillarRoots = roots
}

// useFolder replaces the environment's first folder that is in use or, without one, its only git remote.
func (c *change) useFolder(folder string) (replaces string, _ error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(c.dirs, holdsFiles); i >= 0 || len(c.remotes) == 0 {
		dirs := slices.Clone(c.dirs)
		if i < 0 {
			c.setDirs([]string{folder})
			return "pillar_roots:" + c.env, nil
		}
		dirs[i] = folder
		c.setDirs(dirs)
		return c.dirs[i], nil
	}
	if len(c.remotes) > 1 {
		return "", fmt.Errorf("%d git remotes provide %s, and a folder cannot stand in for all; give a git ref", len(c.remotes), c.env)
	}
	remote := *c.remotes[0]
	c.remotes[0].URL = ""
	for i := range c.ExtPillar {
		c.ExtPillar[i].Git = slices.DeleteFunc(c.ExtPillar[i].Git, func(r config.GitRemote) bool { return r.URL == "" })
	}
	if inside := filepath.Join(folder, remote.Root); holdsFiles(inside) {
		folder = inside // it is a whole checkout
	}
	c.setDirs([]string{folder})
	return describe(remote, c.env), nil
}

// useRef takes the ref in each git remote that has it, and in each folder whose own repository has it.
func (c *change) useRef(ctx context.Context, options Options, scratch string) (replaces string, _ error) {
	ref := options.Against
	var replaced []string
	for _, remote := range c.remotes {
		if hasRef(ctx, *remote, ref, c.CacheDir, options.Now) {
			replaced = append(replaced, describe(*remote, c.env))
			remote.Branch, remote.Env, remote.Fallback, remote.RefTypes = ref, c.env, "", refKinds()
		}
	}
	dirs := slices.Clone(c.dirs)
	for i, dir := range c.dirs {
		into := filepath.Join(scratch, fmt.Sprint("tree", i))
		if exported, found, err := export(dir, ref, into); err != nil {
			return "", fmt.Errorf("%s at %s: %w", dir, ref, err)
		} else if found {
			dirs[i], replaced = exported, append(replaced, dir)
			c.setDirs(dirs)
		}
	}
	if len(replaced) == 0 {
		return "", fmt.Errorf("%s is no folder, and no branch, tag or commit of a git repository that holds the pillar of %s", ref, c.env)
	}
	return strings.Join(replaced, ", "), nil
}
