package sim

import (
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
)

var (
	seeds = flag.Uint64("seeds", 1000, "how many seeds to run, from 1")
	seed  = flag.Uint64("seed", 0, "run only this seed, and print its story")
)

func TestSimulation(t *testing.T) {
	if *seed != 0 {
		if _, violations := Run(*seed, os.Stdout); len(violations) > 0 {
			t.Fatal(strings.Join(violations, "\n"))
		}
		return
	}
	const shown = 3
	var sum Totals
	failed := 0
	for n := uint64(1); n <= *seeds; n++ {
		totals, violations := Run(n, nil)
		if sum.Add(totals); len(violations) == 0 {
			continue
		}
		if failed++; failed <= shown {
			t.Errorf("%s\nreplay: go test ./e2e/sim -run Simulation -seed %d", strings.Join(violations, "\n"), n)
		}
	}
	t.Logf("%d of %d seeds failed; %+v", failed, *seeds, sum)
	for field, count := range reflect.ValueOf(sum).Fields() {
		if count.IsZero() {
			t.Errorf("the seeds had no %s, so they show nothing about those", field.Name)
		}
	}
}

func TestASeedAlwaysTellsTheSameStory(t *testing.T) {
	story := func(n uint64) string {
		var trace strings.Builder
		Run(n, &trace)
		return trace.String()
	}
	previous := ""
	for n := uint64(1); n <= 100; n++ {
		first := story(n)
		if story(n) != first {
			t.Fatalf("seed %d told two stories", n)
		}
		if first == previous {
			t.Fatalf("seeds %d and %d told the same story", n-1, n)
		}
		previous = first
	}
}
