package cluster

import "testing"

func TestJobsThatWaitForTheDatabaseAreBounded(t *testing.T) {
	var waiting outbox
	payload, taken := make([]byte, 1<<20), 0
	for taken < 1000 && waiting.add("1", payload) {
		taken++
	}
	if taken != maxOutboxBytes>>20+1 {
		t.Errorf("%d MiB were taken", taken)
	}
}
