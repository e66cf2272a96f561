// Package git holds the git states.
package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/gitcli"
	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// Functions returns the git states.
func Functions() []step.Function {
	params := func(own ...function.Param) []function.Param {
		return slices.Concat(function.Params(arg.Text("name")), own, gitcli.UserParams())
	}
	cloning := func(own ...function.Param) []function.Param {
		return params(slices.Concat(function.Params(arg.Text("target")), own, gitcli.AccessParams())...)
	}
	remote, submodules, forceClone, forceCheckout := arg.TextOr("remote", "origin"), arg.Off("submodules"), arg.Off("force_clone"), arg.Off("force_checkout")
	branch, repo, global := arg.MaybeText("branch"), arg.MaybeText("repo"), arg.Off("global")
	return []step.Function{{
		Name: "git.latest", Doc: "Ensures that a clone is at a remote's branch, tag or commit.", Apply: onClone(latest),
		Params: cloning(arg.TextOr("rev", "HEAD"), branch, arg.On("update_head"), forceCheckout, forceClone, arg.Off("force_fetch"),
			function.Optional("force_reset", function.Any, value.Bool(false)), submodules, arg.Off("bare"), arg.Off("mirror"), remote, arg.On("fetch_tags"),
			arg.On("sync_tags"), arg.MaybeInt("depth"), arg.TextOr("refspec_branch", "*"), arg.TextOr("refspec_tag", "*")),
	}, {
		Name: "git.detached", Doc: "Ensures that a clone has a revision checked out, on no branch.", Apply: onClone(detached),
		Params: cloning(arg.Text("rev"), remote, forceClone, forceCheckout, arg.On("fetch_remote"), arg.Off("hard_reset"), submodules),
	}, {
		Name: "git.cloned", Doc: "Ensures that a clone exists, and is on a branch. It is never updated.", Apply: onClone(cloned), Params: cloning(branch),
	}, {
		Name: "git.present", Doc: "Ensures that a folder is a repository.", Apply: present,
		Params: params(arg.Off("force"), arg.On("bare"), arg.MaybeText("template"), arg.MaybeText("separate_git_dir"), arg.Maybe("shared")),
	}, {
		Name: "git.config_set", Doc: "Ensures that a key of git's configuration has these values.", Apply: configSet,
		Params: params(arg.MaybeText("value"), arg.Maybe("multivar"), repo, global),
	}, {
		Name: "git.config_unset", Doc: "Ensures that the keys that match a pattern are not set.", Apply: configUnset,
		Params: params(arg.MaybeText("value_regex"), repo, global, arg.Off("all")),
	}}
}

// clone is a state's work on a repository that has a remote. It gathers what was done.
type clone struct {
	*step.Step
	repo    *gitcli.Repo
	done    []string
	changes *value.Dict
}

func onClone(apply func(context.Context, *clone) (step.Result, error)) func(context.Context, *step.Step) (step.Result, error) {
	return func(ctx context.Context, s *step.Step) (step.Result, error) {
		if err := checkClone(s); err != nil {
			return step.Result{}, err
		}
		repo, err := gitcli.Open(ctx, s.Text("target"), s.Text("user"))
		if err != nil {
			return step.Result{}, err
		}
		defer repo.Close()
		if err := repo.Authorize(ctx, s.Call, s.Name(), s.Files, s.Saltenv()); err != nil {
			return step.Result{}, err
		}
		c := &clone{Step: s, repo: repo, changes: value.NewDict()}
		result, err := apply(ctx, c)
		if err != nil {
			if result = (step.Result{Comment: err.Error()}); len(c.done) > 0 {
				result.Comment += "\n\nChanges already made: " + sentences(c.done)
			}
		}
		result.Comment, result.Changes = gitcli.Redact(result.Comment), c.changes
		return result, nil
	}
}

func checkClone(s *step.Step) error {
	target := s.Text("target")
	if !filepath.IsAbs(target) {
		return fmt.Errorf("target '%s' is not an absolute path", target)
	}
	if info, err := os.Stat(target); err == nil && !info.IsDir() {
		return fmt.Errorf("Target '%s' exists and is a regular file, cannot proceed", target)
	}
	for _, param := range []string{"rev", "remote", "branch"} {
		if !s.Declares(param) {
			continue
		}
		if param != "branch" && s.Text(param) == "" {
			return fmt.Errorf("'%s' is not a valid value for the '%s' argument", value.Text(s.Value(param)), param)
		}
		if err := program.Operands(param, s.Text(param)); err != nil && s.Text(param) != "" {
			return err
		}
	}
	return nil
}

func sentences(all []string) string {
	if len(all) > 1 {
		return strings.Join(all, ". ") + "."
	}
	return strings.Join(all, "")
}

func short(id string) string { return id[:min(len(id), 7)] }

func isID(rev string) bool {
	return len(rev) <= 64 && strings.Trim(strings.ToLower(rev), "0123456789abcdef") == ""
}

func oldAndNew(before, after string) *value.Dict {
	return value.NewDict().Set("old", arg.TextOrNone(before)).Set("new", arg.TextOrNone(after))
}

func (c *clone) note(format string, args ...any) {
	c.done = append(c.done, fmt.Sprintf(format, args...))
}

// do runs a command, and notes it if it worked.
func (c *clone) do(ctx context.Context, note string, args ...string) error {
	err := c.repo.Do(ctx, args...)
	if err == nil {
		c.done = append(c.done, note)
	}
	return err
}

func (c *clone) markNew(where string) { c.changes.SetStr("new", gitcli.Redact(c.Name())+" => "+where) }

func planned(format string, args ...any) (step.Result, error) {
	return step.Planned(fmt.Sprintf(format, args...), nil), nil
}

// isRemote reports whether an address is the state's, also as Salt stores it: with the password.
func (c *clone) isRemote(address string) bool {
	stored, err := url.Parse(address)
	if address == c.Name() || err != nil || stored.User == nil {
		return address == c.Name()
	}
	password, _ := stored.User.Password()
	same := stored.User.Username() == c.Text("https_user") && password == c.Text("https_pass")
	stored.User = nil
	return same && stored.String() == c.Name()
}

// makeClone clones, into a folder that force_clone may first empty. A dry run gets the plan instead.
func (c *clone) makeClone(ctx context.Context, options ...string) (plan string, err error) {
	target := c.repo.Dir
	entries, err := os.ReadDir(target)
	force := err == nil && c.Bool("force_clone")
	switch {
	case !force && len(entries) > 0:
		return "", fmt.Errorf("Target '%s' exists, is non-empty and is not a git repository. "+
			"Set the 'force_clone' option to True to remove this directory's contents and proceed with cloning the remote repository", target)
	case force:
		if c.changes.Set("forced clone", value.Bool(true)); c.Test {
			return fmt.Sprintf("Target directory %[1]s exists. Since force_clone=True, the contents of %[1]s would be deleted, "+
				"and %s would be cloned into this directory.", target, c.Name()), nil
		}
		if err := c.repo.Empty(); err != nil {
			return "", err
		}
	case c.Test:
		return fmt.Sprintf("Repository %s would be cloned to %s", c.Name(), target), nil
	}
	if remote := c.Text("remote"); remote != "origin" {
		options = append(options, "--origin="+remote)
	}
	if err := c.repo.Clone(ctx, c.Name(), options...); err != nil {
		return "", fmt.Errorf("Clone failed: %w", err)
	}
	return "", nil
}

func (c *clone) updateSubmodules(ctx context.Context) error {
	if c.Bool("submodules") {
		if err := c.repo.UpdateSubmodules(ctx); err != nil {
			return errors.New("Failed to update submodules: " + err.Error())
		}
	}
	return nil
}
