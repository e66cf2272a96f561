package backend

import "testing"

func TestMemoryLimitFollowsOnlyAHeapThatCannotFit(t *testing.T) {
	for live, want := range map[int64]int64{0: 120, 80: 120, 92: 123, 100: 128, 112: 128, 200: 258} {
		if got := memoryLimit(live<<20) >> 20; got != want {
			t.Errorf("a live heap of %d MiB gets %d, want %d", live, got, want)
		}
	}
}
