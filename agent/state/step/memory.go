package step

import (
	"reflect"
	"sync"
)

type memory struct{ byType sync.Map }

// Shared returns the run's one T, zero at first, for what states learn once for all of a run.
// Parallel states reach it together, so T guards itself.
func Shared[T any](run *Run) *T {
	held, _ := run.memory.byType.LoadOrStore(reflect.TypeFor[T](), new(T))
	return held.(*T)
}
