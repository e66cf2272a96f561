package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/program"
	"brine/internal/value"
)

// update is git.latest's work on a clone that exists.
type update struct {
	*goal
	head, current string
	tags          []string
	// base is where the branch that is to be moved stands.
	base string
	// switching says that another branch is wanted, and creating that it does not exist.
	switching, creating bool
	dirty               bool
	// fetched says that the goal is at hand. Only then, or if the clone is dirty, is move known.
	fetched bool
	move    move
}

// move is how the branch gets to the goal, in the words of a comment.
type move string

const (
	unknownMove move = "updated"
	fastForward move = "fast-forwarded"
	hardReset   move = "hard-reset"
)

func (u *update) apply(ctx context.Context) (step.Result, error) {
	if err := u.survey(ctx); err != nil {
		return step.Result{}, err
	}
	if u.dirty && u.is(u.head) {
		if !u.Bool("force_reset") || u.onlyRemoteChanges() {
			return step.Unchanged(u.upToDate().Comment + ", but with uncommitted changes. Set 'force_reset' to True to purge uncommitted changes."), nil
		} else if u.Test {
			u.changes.Set("forced update", value.Bool(true))
			return planned("%s is up-to-date, but with uncommitted changes. Since 'force_reset' is set to True, these local changes would be reset. "+
				"To only reset when there are changes in the remote repository, set 'force_reset' to 'remote-changes'.", u.repo.Dir)
		}
	}
	if u.fetched && u.holdsHead() {
		return u.held(), nil
	}
	if err := u.chooseMove(ctx); err != nil {
		return step.Result{}, err
	}
	if u.Test {
		return u.plan(ctx), nil
	}
	if err := u.fetch(ctx); err != nil {
		return step.Result{}, err
	}
	if u.id != "" && u.holdsHead() {
		return u.held(), nil
	}
	if err := u.advance(ctx); err != nil {
		return step.Result{}, err
	}
	head := u.repo.Commit(ctx, "HEAD")
	if !u.bare && !u.is(head) {
		return step.Result{}, errors.New("Failed to update repository")
	}
	if head == u.head {
		return u.upToDate(), nil
	}
	u.changes.Set("revision", oldAndNew(u.head, head))
	return step.Changed(sentences(u.done), nil), nil
}

func (u *update) onlyRemoteChanges() bool {
	return value.Text(u.Value("force_reset")) == "remote-changes"
}

func (u *update) holdsHead() bool { return !u.is(u.head) && !u.Bool("update_head") && !u.switching }

func (u *update) held() step.Result {
	return step.Unchanged(fmt.Sprintf("%s is already present and local HEAD (%s) does not match, but update_head=False. HEAD has not been updated locally.",
		strings.Replace(u.label, "remote HEAD", "Remote head", 1), short(u.head)))
}

func (u *update) upToDate() step.Result {
	comment := "Repository " + u.repo.Dir + " is up-to-date"
	if len(u.done) > 0 && u.Test {
		comment += "\n\nChanges that would be made: " + sentences(u.done)
	} else if len(u.done) > 0 {
		comment += "\n\nChanges made: " + sentences(u.done)
	}
	return step.Unchanged(comment)
}

func (u *update) survey(ctx context.Context) (err error) {
	if u.tags, err = u.repo.Refs(ctx, "tags"); err != nil {
		return err
	}
	u.head, u.current = u.repo.Commit(ctx, "HEAD"), u.repo.ShortName(ctx, "HEAD")
	if u.id == "" {
		if !u.bare && u.head != "" {
			return errors.New("Remote repository is empty, cannot update from a non-empty to an empty repository")
		}
		return nil
	}
	if u.base, u.switching = u.head, u.branch != "" && u.branch != u.current; u.switching {
		u.base = u.repo.Commit(ctx, "refs/heads/"+u.branch)
		u.base, u.creating = cmp.Or(u.base, u.id), u.base == ""
	}
	modified, err := u.repo.Git(ctx, "status", "--porcelain", "--untracked-files=no")
	if err != nil {
		return err
	}
	u.dirty, u.fetched = modified != "", u.repo.Commit(ctx, u.id) != ""
	if u.upstream != "" {
		u.fetched = u.repo.Commit(ctx, "refs/remotes/"+u.upstream) == u.id
	} else if u.isTag && u.fetched {
		local := u.repo.Commit(ctx, "refs/tags/"+u.rev)
		if u.fetched = local == u.id; !u.fetched && local != "" && !u.Bool("force_reset") {
			return fmt.Errorf("'%s' is a tag, but the remote SHA1 for this tag (%s) doesn't match the local SHA1 (%s). "+
				"Set 'force_reset' to True to force this update.", u.rev, short(u.id), short(local))
		}
	}
	return nil
}

func (u *update) chooseMove(ctx context.Context) error {
	u.move = unknownMove
	if u.dirty && !u.onlyRemoteChanges() {
		u.move = hardReset
	} else if u.fetched {
		if err := u.compare(ctx); err != nil {
			return err
		}
	}
	return u.permitted()
}

func (u *update) compare(ctx context.Context) (err error) {
	if u.move = fastForward; u.base != "" && !u.is(u.base) {
		if _, err = u.repo.Git(ctx, "merge-base", "--is-ancestor", u.base, u.id); program.Status(err) != 0 {
			u.move, err = hardReset, nil
		}
	}
	return err
}

// permitted refuses to lose commits or edits without force_reset.
func (u *update) permitted() error {
	if u.move != hardReset || u.Bool("force_reset") {
		return nil
	}
	span, obstacle := "to "+short(u.id), "this is not a fast-forward merge. Set 'force_reset' to True to force this update."
	if u.dirty {
		obstacle = "there are uncommitted changes. Set 'force_reset' to True (or 'remote-changes') to force this update and discard these changes."
		if short(u.base) != short(u.id) {
			span = "from " + short(u.base) + " " + span
		}
	}
	if u.switching {
		span += " (after checking out local branch '" + u.branch + "')"
	}
	if u.branch == "" && u.rev != "HEAD" && u.rev != u.current {
		obstacle += fmt.Sprintf(" The desired rev (%[1]s) differs from the name of the local branch (%s), if the desired rev is a branch name "+
			"then a forced update could possibly be avoided by setting the 'branch' argument to '%[1]s' instead.", u.rev, u.current)
	}
	return fmt.Errorf("Repository would be updated %s, but %s", span, obstacle)
}

// tagChanges compares the tags with the remote's. A shallow clone is not meant to have them all.
func (u *update) tagChanges() (missing, stale []string) {
	for _, ref := range value.Strings(value.Tuple(u.refs.Keys())) {
		tag, isTag := strings.CutPrefix(ref, "refs/tags/")
		matched, _ := path.Match(u.Text("refspec_tag"), strings.ReplaceAll(tag, "/", "_"))
		if isTag && matched && !strings.HasSuffix(tag, "^{}") && !slices.Contains(u.tags, tag) && u.Bool("fetch_tags") && u.Value("depth") == nil {
			missing = append(missing, tag)
		}
	}
	return missing, slices.DeleteFunc(slices.Clone(u.tags), func(tag string) bool { return u.refs.Has("refs/tags/"+tag) || !u.Bool("sync_tags") })
}

func (u *update) syncTags(ctx context.Context) error {
	missing, stale := u.tagChanges()
	if len(missing) > 0 {
		u.changes.Set("new_tags", value.FromStrings(missing))
		u.fetched = false
	}
	if len(stale) == 0 {
		return nil
	}
	u.changes.Set("deleted_tags", value.FromStrings(stale))
	if u.Test {
		u.note("The following tags would be removed from the local checkout: %s", strings.Join(stale, ", "))
		return nil
	}
	return u.do(ctx, "The following tags were removed from the local checkout: "+strings.Join(stale, ", "), append([]string{"tag", "-d", "--"}, stale...)...)
}

func (u *update) fetch(ctx context.Context) error {
	if err := u.pointRemote(ctx); err != nil {
		return err
	}
	if u.id != "" {
		if err := u.syncTags(ctx); err != nil {
			return err
		}
	}
	if u.fetched || u.id == "" && !u.bare {
		return nil
	}
	var refspecs []string
	if u.Bool("fetch_tags") && !u.Bool("mirror") {
		refspecs = []string{fmt.Sprintf("refs/heads/%[1]s:refs/remotes/%s/%[1]s", u.Text("refspec_branch"), u.remote), fmt.Sprintf("+refs/tags/%[1]s:refs/tags/%[1]s", u.Text("refspec_tag"))}
	}
	moved, err := u.repo.Fetch(ctx, u.remote, u.Bool("force_fetch"), refspecs...)
	switch {
	case err != nil:
		return fmt.Errorf("Fetch failed. Set 'force_fetch' to True to force the fetch if the failure was due to not being able to fast-forward. "+
			"Output of the fetch command follows:\n\n%w", err)
	case u.bare && moved:
		u.note("Bare repository at %s was fetched, resulting in updated refs", u.repo.Dir)
	case u.bare:
		u.note("Bare repository at %s was fetched", u.repo.Dir)
	case moved:
		u.note("%s was fetched, resulting in updated refs", u.Name())
	}
	if u.bare {
		return nil
	}
	if u.repo.Commit(ctx, u.id) == "" {
		return fmt.Errorf("Fetch did not successfully retrieve rev '%s' from %s", u.rev, u.Name())
	}
	return u.compare(ctx)
}

func (u *update) pointRemote(ctx context.Context) error {
	address := u.repo.RemoteURL(ctx, u.remote)
	if u.isRemote(address) {
		return nil
	}
	if err := u.repo.SetRemote(ctx, u.remote, u.Name()); err != nil {
		return err
	}
	if address == "" {
		u.note("Remote '%s' set to %s", u.remote, u.Name())
		u.markNew(u.remote)
	} else {
		u.note("Remote '%s' changed from %s to %s", u.remote, address, u.Name())
	}
	return nil
}

func (u *update) switchBranch(ctx context.Context) error {
	if u.dirty && !u.Bool("force_checkout") {
		return fmt.Errorf("Local branch '%s' has uncommitted changes. Set 'force_checkout' to True to discard them and proceed.", u.current)
	}
	args, note := []string{"checkout", "--quiet", u.branch, "--"}, "'"+u.branch+"' was checked out"
	if u.creating {
		args, note = []string{"checkout", "--quiet", "-b", u.branch, u.start(), "--"}, fmt.Sprintf("New branch '%s' was checked out, with %s as a starting point", u.branch, u.label)
	}
	if u.Bool("force_checkout") {
		args[1] = "--force"
	}
	return u.do(ctx, note, args...)
}

// advance moves the branch to the goal, which has been fetched.
func (u *update) advance(ctx context.Context) (err error) {
	if u.id == "" {
		return nil
	}
	if err = u.permitted(); err == nil && u.switching {
		err = u.switchBranch(ctx)
	}
	if err == nil && u.dirty {
		err = u.do(ctx, "Uncommitted changes were discarded", "reset", "--hard", "HEAD", "--")
	}
	if err == nil && u.move == hardReset {
		u.changes.Set("forced update", value.Bool(true))
		err = u.do(ctx, "Repository was hard-reset to "+u.label, "reset", "--hard", u.id, "--")
	}
	if err == nil {
		err = u.track(ctx)
	}
	switch {
	case err != nil || u.move != fastForward || u.is(u.base):
	case u.upstream == "" && u.rev != "HEAD":
		err = u.do(ctx, "Repository was reset to "+u.rev+" (fast-forward)", "reset", "--hard", u.id, "--")
	case u.current == "HEAD" && !u.switching:
		err = errors.New("Unable to fast-forward, HEAD is detached")
	default:
		err = u.do(ctx, "Repository was fast-forwarded to "+u.label, "merge", "--ff-only", u.id)
	}
	if err != nil {
		return err
	}
	return u.updateSubmodules(ctx)
}
