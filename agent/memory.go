package agent

import (
	"runtime/debug"
	"runtime/metrics"
)

// spareMemory gives the system back what a start or a job has left over. The runtime would keep
// it for the next burst of work, which on a minion may be hours away.
type spareMemory struct {
	lastLook, lastRelease uint64 // the bytes ever allocated, at those times
}

// releaseIfQuiet is called every few seconds.
func (s *spareMemory) releaseIfQuiet() {
	const quiet, worthwhile = 256 << 10, 1 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	allocated := sample[0].Value.Uint64()
	if allocated-s.lastLook < quiet && allocated-s.lastRelease > worthwhile {
		s.lastRelease = allocated
		debug.FreeOSMemory()
	}
	s.lastLook = allocated
}
