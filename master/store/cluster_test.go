package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"brine/internal/testfleet"
)

func TestEventsThatTheClusterLacksOutliveRetentionUpToABound(t *testing.T) {
	fixture, err := os.ReadFile("testdata/v3.db")
	testfleet.Must(t, err)
	path := filepath.Join(t.TempDir(), "brine.db")
	testfleet.Write(t, path, string(fixture))
	s := open(t, path)
	marks, err := s.Marks(t.Context())
	testfleet.Expect(t, "marks", fmt.Sprint(marks, err), "map[stream/other:7] <nil>")
	testfleet.Must(t, s.Write(func(tx *Tx) error {
		return errors.Join(tx.BeginRun("second", Running), tx.AddMemberEvent(hour(4), "b", "tag4", numbered(4)), tx.AddEvent(hour(5), "tag5", numbered(5)))
	}))
	left := func(maxUnshared int64) (text string) {
		testfleet.Must(t, s.Prune(t.Context(), hour(9), Retention{MaxAge: time.Hour, MaxEvents: 1, MaxUnshared: maxUnshared}))
		for e, err := range s.PackedEvents(t.Context(), 0, Running) {
			testfleet.Must(t, err)
			text += fmt.Sprintf("%d:%v ", e.ID, e.Data != nil)
		}
		return text
	}
	testfleet.Expect(t, "two are shared", left(100), "2:true 3:true 4:false 5:true ")
	testfleet.Expect(t, "over the bound", left(2), "4:false 5:true ")
	testfleet.Must(t, s.Write(func(tx *Tx) error { return errors.Join(tx.SetShared("first", 3), tx.SetShared("second", 5)) }))
	testfleet.Expect(t, "all are shared", left(100), "5:true ")
}
