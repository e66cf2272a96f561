package saltcli

import (
	"flag"
	"os"
	"strings"
	"testing"

	"brine/internal/config"
	"brine/internal/testfleet"
	"brine/master/runners"
)

var update = flag.Bool("update", false, "rewrite docs/runners.md")

func TestRunnerReferenceIsCurrent(t *testing.T) {
	const path, marker = "../../docs/runners.md", "<!-- The rest is generated: go test ./cmd/saltcli -update -->\n"
	page, err := os.ReadFile(path)
	testfleet.Must(t, err)
	introduction, _, _ := strings.Cut(string(page), marker)
	wheel := runners.New(runners.Env{Config: &config.Master{}}).Registry(runners.Wheel)
	want := introduction + marker + allRunners().Reference() + strings.ReplaceAll(wheel.Reference(), "\n## ", "\n## Wheel: ")
	if *update {
		testfleet.Must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(page) != want {
		t.Errorf("%s is stale; run go test ./cmd/saltcli -update", path)
	}
}
