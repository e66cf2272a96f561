package beacon

import (
	"strconv"
	"testing"
)

func TestChangesBeyondTheLimitAreCounted(t *testing.T) {
	n := notifier{queued: map[change]bool{}}
	for i := range maxWaitingChanges + 2 {
		n.queue(change{path: strconv.Itoa(i)})
	}
	if len(n.waiting) != maxWaitingChanges || n.dropped != 2 {
		t.Errorf("%d wait, and %d were dropped", len(n.waiting), n.dropped)
	}
}
