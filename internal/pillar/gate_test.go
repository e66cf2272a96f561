package pillar

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
)

func TestTheGateBoundsOneMinionAndTheFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate()
		ctx, cancel := context.WithCancel(t.Context())
		arrive := func(id func(int) string, want int) {
			for i := range cap(g.places) {
				go func() { _ = g.pass(ctx, id(i), func() { <-ctx.Done() }) }()
			}
			synctest.Wait()
			if len(g.places) != want {
				t.Errorf("%d compiles run, want %d", len(g.places), want)
			}
		}
		arrive(func(int) string { return "greedy" }, compilesForOneID())
		arrive(func(i int) string { return fmt.Sprint(i) }, cap(g.places))
		cancel()
		synctest.Wait()
		if len(g.places)+len(g.lanes) != 0 {
			t.Errorf("%d places and %d lanes are still held", len(g.places), len(g.lanes))
		}
	})
}
