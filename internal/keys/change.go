package keys

import (
	"context"
	"errors"
	"fmt"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/pki"
)

// Action is what can be done to a key.
type Action string

// The actions.
const (
	Accept Action = "accept"
	Reject Action = "reject"
	Delete Action = "delete"
)

// Change is an action on a master's keys, with all that goes with it.
type Change struct {
	Action Action
	// Rotate has the master make a new shared key after a removal.
	Rotate bool
	// Preserve keeps what a stock master has cached of a removed minion.
	Preserve bool

	master *config.Master
}

// NewChange returns an action with the master's settings.
func NewChange(master *config.Master, action Action) Change {
	return Change{Action: action, Rotate: master.RotateAESKey, Preserve: master.Opts.Bool("preserve_minion_cache"), master: master}
}

// Apply changes the entries and returns those that it did change. One that fails stops no other.
// It works while the master is down: the folders are the truth, and the master misses only the events.
func (c Change) Apply(ctx context.Context, entries []Entry) (done []Entry, _ error) {
	var events []event.Event
	var problems []error
	master := client.New(c.master)
	for _, entry := range entries {
		e, err := c.change(entry, master)
		if err == nil {
			done, events = append(done, entry), append(events, e)
		}
		if err == nil && entry.Folder == pki.Accepted && !c.Preserve {
			err = forgetCached(c.master.CacheDir, entry.ID)
		}
		problems = append(problems, err)
	}
	if c.Action != Accept && c.Rotate && len(done) > 0 {
		problems = append(problems, RequestRotation(c.master.CacheDir, c.master.ID, c.master.User))
	}
	if err := master.Fire(ctx, events...); err != nil && !errors.Is(err, client.ErrMasterDown) {
		problems = append(problems, fmt.Errorf("the keys were changed, but no event says so: %w", err))
	}
	return done, errors.Join(problems...)
}

func (c Change) change(entry Entry, master *client.Client) (event.Event, error) {
	if entry.Folder == pki.Accepted && !c.Rotate && c.master.RotateAESKey && master.IsBrine() {
		if err := waiveRotation(c.master.CacheDir, entry.ID); err != nil {
			return event.Event{}, err
		}
	}
	switch dir := Dir(c.master.PKIDir); c.Action {
	case Accept:
		return dir.accept(entry)
	case Reject:
		return keyEvent(entry.ID, Reject), dir.move(entry, pki.Rejected)
	default:
		return dir.Delete(entry)
	}
}
