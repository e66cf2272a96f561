package pillar

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brine/internal/config"
	"brine/internal/descriptors"
	"brine/internal/gitrepo"
	"brine/internal/lack"
	"brine/internal/value"
	"brine/internal/version"
)

const errorsKey = "_errors"

// job is one compile.
type job struct {
	*Compiler
	Request
	sources  *config.Sources                 // as they were when it began
	files    map[string]fileContent          // what was read from disk, so that a file reads the same throughout
	states   map[*gitrepo.Repo]gitrepo.State // the one revision of each remote
	commits  []string
	lacks    []error
	shortage error
}

func (j *job) noteShortage(err error) {
	if descriptors.Exhausted(err) {
		j.shortage = err
	}
}

// noteLack returns err, and keeps it for Result.Lacks if it belongs there.
func (j *job) noteLack(err error) error {
	if lack.Is(err) {
		j.lacks = append(j.lacks, err)
	}
	return err
}

func (j *job) logError(message string, args ...any) {
	j.options.Log.Error(message, append([]any{"minion", j.ID}, args...)...)
}

// merge lays data over dest, which it changes. data is left alone, since it may be merged again.
func (j *job) merge(dest, data *value.Dict) *value.Dict {
	value.MergeOwned(dest, data.Clone(), j.sources.MergeStrategy, j.sources.MergeLists)
	return dest
}

func (j *job) compile(ctx context.Context) *value.Dict {
	ctx, release := j.gate.heavy.Watch(ctx)
	defer release()
	t := j.localTree()
	top, topErrors := t.top(ctx)
	var data *value.Dict
	var errs, more []string
	if j.sources.ExtPillarFirst {
		data, errs = j.external(ctx, j.Override.Clone())
		t.see(j.Held.Copy().Update(data.Clone()))
		var local *value.Dict
		local, more = t.compile(ctx, top, j.Override.Clone())
		data = j.merge(data, local)
	} else {
		data, errs = t.compile(ctx, top, j.Override.Clone())
		data, more = j.external(ctx, data)
	}
	if err := ctx.Err(); err != nil {
		more = append(more, fmt.Sprintf("The pillar was not compiled to the end: %v", context.Cause(ctx)))
	}
	if j.sources.PillarOpts {
		data.Set("master", t.opts().Clone().SetStr("saltversion", version.Salt))
	}
	if j.Held.Len() > 0 {
		data = j.merge(j.Held.Clone(), j.Held.Copy().Update(data))
	}
	j.attachErrors(data, slices.Concat(errs, more, topErrors))
	if j.Override.Len() > 0 {
		j.merge(data, j.Override)
	}
	if errs := t.decrypt(ctx, data); len(errs) > 0 {
		j.attachErrors(data, append(value.Strings(data.Get(errorsKey)), errs...))
	}
	return data
}

func (j *job) attachErrors(data *value.Dict, errs []string) {
	if len(errs) > 0 {
		j.logError("pillar error", "error", strings.Join(slices.Compact(slices.Clone(errs)), "; "))
		data.Set(errorsKey, value.FromStrings(errs))
	}
}

// localTree is pillar_roots, where __env__ stands only for the environment that was asked for.
func (j *job) localTree() *tree {
	t := j.newTree(j.Saltenv)
	t.isRoots = true
	add := func(env string) {
		dirs, found := j.sources.PillarRoots.Dirs(env)
		if _, have := t.roots[env]; have || !found {
			return
		}
		sources := make([]source, len(dirs))
		for i, dir := range dirs {
			sources[i] = folder{j, dir}
		}
		t.addEnv(env, sources)
	}
	for _, root := range j.sources.PillarRoots {
		if root.Env != config.AnyEnv {
			add(root.Env)
		}
	}
	add(j.wantedEnv("base"))
	return t
}

func (j *job) wantedEnv(fallback string) string { return cmp.Or(j.Pillarenv, j.Saltenv, fallback) }

// overtaken reports whether a remote moved on while the job ran.
func (j *job) overtaken() bool {
	for repo, state := range j.states {
		if repo.State().Snapshot != state.Snapshot {
			return true
		}
	}
	return false
}

func (j *job) revision() string {
	hash, read := sha256.New(), false
	for _, path := range slices.Sorted(maps.Keys(j.files)) {
		if file := j.files[path]; file.err == nil {
			read = true
			_, _ = fmt.Fprintf(hash, "%d:", len(file.data))
			hash.Write(file.data)
		}
	}
	if !read {
		return strings.Join(j.commits, " ")
	}
	return strings.Join(append([]string{"files@" + hex.EncodeToString(hash.Sum(nil)[:4])}, j.commits...), " ")
}
