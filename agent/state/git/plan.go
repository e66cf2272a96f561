package git

import (
	"cmp"
	"context"

	"brine/agent/state/step"
)

// plan says what an update would do, without fetching.
func (u *update) plan(ctx context.Context) step.Result {
	if address := u.repo.RemoteURL(ctx, u.remote); !u.isRemote(address) {
		u.note("Remote '%s' would be changed from %s to %s", u.remote, cmp.Or(address, "None"), u.Name())
	}
	if u.bare {
		u.note("Bare repository at %s would be fetched", u.repo.Dir)
		if head, remote := u.head, u.refs.Str("HEAD"); u.Bool("mirror") && head != remote {
			u.changes.Set("revision", oldAndNew(head, remote))
		}
	} else if u.id != "" {
		u.planMove(ctx)
	}
	switch {
	case u.changes.Len() > 0:
		return step.Planned(sentences(u.done), nil)
	case u.id != "" && u.holdsHead():
		return step.Unchanged(sentences(u.done))
	}
	return u.upToDate()
}

func (u *update) planMove(ctx context.Context) {
	how := u.move
	if !u.fetched {
		how = unknownMove
	}
	// In a dry run this only takes note.
	_ = u.syncTags(ctx)
	if !u.fetched {
		u.note("Remote '%s' would be fetched", u.remote)
	}
	if !u.is(u.head) && !u.holdsHead() {
		u.changes.Set("revision", oldAndNew(u.head, u.id))
	}
	switch {
	case u.creating:
		u.note("New branch '%s' would be checked out, with %s as a starting point", u.branch, u.label)
		if u.upstream != "" {
			u.note("Tracking branch would be set to %s", u.upstream)
		}
		return
	case u.switching:
		u.note("Branch '%s' would be checked out and %s to %s", u.branch, u.move, short(u.id))
	case u.holdsHead():
		u.note("Local HEAD (%s) does not match %s but update_head=False, HEAD would not be updated locally", short(u.head), u.label)
	case !u.is(u.head):
		u.note("Repository would be %s from %s to %s", how, short(u.head), short(u.id))
	}
	if change := u.tracking(u.repo.ShortName(ctx, u.branch+"@{upstream}")); change != "" {
		u.note("Tracking branch would be %s", change)
	}
}
