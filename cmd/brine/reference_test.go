package main

import (
	"flag"
	"os"
	"testing"

	"brine/cmd/manual"
	"brine/internal/testfleet"
)

var update = flag.Bool("update", false, "rewrite docs/flags.md")

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/flags.md"
	t.Setenv("SALT_CONFIG_DIR", "")
	want := "# Every command and flag\n\n<!-- Generated: go test ./cmd/brine -update -->\n" + manual.Markdown(rootCommand())
	if *update {
		testfleet.Must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	if page, _ := os.ReadFile(path); string(page) != want {
		t.Errorf("%s is stale; run go test ./cmd/brine -update", path)
	}
}
