package outqueue

import (
	"testing"
	"testing/synctest"
)

func TestAReaderThatFallsBehindIsDropped(t *testing.T) {
	for _, q := range []*Queue{{MaxMessages: 3, MaxBytes: 1000}, {MaxMessages: 1000, MaxBytes: 25}} {
		synctest.Test(t, func(t *testing.T) {
			dropped := make(chan struct{})
			q.Send, q.Drop = func(...[]byte) error { <-dropped; return nil }, func() { close(dropped) }
			taken := 0
			for ; taken < 100 && q.Push(make([]byte, 10)); taken++ {
				synctest.Wait()
			}
			if taken != 4 {
				t.Errorf("one message is being sent and three may wait, but %d were taken", taken)
			}
		})
	}
}
