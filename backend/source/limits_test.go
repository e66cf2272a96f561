package source

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/testfleet"
)

func TestARecordingOfTooManySourcesIsRefused(t *testing.T) {
	var lines strings.Builder
	for i := range maxRecordedNames + 1 {
		fmt.Fprintf(&lines, `{"time":"2026-01-02T03:04:05Z","source":"m%d","connected":true}`+"\n", i)
	}
	path := filepath.Join(t.TempDir(), "recording")
	testfleet.Write(t, path, lines.String())
	_, err := openRecording(path)
	testfleet.ExpectText(t, "the error", fmt.Sprint(err), "more than 256 sources")
}
