package master

import (
	"context"
	"runtime"
)

// cores bounds the private-key operations that run at once. Go shares the processors among all that
// can run, so thousands of sign-ins under way would hold up every heartbeat and return behind them.
type cores chan struct{}

func newCores() cores { return make(cores, runtime.GOMAXPROCS(0)) }

func (c cores) acquire(ctx context.Context) error {
	select {
	case c <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c cores) release() { <-c }
