// Package heavy lets only a few of many concurrent jobs use much memory. The
// others wait rather than fail, and a job that has a place never waits again.
package heavy

import (
	"context"
	"fmt"
)

// Light is how many bytes a job may ask for without a place.
const Light = 64 << 20

// Places is shared by the jobs. Its capacity is how many may be heavy at once.
type Places chan struct{}

// Meter counts for one job, which runs on one goroutine at a time. A nil Meter allows anything.
type Meter struct {
	places Places
	bytes  int
	placed bool
}

type key struct{}

// Watch returns the context for a job, and a function to call when it has ended.
func (p Places) Watch(ctx context.Context) (context.Context, func()) {
	m := &Meter{places: p}
	return context.WithValue(ctx, key{}, m), func() {
		if m.placed {
			<-p
		}
	}
}

// MeterOf returns the meter of the job that ctx belongs to, or nil.
func MeterOf(ctx context.Context) *Meter {
	m, _ := ctx.Value(key{}).(*Meter)
	return m
}

// Take counts bytes that are about to be allocated, and waits for a place once they are no longer Light.
func (m *Meter) Take(ctx context.Context, bytes int) error {
	if m == nil || m.placed {
		return nil
	}
	if m.bytes += bytes; m.bytes <= Light {
		return nil
	}
	select {
	case m.places <- struct{}{}:
		m.placed = true
		return nil
	case <-ctx.Done():
		return fmt.Errorf("it needs over %d MiB, and waited in vain for the %d others that do: %w", Light>>20, cap(m.places), context.Cause(ctx))
	}
}
