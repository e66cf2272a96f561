package grains

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gofrs/flock"
)

// Lock keeps other jobs, and other processes such as salt-call, from changing the file.
// It locks one beside it, because the file is replaced at each change.
func (f File) Lock(ctx context.Context) (unlock func(), err error) {
	if f == "" {
		return nil, errors.New("this minion has no configuration folder to keep grains in")
	}
	lock := flock.New(string(f) + ".lock")
	if locked, err := lock.TryLockContext(ctx, 5*time.Millisecond); !locked {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return func() { _ = lock.Unlock() }, nil
}
