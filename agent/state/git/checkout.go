package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/gitcli"
	"brine/internal/value"
)

func cloned(ctx context.Context, c *clone) (step.Result, error) {
	target, branch := c.repo.Dir, c.Text("branch")
	if entries, _ := os.ReadDir(target); len(entries) == 0 {
		var options []string
		destination := target
		if branch != "" {
			options, destination = []string{"--branch=" + branch}, target+" with branch '"+branch+"'"
		}
		if c.Test {
			c.markNew(target)
			return planned("%s would be cloned to %s", c.Name(), destination)
		}
		if err := c.repo.Clone(ctx, c.Name(), options...); err != nil {
			return step.Result{}, fmt.Errorf("Clone failed: %w", err)
		}
		c.markNew(target)
		return step.Changed(c.Name()+" cloned to "+destination, nil), nil
	}
	if _, err := c.repo.Git(ctx, "rev-parse", "--git-dir"); err != nil || branch == "" {
		return step.Unchanged("Repository already exists at " + target), err
	}
	current := c.repo.ShortName(ctx, "HEAD")
	if current == branch {
		return step.Unchanged("Repository already exists at " + target + " and is checked out to branch '" + branch + "'"), nil
	}
	result := step.Planned("Branch would be changed to '"+branch+"'", nil)
	if !c.Test {
		rev, options := branch, []string(nil)
		if c.repo.Commit(ctx, branch) == "" {
			rev, options = "origin/"+branch, []string{"-b", branch}
		} else if current == "HEAD" && c.repo.Commit(ctx, "refs/tags/"+branch) == c.repo.Commit(ctx, "HEAD") {
			return step.Unchanged("Repository already exists at " + target), nil
		}
		if err := c.repo.Checkout(ctx, rev, false, options...); err != nil {
			return step.Result{}, fmt.Errorf("Failed to change branch to '%s': %w", branch, err)
		}
		result = step.Changed("Branch changed to '"+branch+"'", nil)
	}
	c.changes.Set("branch", oldAndNew(current, branch))
	return result, nil
}

func detached(ctx context.Context, c *clone) (step.Result, error) {
	rev, head := c.Text("rev"), ""
	if c.repo.Holds(".git") {
		head = c.repo.Commit(ctx, "HEAD")
	} else if plan, err := c.makeClone(ctx, "--no-checkout"); err != nil || c.Test {
		return step.Planned(plan, nil), err
	} else {
		c.note("%s cloned to %s", c.Name(), c.repo.Dir)
	}
	if !isID(rev) || c.repo.Commit(ctx, rev) == "" {
		if plan, err := c.refresh(ctx); err != nil || plan != "" {
			return step.Planned(plan, nil), err
		}
	}
	id := c.detachedGoal(ctx)
	if id == "" {
		return step.Result{}, fmt.Errorf("Revision '%s' does not exist", rev)
	}
	if c.Bool("hard_reset") && head != "" {
		if modified, _ := c.repo.Git(ctx, "status", "--porcelain", "--untracked-files=no"); modified != "" && c.Test {
			return planned("Hard reset to HEAD would be performed on %s", c.repo.Dir)
		} else if modified != "" {
			if err := c.do(ctx, "Repository was reset to HEAD before checking out revision", "reset", "--hard", "HEAD", "--"); err != nil {
				return step.Result{}, err
			}
		}
	}
	return c.detach(ctx, head, id)
}

func (c *clone) detachedGoal(ctx context.Context) string {
	rev := c.Text("rev")
	if isID(rev) {
		if id := c.repo.Commit(ctx, strings.ToLower(rev)); id != "" {
			return id
		}
	}
	return cmp.Or(c.repo.Commit(ctx, "refs/remotes/"+c.Text("remote")+"/"+rev), c.repo.Commit(ctx, "refs/tags/"+rev))
}

// refresh fetches from the remote. A dry run gets the plan instead, if the revision is not as the remote has it.
func (c *clone) refresh(ctx context.Context) (plan string, err error) {
	remote, rev := c.Text("remote"), c.Text("rev")
	if address := c.repo.RemoteURL(ctx, remote); !c.isRemote(address) {
		if c.Test {
			return "Remote " + remote + " would be set to " + c.Name(), nil
		}
		if err := c.repo.SetRemote(ctx, remote, c.Name()); err != nil {
			return "", err
		}
		c.note("Remote %s updated from '%s' to '%s'", remote, cmp.Or(address, "None"), c.Name())
	}
	if !c.Bool("fetch_remote") {
		return "", nil
	}
	if c.Test {
		refs, err := c.repo.RemoteRefs(ctx, c.Name())
		if id := cmp.Or(refs.Str("refs/heads/"+rev), refs.Str("refs/tags/"+rev+"^{}"), refs.Str("refs/tags/"+rev), refs.Str(rev)); id == "" || id != c.detachedGoal(ctx) {
			plan = "Repository remote " + remote + " would be fetched"
		}
		return plan, err
	}
	moved, err := c.repo.Fetch(ctx, remote, true, "refs/heads/*:refs/remotes/"+remote+"/*", "+refs/tags/*:refs/tags/*")
	if err != nil {
		return "", fmt.Errorf("Fetch failed:\n\n%w", err)
	} else if moved {
		c.note("Remote %s was fetched, resulting in updated refs", remote)
	}
	return "", nil
}

func (c *clone) detach(ctx context.Context, head, id string) (step.Result, error) {
	if id != head {
		if c.Test {
			c.changes.Set("HEAD", oldAndNew(head, id))
			return planned("Commit ID %s would be checked out at %s", id, c.repo.Dir)
		}
		if err := c.repo.Checkout(ctx, id, c.Bool("force_checkout")); err != nil {
			return step.Result{}, err
		}
		c.changes.Set("HEAD", oldAndNew(head, id))
		c.note("Commit ID %s was checked out at %s", id, c.repo.Dir)
	}
	if c.Bool("submodules") && !c.Test {
		if err := c.updateSubmodules(ctx); err != nil {
			return step.Result{}, err
		}
		c.note("Submodules were updated")
	}
	if id == head {
		c.note("Already checked out at correct revision")
	}
	return step.Changed(sentences(c.done), nil), nil
}

func present(ctx context.Context, s *step.Step) (step.Result, error) {
	name, kind, sign := s.Name(), "repository", ".git"
	if s.Bool("bare") {
		kind, sign = "bare repository", "HEAD"
	}
	repo, err := gitcli.Open(ctx, name, s.Text("user"))
	if err != nil || repo.Holds(sign) {
		return step.Unchanged(""), err
	}
	changes, plan := value.NewDict().SetStr("new", name), "New "+kind+" would be created"
	entries, err := os.ReadDir(name)
	if err == nil && s.Bool("force") {
		changes.Set("forced init", value.Bool(true))
		plan = fmt.Sprintf("Target directory %[1]s exists. Since force=True, the contents of %[1]s would be deleted, and a %s would be initialized in its place.", name, kind)
	} else if len(entries) > 0 {
		return step.Result{}, fmt.Errorf("Target '%s' exists, is non-empty, and is not a git repository. "+
			"Set the 'force' option to True to remove this directory's contents and proceed with initializing a repository", name)
	}
	if s.Test {
		return step.Planned(plan, changes), nil
	}
	if len(entries) > 0 {
		if err := repo.Empty(); err != nil {
			return step.Result{}, fmt.Errorf("Unable to remove %s: %w", name, err)
		}
	}
	done := []string{"Initialized " + kind + " in " + name}
	if s.Bool("template") {
		done = append(done, "Template directory set to "+s.Text("template"))
	}
	if s.Bool("separate_git_dir") {
		done = append(done, "Gitdir set to "+s.Text("separate_git_dir"))
	}
	_, err = repo.Init(ctx, gitcli.InitOptions(s.Call)...)
	return step.Changed(sentences(done), changes).Unless(err)
}
