package source

import (
	"fmt"
	"os"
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

func TestARecordingWithTooLongALineIsRefused(t *testing.T) {
	testfleet.Large(t)
	path := filepath.Join(t.TempDir(), "recording")
	testfleet.Write(t, path, "\n")
	testfleet.Must(t, os.Truncate(path, maxLineBytes+2))
	_, err := openRecording(path)
	testfleet.ExpectText(t, "the error", fmt.Sprint(err), "line 2: it is longer than 256 MiB")
}
