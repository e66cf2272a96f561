package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/testfleet"
)

// A recording is refused with its file and line, or else each record reads back as it is written.
func FuzzRecording(f *testing.F) {
	fixture, err := os.ReadFile("testdata/recording-v1.jsonl")
	testfleet.Must(f, err)
	for line := range strings.Lines(string(fixture)) {
		f.Add(line)
	}
	file := &recording{path: filepath.Join(f.TempDir(), "recording")}
	f.Fuzz(func(t *testing.T, text string) {
		testfleet.Write(t, file.path, text)
		for o, err := range file.records() {
			if err != nil {
				testfleet.ExpectText(t, "the error", err.Error(), file.path)
				testfleet.ExpectText(t, "the error", err.Error(), "line ")
				return
			}
			back, err := parseRecord([]byte(o.JSON()))
			if err != nil || back.JSON() != o.JSON() {
				t.Fatalf("%s came back as %s, %v", o.JSON(), back.JSON(), err)
			}
		}
	})
}
