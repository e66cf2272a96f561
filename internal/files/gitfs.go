package files

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"brine/internal/config"
	"brine/internal/gitrepo"
	"brine/internal/target"
)

// gitfs serves gitfs_remotes; the first to have a file wins.
type gitfs []remote

type remote struct {
	config.GitRemote
	repo            *gitrepo.Repo
	allowed, denied func(env string) bool
}

func newRemote(settings config.GitRemote, repo *gitrepo.Repo) remote {
	return remote{settings, repo, anyPattern(settings.Whitelist), anyPattern(settings.Blacklist)}
}

func anyPattern(patterns []string) func(string) bool {
	var tests []func(string) bool
	for _, pattern := range patterns {
		tests = append(tests, target.GlobOrRegexp(pattern))
	}
	return func(name string) bool {
		return slices.ContainsFunc(tests, func(test func(string) bool) bool { return test(name) })
	}
}

func (r remote) exposes(env string) bool {
	return !r.denied(env) && (len(r.Whitelist) == 0 || r.allowed(env))
}

func (r remote) envs(ctx context.Context) []string {
	var envs, mapped []string
	for env, settings := range r.Saltenvs {
		if settings.Ref != nil {
			envs, mapped = append(envs, env), append(mapped, *settings.Ref)
		}
	}
	if gitrepo.IsHash(r.Base) {
		envs = append(envs, "base")
	}
	if snapshot := r.repo.Current(ctx).Snapshot; snapshot != nil {
		for _, name := range snapshot.Names(r.RefTypes) {
			if name == r.Base {
				envs = append(envs, "base")
			} else if !r.DisableSaltenvMapping && !slices.Contains(mapped, name) {
				envs = append(envs, name)
			}
		}
	}
	return slices.DeleteFunc(envs, func(env string) bool { return !r.exposes(env) })
}

// ref is the branch, tag or commit behind env, or "".
func (r remote) ref(env string) string {
	switch mapped := r.Saltenvs[env].Ref; {
	case !r.exposes(env):
		return ""
	case r.AllSaltenvs != "":
		return r.AllSaltenvs
	case env == "base":
		return r.Base
	case mapped != nil:
		return *mapped
	case r.DisableSaltenvMapping:
		return ""
	}
	return env
}

func (r remote) view(ctx context.Context, env string) (gitrepo.View, error) {
	snapshot, ref := r.repo.Current(ctx).Snapshot, r.ref(env)
	if snapshot == nil || ref == "" {
		return gitrepo.View{}, fs.ErrNotExist
	}
	tree, err := snapshot.Tree(r.RefTypes, ref, r.Fallback)
	view := gitrepo.View{Tree: tree, Root: r.Root, Mountpoint: r.Mountpoint}
	if root := r.Saltenvs[env].Root; root != nil {
		view.Root = *root
	}
	if mountpoint := r.Saltenvs[env].Mountpoint; mountpoint != nil {
		view.Mountpoint = *mountpoint
	}
	return view, err
}

func (gitfs) name() string { return "gitfs" }

func (g gitfs) envs(ctx context.Context) []string {
	var envs []string
	for _, r := range g {
		envs = append(envs, r.envs(ctx)...)
	}
	return envs
}

// each calls visit with what each remote has for env, until it returns false.
func (g gitfs) each(ctx context.Context, env string, visit func(remote, gitrepo.View) bool) error {
	known := gitrepo.IsHash(env) || slices.ContainsFunc(g, func(r remote) bool { return slices.Contains(r.envs(ctx), env) })
	for _, r := range g {
		if !known && r.Fallback == "" {
			continue
		}
		switch view, err := r.view(ctx, env); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !visit(r, view):
			return nil
		}
	}
	return nil
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

func (g gitfs) find(ctx context.Context, env, name string) (file *File, err error) {
	err = g.each(ctx, env, func(r remote, view gitrepo.View) bool {
		found, ok := view.Find(name)
		if !ok || found.OutsideRoot {
			return true
		}
		file = &File{
			Location: r.repo.URL() + "@" + view.Commit + ":" + name,
			Stat:     []int64{int64(found.Mode)},
			version:  found.ID,
			open: func() (content, error) {
				data, err := found.Read()
				return inMemory{bytes.NewReader(data)}, err
			},
		}
		return false
	})
	return file, err
}

func (g gitfs) list(ctx context.Context, env string, into *Listing) error {
	return g.each(ctx, env, func(_ remote, view gitrepo.View) bool {
		for item := range view.Items() {
			if item.IsDir {
				into.Dirs = append(into.Dirs, item.Path)
				continue
			}
			into.Files = append(into.Files, item.Path)
			if item.Link != "" {
				into.addLink(item.Path, item.Link)
			}
		}
		return true
	})
}
