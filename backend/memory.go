package backend

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// HoldMemory keeps garbage from doubling a large console's memory. The limit follows the
// live heap upward, so that a fleet too large for it costs memory and not all of a core.
func HoldMemory() {
	const usual, beside = 120 << 20, 8 << 20 // the runtime's own structures count too
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(usual, int64(live[0].Value.Uint64())*5/4+beside))
}
