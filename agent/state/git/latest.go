package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/internal/value"
)

// goal is what git.latest asks for, as the remote has it now.
type goal struct {
	*clone
	refs                *value.Dict
	rev, branch, remote string
	bare                bool
	// id is empty for a bare clone and an empty remote. It may be abbreviated.
	id string
	// upstream is set if rev is a branch.
	upstream string
	isTag    bool
	// label names the revision in comments.
	label string
}

func latest(ctx context.Context, c *clone) (step.Result, error) {
	g := &goal{clone: c, rev: c.Text("rev"), branch: c.Text("branch"), remote: c.Text("remote"), bare: c.Bool("bare") || c.Bool("mirror")}
	if !slices.Contains([]string{"True", "False", "1", "0", "remote-changes"}, value.Text(c.Value("force_reset"))) {
		return step.Result{}, errors.New("'force_reset' must be one of True, False, or 'remote-changes'")
	}
	if g.bare && g.rev != "HEAD" {
		return step.Result{}, errors.New("'rev' is not compatible with the 'mirror' and 'bare' arguments")
	}
	if err := g.resolve(ctx); err != nil {
		return step.Result{}, err
	}
	if g.bare && g.repo.Holds("refs") || !g.bare && g.repo.Holds(".git") {
		return (&update{goal: g}).apply(ctx)
	}
	return g.create(ctx)
}

func (g *goal) resolve(ctx context.Context) (err error) {
	if g.refs, err = g.repo.RemoteRefs(ctx, g.Name()); err != nil {
		return fmt.Errorf("Failed to check remote refs: %w", err)
	}
	switch tag := "refs/tags/" + g.rev; {
	case g.bare:
	case g.rev == "HEAD":
		g.id = g.refs.Str("HEAD")
		g.label = "remote HEAD (" + short(g.id) + ")"
	case g.refs.Has("refs/heads/" + g.rev):
		g.id, g.upstream = g.refs.Str("refs/heads/"+g.rev), g.remote+"/"+g.rev
		g.label = g.upstream + " (" + short(g.id) + ")"
	case g.refs.Has(tag):
		g.id, g.isTag = cmp.Or(g.refs.Str(tag+"^{}"), g.refs.Str(tag)), true
		g.label = g.rev + " (" + short(g.id) + ")"
	case isID(g.rev):
		g.rev = strings.ToLower(g.rev)
		g.id, g.label = g.rev, short(g.rev)
	}
	if g.Value("depth") != nil && g.upstream == "" && !g.isTag {
		return errors.New("When 'depth' is used, 'rev' must be set to the name of a branch or tag on the remote repository")
	}
	if g.id == "" && g.rev != "HEAD" {
		return fmt.Errorf("No revision matching '%s' exists in the remote repository", g.rev)
	}
	return nil
}

func (g *goal) is(commit string) bool {
	return (commit == "") == (g.id == "") && strings.HasPrefix(commit, g.id)
}

// start is where a new branch begins.
func (g *goal) start() string { return cmp.Or(g.upstream, g.id) }

// tracking says what must become of a branch's upstream: "", "unset", "set to X" or "updated to X".
func (g *goal) tracking(current string) string {
	switch {
	case current == g.upstream || g.rev == "HEAD":
		return ""
	case g.upstream == "":
		return "unset"
	case current == "":
		return "set to " + g.upstream
	}
	return "updated to " + g.upstream
}

// track brings the upstream of the branch that is checked out into line.
func (g *goal) track(ctx context.Context) error {
	change, option := g.tracking(g.repo.ShortName(ctx, "@{upstream}")), "--set-upstream-to="+g.upstream
	switch change {
	case "":
		return nil
	case "unset":
		option = "--unset-upstream"
	}
	return g.do(ctx, "Tracking branch was "+change, "branch", option)
}

func (g *goal) create(ctx context.Context) (step.Result, error) {
	var options []string
	var kind string
	if g.Bool("mirror") {
		options, kind = []string{"--mirror"}, " as mirror"
	} else if g.bare {
		options, kind = []string{"--bare"}, " as bare repository"
	}
	if g.Value("depth") != nil {
		options = append(options, fmt.Sprint("--depth=", g.Int("depth")), "--branch="+g.rev)
	}
	plan, err := g.makeClone(ctx, options...)
	if err != nil {
		return step.Result{}, err
	}
	if g.markNew(g.repo.Dir); g.Test {
		return planned("%s", plan)
	}
	g.note("%s cloned to %s%s", g.Name(), g.repo.Dir, kind)
	if g.id != "" {
		if err := g.position(ctx); err != nil {
			return step.Result{}, err
		}
	}
	if head := g.repo.Commit(ctx, "HEAD"); head != "" {
		g.changes.Set("revision", oldAndNew("", head))
	}
	return step.Changed(sentences(g.done), nil), nil
}

// position moves a new clone to the goal.
func (g *goal) position(ctx context.Context) error {
	if g.branch != "" && g.repo.Commit(ctx, "refs/heads/"+g.branch) == "" {
		note := fmt.Sprintf("Branch '%s' checked out, with %s as a starting point", g.branch, g.label)
		if err := g.do(ctx, note, "checkout", "-b", g.branch, g.start(), "--"); err != nil {
			return err
		}
	}
	head := g.repo.Commit(ctx, "HEAD")
	if head == "" && !g.refs.Has("HEAD") {
		return errors.New("Remote HEAD refers to a ref that does not exist. Set the 'branch' argument to have a branch made.")
	}
	if !g.is(head) {
		if err := g.do(ctx, "Repository was reset to "+g.label, "reset", "--hard", g.id, "--"); err != nil {
			return err
		}
	}
	if err := g.track(ctx); err != nil {
		return err
	}
	return g.updateSubmodules(ctx)
}
