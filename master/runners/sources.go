package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brine/internal/files"
	"brine/internal/function"
	"brine/internal/pillar"
	"brine/internal/value"
)

func (r *Runners) sources() []function.Function {
	saltenv, backend := function.Optional("saltenv", function.Text, value.Str("base")), function.Optional("backend", function.Any, nil)
	listing := func(name, doc string, part func(files.Listing) []string) function.Function {
		return function.Function{
			Name: name, Doc: doc, Params: function.Params(saltenv, backend),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				names, err := backends(c)
				if err != nil {
					return nil, err
				}
				found, err := r.Sources.Files.List(ctx, c.Text("saltenv"), "", names...)
				return value.FromStrings(part(found)), err
			},
		}
	}
	return []function.Function{
		listing("fileserver.file_list", "Lists an environment's files.", func(l files.Listing) []string { return l.Files }),
		listing("fileserver.dir_list", "Lists an environment's folders.", func(l files.Listing) []string { return l.Dirs }),
		listing("fileserver.empty_dir_list", "Lists an environment's empty folders.", func(l files.Listing) []string { return l.EmptyDirs }),
		{
			Name: "fileserver.symlink_list", Doc: "Gives an environment's symbolic links, with where each leads.", Params: function.Params(saltenv, backend), Run: r.listSymlinks,
		}, {
			Name: "fileserver.envs", Doc: "Lists the file server's environments.", Params: function.Params(backend, function.Lacking("sources", value.Bool(false))),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				names, err := backends(c)
				return value.FromStrings(r.Sources.Files.Envs(ctx, names...)), err
			},
		}, {
			Name: "fileserver.update", Doc: "Fetches every gitfs remote now. Folders need no update.", Params: function.Params(backend, function.Lacking("remotes", nil)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				names, err := backends(c)
				if err != nil {
					return nil, err
				}
				return value.Bool(true), r.Sources.Files.Update(ctx, names...)
			},
		}, {
			Name: "git_pillar.update", Doc: "Fetches the git pillar remotes now. Once it returns, no compile sees an earlier commit.", Run: r.updateGitPillar,
			Params: function.Params(function.Optional("branch", function.Text, nil), function.Optional("repo", function.Text, nil)),
		}, {
			Name: "pillar.show_pillar", Doc: "Compiles a minion's pillar from its last grains. Other keywords are taken as grains.", Run: r.showPillar,
			Params: function.Params(function.Optional("minion", function.Text, value.Str("*")), function.Keywords("kwargs")),
		}, {
			Name: "pillar.show_top", Doc: "Gives the pillar top file as it renders for a minion.", Run: r.showTop,
			Params: function.Params(function.Optional("minion", function.Text, nil), saltenv),
		},
	}
}

func (r *Runners) listSymlinks(ctx context.Context, c *function.Call) (value.Value, error) {
	names, err := backends(c)
	if err != nil {
		return nil, err
	}
	found, err := r.Sources.Files.List(ctx, c.Text("saltenv"), "", names...)
	links := value.NewDict()
	for _, path := range slices.Sorted(maps.Keys(found.Symlinks)) {
		links.SetStr(path, found.Symlinks[path])
	}
	return links, err
}

func backends(c *function.Call) ([]string, error) {
	if !c.Bool("backend") {
		return nil, nil
	}
	names := words(c.Value("backend"))
	for _, name := range names {
		if !slices.Contains([]string{"roots", "git", "gitfs"}, strings.TrimPrefix(name, "-")) {
			return nil, fmt.Errorf("brine has the backends roots and gitfs, but not '%s'", name)
		}
	}
	return names, nil
}

// updateGitPillar gives, as Salt does, True for a remote that changed and None for one that did not.
func (r *Runners) updateGitPillar(ctx context.Context, c *function.Call) (value.Value, error) {
	fetches := r.Sources.Pillar.UpdateOnly(ctx, c.Text("branch"), c.Text("repo"))
	if len(fetches) == 0 {
		return nil, errors.New("ext_pillar has no such git remote")
	}
	outcomes := value.NewDict()
	var failures []error
	for _, fetch := range fetches {
		var outcome value.Value
		if fetch.Err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", fetch.Remote, fetch.Err))
		} else if fetch.Changed {
			outcome = value.Bool(true)
		}
		outcomes.Set(fetch.Remote, outcome)
	}
	return outcomes, errors.Join(failures...)
}

// pillarRequest asks as a minion last did. With no id it takes the grains of any minion.
func (r *Runners) pillarRequest(ctx context.Context, id string) (pillar.Request, error) {
	request := pillar.Request{ID: id, Grains: value.NewDict().SetStr("fqdn", id)}
	if r.History == nil {
		return request, nil
	}
	for minion, err := range r.History.Minions(ctx, id, false) {
		request.Grains = minion.Grains
		return request, err
	}
	return request, nil
}

func (r *Runners) showPillar(ctx context.Context, c *function.Call) (value.Value, error) {
	request, err := r.pillarRequest(ctx, c.Text("minion"))
	if err != nil {
		return nil, err
	}
	grains := c.Keywords.Copy()
	request.Saltenv, request.Pillarenv = cmp.Or(grains.Str("saltenv"), "base"), grains.Str("pillarenv")
	grains.Delete("saltenv")
	grains.Delete("pillarenv")
	request.Grains.Update(grains)
	return r.Sources.Pillar.Compile(ctx, request).Data, nil
}

func (r *Runners) showTop(ctx context.Context, c *function.Call) (value.Value, error) {
	request, err := r.pillarRequest(ctx, c.Text("minion"))
	if err != nil {
		return nil, err
	}
	request.Saltenv = c.Text("saltenv")
	top, problems := r.Sources.Pillar.Top(ctx, request)
	if len(problems) > 0 {
		return value.FromStrings(problems), nil
	}
	return top, nil
}
