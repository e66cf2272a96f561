package backend

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// HoldMemory keeps garbage from doubling a large console's memory. The limit follows the
// live heap upward, so that a fleet too large for it costs memory and not all of a core.
func HoldMemory() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(memoryLimit(int64(live[0].Value.Uint64())))
}

func memoryLimit(live int64) int64 {
	const usual, beside = 120 << 20, 8 << 20 // the runtime's own structures count too
	// In a storm the live figure includes what was made during a collection. Such a
	// spike must not lift the process, with its mapped binary, over 150 MiB.
	const spike, ceiling = 112 << 20, 128 << 20
	limit := max(usual, live*5/4+beside)
	if live <= spike {
		return min(limit, ceiling)
	}
	return limit
}
