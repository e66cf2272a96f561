package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"brine/internal/config"
	"brine/internal/gitrepo"
	"brine/internal/value"
)

const shortHash = 12

// remote is one entry of the git ext_pillar.
type remote struct {
	config.GitRemote
	repo *gitrepo.Repo
}

// id is how Salt's runner names the entry.
func (r remote) id() string { return r.Branch + " " + r.repo.URL() }

// choose returns the branch or tag to read for a job, and the environment that it provides.
func (r remote) choose(j *job) (ref, env string) {
	ref, wanted := r.Branch, j.wantedEnv("base")
	switch {
	case ref == config.AnyEnv && r.AllSaltenvs != "":
		return r.AllSaltenvs, wanted
	case ref == config.AnyEnv && wanted == "base":
		ref = r.Base
	case ref == config.AnyEnv:
		ref = wanted
	}
	switch {
	case r.Env == config.AnyEnv:
		return ref, j.wantedEnv(j.sources.Opts.Str("git_pillar_base"))
	case r.Env == "" && ref == r.Base:
		return ref, "base"
	}
	return ref, cmp.Or(r.Env, ref)
}

// refKinds keeps a minion from naming a past commit, which may hold what has since been taken from it.
func (r remote) refKinds() []string {
	if r.Branch != config.AnyEnv || r.AllSaltenvs != "" {
		return r.RefTypes
	}
	return slices.DeleteFunc(slices.Clone(r.RefTypes), func(kind string) bool { return kind == "sha" })
}

// checkout is one remote's files for a job.
type checkout struct {
	commit
	env string
}

// gitPillar compiles each remote as a tree of its own. Remotes of one environment can include each other's files.
func (j *job) gitPillar(ctx context.Context, remotes []remote) (*value.Dict, error) {
	checkouts, err := j.checkOut(ctx, remotes)
	merged := value.NewDict()
	for i, own := range checkouts {
		if own.Mountpoint != "" { // such a remote only lends files to the others
			continue
		}
		sources := []source{own.commit}
		for k, other := range checkouts {
			if k != i && other.env == own.env && j.sources.GitPillarIncludes {
				sources = append(sources, other.commit)
			}
		}
		t := j.newTree(own.env)
		t.addEnv(own.env, sources)
		top, topErrors := t.top(ctx)
		data, errs := t.compile(ctx, top, value.NewDict())
		j.attachErrors(data, append(errs, topErrors...))
		j.merge(merged, data)
	}
	return merged, err
}

func (j *job) checkOut(ctx context.Context, remotes []remote) (checkouts []checkout, err error) {
	for _, r := range remotes {
		ref, env := r.choose(j)
		if j.Pillarenv != "" && env != j.Pillarenv {
			continue
		}
		state := j.stateOf(ctx, r.repo)
		if state.Snapshot == nil {
			err = errors.Join(err, state.Err)
			continue
		}
		files, treeErr := state.Snapshot.Tree(r.refKinds(), ref, r.Fallback)
		view := gitrepo.View{Tree: files, Root: r.Root, Mountpoint: r.Mountpoint}
		switch {
		case treeErr != nil && !errors.Is(treeErr, fs.ErrNotExist):
			err = errors.Join(err, treeErr)
		case treeErr != nil || !view.Exists():
			j.options.Log.Warn("a git pillar remote lacks the branch, tag or root that was asked for",
				"minion", j.ID, "remote", r.repo.URL(), "ref", ref, "root", r.Root)
		default:
			checkouts = append(checkouts, checkout{commit{view, r.repo.URL()}, env})
			j.commits = distinct(append(j.commits, describeCommit(ref, files.Commit, state)))
		}
	}
	return checkouts, err
}

// stateOf gives the same answer for the whole job. A remote that has never answered is tried again.
func (j *job) stateOf(ctx context.Context, repo *gitrepo.Repo) gitrepo.State {
	state, known := j.states[repo]
	if known {
		return state
	}
	if state = repo.State(); state.Snapshot == nil {
		state = repo.Retry(ctx)
	} else {
		state = repo.Current(ctx)
	}
	j.states[repo] = state
	return state
}

func describeCommit(ref, hash string, state gitrepo.State) string {
	text := ref + "@" + hash[:shortHash]
	if state.Err != nil {
		text += fmt.Sprintf(" (remote down; last fetched %s)", state.Fetched.UTC().Format(time.RFC3339))
	}
	return text
}

// Fetch is the outcome of updating one entry of the git ext_pillar.
type Fetch struct {
	Remote string // "BRANCH URL", without credentials
	gitrepo.Outcome
}

// Update fetches every git remote. Once it returns, no compile gives data of an earlier commit.
func (c *Compiler) Update(ctx context.Context) []Fetch { return c.UpdateOnly(ctx, "", "") }

// UpdateOnly is Update for the entries with this branch, and this URL or name. Either may be empty for all.
func (c *Compiler) UpdateOnly(ctx context.Context, branch, repo string) []Fetch {
	chosen := slices.DeleteFunc(slices.Concat(c.remotes...), func(r remote) bool {
		return branch != "" && branch != r.Branch || repo != "" && repo != r.URL && repo != r.repo.URL() && repo != r.Name
	})
	var repos []*gitrepo.Repo
	for _, r := range chosen {
		repos = append(repos, r.repo)
	}
	outcomes := gitrepo.FetchAll(ctx, repos)
	var fetches []Fetch
	for _, r := range chosen {
		fetches = append(fetches, Fetch{r.id(), *outcomes[r.repo]})
	}
	return fetches
}
