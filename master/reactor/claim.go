package reactor

import (
	"context"
	"fmt"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// A reaction waits this long after its event for the cluster's database, and is then given up.
const claimLimit = 15 * time.Minute

// Claim reports whether this master, of all in its cluster, is the one to act. Claims
// of a key are one and the same if they lie within a time or, where that is 0, always.
type Claim func(ctx context.Context, key string, moment time.Time, within time.Duration) (bool, error)

// wins settles who performs an action for a minion's event, which may have reached several members.
// The action counts by its name and not its arguments, which may hold each member's own _stamp.
func (r *Reactor) wins(ctx context.Context, a action, e offered, report *value.Dict) bool {
	ctx, cancel := context.WithDeadline(ctx, e.at.Add(claimLimit))
	defer cancel()
	cause, within := identify(e.Event)
	won, err := r.env.Claim(ctx, value.Digest(value.Tuple{cause, value.Str(a.id), value.Str(a.kind), value.Str(a.fun)}), e.at, within)
	if err != nil {
		r.fail(report, fmt.Errorf("the action was not run here, since another member may run it: %w", err))
	} else if !won {
		r.tell("yielded", report)
	}
	return won
}

// identify returns what a minion's event has in common with its copies, and how soon they come if later events may be alike.
func identify(e event.Event) (_ value.Value, within time.Duration) {
	minion, origin := e.Data.Get("id"), e.Data.Str(event.OriginKey)
	switch isReturn := e.Tag == event.ReturnTag(e.Data.Str("jid"), e.Data.Str("id")); {
	case isReturn && origin != "": // each master gives the return of a salt-call a job id of its own
		return value.Tuple{minion, value.Str(origin)}, 0
	case isReturn:
		return value.Tuple{value.Str(e.Tag)}, 0
	case origin != "":
		return value.Tuple{minion, value.Str(origin), value.Str(e.Tag)}, 0
	case e.Tag == "minion_start" || e.Tag == "salt/minion/"+e.Data.Str("id")+"/start": // its sentence holds the time of each sign-in
		return value.Tuple{minion, nil, value.Str(e.Tag)}, event.ProbableWindow
	}
	return value.Tuple{value.Str(e.Tag), unstamped(e.Data)}, event.ProbableWindow
}

// unstamped leaves out the times that Salt adds on the way to each master.
func unstamped(data *value.Dict) *value.Dict {
	content := data.Copy()
	content.Delete("_stamp")
	content.Delete("ts")
	if inner := content.Dict("data"); inner.Has("_stamp") {
		content.Set("data", unstamped(inner))
	}
	return content
}
