package file

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/platform"
	"brine/internal/value"
)

func recurseState() step.Function {
	state := onPath("recurse", "Copies a folder of salt:// to the minion. Other arguments go to each file's file.managed.", recurse,
		arg.Any("source"), arg.On("keep_source"), arg.Off("clean"), arg.Maybe("user"), arg.Maybe("group"),
		arg.Maybe("dir_mode"), arg.Maybe("file_mode"), arg.Maybe("sym_mode"), arg.Maybe("template"), arg.Maybe("context"), arg.On("replace"), arg.Maybe("defaults"),
		arg.Off("include_empty"), arg.Maybe("backup"), arg.Maybe("include_pat"), arg.Maybe("exclude_pat"), arg.MaybeInt("maxdepth"),
		arg.Off("keep_symlinks"), arg.Off("force_symlinks"), arg.Off("merge"), arg.Maybe("check_cmd"),
		function.Lacking("selinux", nil), others())
	state.Lacks = lacksForSources
	return state
}

// treeRun gathers the results of the states that make up a file.recurse.
type treeRun struct {
	step     *step.Step
	owner    access
	outcome  step.Outcome
	changes  *value.Dict
	comments []string
}

func recurse(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	if s.Keywords.Has("mode") {
		return failed("'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.")
	}
	if platform.IsWindows && firstSet(s, "dir_mode", "file_mode", "sym_mode") != nil {
		return failed("mode management is not supported on Windows")
	}
	owner, err := askedAccess(ctx, s, s.Value("dir_mode"))
	if err != nil {
		return step.Result{}, err
	}
	top := filepath.Clean(path)
	plan, err := planTree(ctx, s.Files, s.Low.Copy().Set("maxdepth", s.Value("maxdepth")), top)
	switch {
	case err != nil:
		return failed("Recurse failed: %w", err)
	case exists(top) && !isDir(top):
		return failed("The path %s exists and is not a directory", path)
	case !s.Test:
		if err := safefile.MakeDirs(top, owner.Perms); err != nil {
			return step.Result{}, err
		}
	}
	r := &treeRun{step: s, owner: owner, outcome: step.Succeeded, changes: value.NewDict()}
	if err := r.place(ctx, plan); err != nil {
		r.merge(top, step.Result{Comment: err.Error()})
	} else if s.Bool("clean") && isDir(top) {
		r.clean(ctx, plan)
	}
	comment := strings.TrimSpace(strings.Join(r.comments, "\n"))
	if r.changes.Len() == 0 && r.outcome == step.Succeeded {
		comment = "The directory " + path + " is in the correct state"
	} else if comment == "" {
		comment = "Recursively updated " + path
	}
	return step.Result{Outcome: r.outcome, Comment: comment, Changes: r.changes}, nil
}

func (r *treeRun) merge(path string, part step.Result) {
	if part.Outcome == step.Failed || r.outcome == step.Succeeded {
		r.outcome = part.Outcome
	}
	if part.Outcome != step.Succeeded && part.Comment != "" {
		r.comments = append(r.comments, "\n#### "+path+" ####\n"+part.Comment)
	}
	if part.Changes.Len() > 0 {
		r.changes.Set(path, part.Changes)
	}
}

func (r *treeRun) arguments(path string, passed ...string) *value.Dict {
	arguments := one("name", path).Set("user", r.owner.user).Set("group", r.owner.group).Set("makedirs", value.Bool(true))
	for _, name := range passed {
		arguments.Set(name, r.step.Value(name))
	}
	return arguments
}

func (r *treeRun) place(ctx context.Context, plan *treePlan) error {
	s, folderState, fileState, linkState := r.step, directoryState(), managedState(), symlinkState()
	for _, path := range slices.Sorted(maps.Keys(plan.dirs)) {
		if s.Bool("clean") && exists(path) && !isDir(path) && !r.evict(path, "Replacing "+path+" with a directory", "Replaced file with a directory") {
			continue
		}
		r.merge(path, delegate(ctx, s, folderState, r.arguments(path, "dir_mode")))
	}
	for _, path := range slices.Sorted(maps.Keys(plan.files)) {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if s.Bool("clean") && s.Bool("replace") && isDir(path) && !r.evict(path, "Replacing directory "+path+" with a file", "Replaced directory with a new file") {
			continue
		}
		arguments := r.arguments(path, "keep_source", "template", "context", "replace", "defaults", "backup", "check_cmd")
		r.merge(path, delegate(ctx, s, fileState, s.Keywords.Copy().Update(arguments).SetStr("source", plan.files[path]).Set("mode", s.Value("file_mode"))))
	}
	for _, path := range slices.Sorted(maps.Keys(plan.links)) {
		r.merge(path, delegate(ctx, s, linkState, r.arguments(path).SetStr("target", plan.links[path]).Set("force", s.Value("force_symlinks")).Set("mode", s.Value("sym_mode"))))
	}
	return nil
}

// evict removes something of the wrong kind, and reports whether it is gone.
func (r *treeRun) evict(path, plan, done string) bool {
	if r.step.Test {
		r.merge(path, step.Planned(plan, nil))
		return false
	}
	if err := safefile.Remove(path); err != nil {
		r.merge(path, step.Result{Comment: err.Error()})
		return false
	}
	r.merge(path, step.Changed("", one("diff", done)))
	return true
}

func (r *treeRun) clean(ctx context.Context, plan *treePlan) {
	keep := requiredPaths(ctx, r.step, plan.top)
	keep.addPlan(plan)
	stale, err := findLitter(ctx, plan.top, keep, r.step.Value("exclude_pat"))
	if err == nil && !r.step.Test {
		err = stale.remove()
	}
	switch {
	case err != nil:
		r.merge("removed", step.Result{Comment: err.Error()})
	case len(stale.all) == 0:
	case r.step.Test:
		r.merge("removed", step.Planned(strings.Join(stale.all, "\n"), nil))
	default:
		r.changes.Set("removed", value.FromStrings(stale.topmost))
	}
}
