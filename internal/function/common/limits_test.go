package common

import (
	"fmt"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestFindStopsAtItsLimit(t *testing.T) {
	c, err := New(Env{}).Lookup("file.find").Bind([]value.Value{value.Str(t.TempDir())}, nil)
	testfleet.Must(t, err)
	nearlyDone := finder{Call: c, results: make([]value.Value, maxFound, maxFound+1)}
	testfleet.ExpectText(t, "the error", fmt.Sprint(nearlyDone.visit(t.Context(), t.TempDir(), 0)), "more than 1000000 paths match")
}
