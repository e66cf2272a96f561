package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"brine/internal/testfleet"
)

func TestImportsRunDownward(t *testing.T) {
	mayImport := map[string][]string{
		"cmd":      {"tui", "views", "backend", "agent", "master", "internal"},
		"tui":      {"views", "backend", "internal"},
		"views":    {"backend", "internal"},
		"backend":  {"internal"},
		"agent":    {"internal"},
		"master":   {"internal"},
		"internal": {},
		"e2e":      {"cmd", "tui", "views", "backend", "agent", "master", "internal"},
	}
	// These decide or draw, and must stay free of sockets and files.
	pure := []string{"brine/agent/failover", "brine/backend/fleet", "brine/views"}
	impure := []string{"net", "os", "os/exec", "syscall", "database/sql"}
	layerOf := func(path string) string { return strings.Split(path, "/")[1] }

	listing := execute(t, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "brine/...")
	if listing.status != 0 || !strings.Contains(listing.stdout, "brine/agent/failover ") {
		t.Fatal(listing)
	}
	for line := range strings.Lines(listing.stdout) {
		paths := strings.Fields(line)
		from, layer := paths[0], layerOf(paths[0])
		allowed, known := mayImport[layer]
		if !known {
			t.Errorf("%s is in no layer", from)
		}
		for _, to := range paths[1:] {
			if strings.HasPrefix(to, "brine/") && layerOf(to) != layer && !slices.Contains(allowed, layerOf(to)) {
				t.Errorf("%s imports %s, but %s may import only %v", from, to, layer, allowed)
			}
			if slices.Contains(pure, from) && slices.Contains(impure, to) {
				t.Errorf("%s imports %s, but it may do no I/O", from, to)
			}
		}
	}
}

// Code that calls methods by name makes the linker keep them all, which costs every process megabytes.
func TestTheBinaryCallsNoMethodByName(t *testing.T) {
	binary, err := os.ReadFile(filepath.Join(brineBin, "brine"))
	testfleet.Must(t, err)
	for function, want := range map[string]string{"reflect.Value.Field\x00": "true", "reflect.Value.MethodByName\x00": "false"} {
		testfleet.Expect(t, function+" is linked", bytes.Contains(binary, []byte(function)), want)
	}
}
