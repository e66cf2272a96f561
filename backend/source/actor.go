package source

import (
	"context"
	"fmt"

	"brine/internal/client"
)

// Actor changes things through one master. What comes of it arrives as observations.
// It is safe for concurrent use.
type Actor interface {
	// Predict says whom the job's target names, and publishes nothing.
	Predict(ctx context.Context, job client.Job) (Prediction, error)
	// Publish sends the job out and does not wait for returns.
	Publish(ctx context.Context, job client.Job) (client.Published, error)
	// ChangeKeys takes exact ids, never globs. It changes all that it can, and the error names the rest.
	ChangeKeys(ctx context.Context, action KeyAction, ids []string) error
}

// Prediction is whom a target would reach. Each list is sorted.
type Prediction struct {
	Minions []string
	Unsure  []string // the target depends on grains or pillar of theirs that the source cannot see
	Missing []string // listed in the target, but without an accepted key
}

// KeyAction is a change to a minion's key.
type KeyAction string

// The key actions.
const (
	AcceptKey KeyAction = "accept" // one that is pending or rejected
	RejectKey KeyAction = "reject" // one that is pending or accepted
	DeleteKey KeyAction = "delete" // every key of that id
)

// Actor returns the way to act through the source, or an error that says why there is none. It does no I/O.
func (s Source) Actor() (Actor, error) {
	switch {
	case s.recording != nil:
		return nil, fmt.Errorf("%s is a recording, so nothing can be done through it", s.Names()[0])
	case s.master.minion != "":
		return nil, fmt.Errorf("%s is a minion; to act, give one of its masters", s.name)
	case s.master.actor == nil:
		return nil, fmt.Errorf("%s is only an event socket; to act, give the master's config folder", s.name)
	}
	return s.master.actor, nil
}
