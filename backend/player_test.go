package backend

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/testfleet"
)

func TestARecordingIsSteppedPlayedAndSpedUp(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "recording"), ""
	for _, clock := range []string{"00:00:00", "00:00:01", "00:00:03", "00:00:04", "09:00:00"} {
		text += fmt.Sprintf(`{"time": "2026-01-02T%sZ", "source": "a", "tag": "t", "data": {}}`+"\n", clock)
	}
	testfleet.Must(t, os.WriteFile(path, []byte(text), 0o600))
	sources, err := source.Open([]string{path})
	testfleet.Must(t, err)
	player, err := NewPlayer(sources)
	testfleet.Must(t, err)
	var elapsed atomic.Int64
	var shown atomic.Value
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- player.Monitor(ctx, func() time.Time { return time.Unix(elapsed.Load(), 0) }, func(s *fleet.Snapshot) {
			shown.Store(fmt.Sprint(len(s.Events), " ", s.Now.Format(time.TimeOnly), " ", player.State()))
		})
	}()
	shows := func(want string) { testfleet.Eventually(t, want, func() bool { return shown.Load() == want }) }
	shows("5 09:00:00 {true true 1}")
	player.Step()
	shows("1 00:00:00 {true false 1}")
	player.Step()
	player.Faster()
	shows("2 00:00:01 {true false 2}")
	player.Toggle()
	shows("2 00:00:01 {false false 2}")
	elapsed.Add(1)
	shows("3 00:00:03 {false false 2}")
	elapsed.Add(1)
	shows("4 08:59:54 {false false 2}") // the silence is passed over
	elapsed.Add(3)
	shows("5 09:00:00 {true true 2}")
	stop()
	testfleet.Must(t, <-done)
}
