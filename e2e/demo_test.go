package e2e

import (
	"io"
	"os"
	"regexp"
	"syscall"
	"testing"

	"brine/internal/testfleet"
)

// demoEnv gives the demo a temporary folder, and checks at the end that it is empty again.
func demoEnv(t *testing.T) []string {
	dir, err := os.MkdirTemp("/tmp", "d") //nolint:usetesting // the demo passes over a folder whose path is too long for sockets
	testfleet.Must(t, err)
	t.Cleanup(func() {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("the demo left %v behind", left)
		}
		_ = os.RemoveAll(dir)
	})
	return []string{"TMPDIR=" + dir}
}

// These tests are not parallel: each runs fourteen daemons.

func TestDemoTellsItsTourAsText(t *testing.T) {
	demo := startPiped(t, demoEnv(t), "demo")
	text, _ := io.ReadAll(demo.stdout)
	demo.exitsWith(0)
	const want = `(?s)web-01 +failed over from master-a to master-b.*Observed failover: 8 minions.*` +
		`web-01 +failed back from master-b to master-a.*Observed failback: 8 minions.*` +
		`deploy/finished from web-01: duplicate.*Observed duplicate.*~ monitoring:token +•••• → ••••.*Observed pillar diff`
	if !regexp.MustCompile(want).Match(text) {
		t.Errorf("the tour was:\n%s", text)
	}
}

func TestDemoKeys(t *testing.T) {
	term := openTerminal(t, 80, 24, demoEnv(t), "demo").shows(`12/12 ok`, `8 minions use master-a`)
	term.press("K").shows(`8 minions failed over to master-b`, `✕ master-a down`, `api-01 +degraded +✕ down.*● up`)
	term.press("D").shows(`master-b knew the duplicate`, `1 duplicate`)
	term.press("P").shows(`holds the new pillar`).press("3").shows(`\+ features:new_checkout`)
	term.press("1R").shows(`8 minions failed back to master-a`, `12/12 ok`)
	term.press(":ping *\r").shows(`Ping 12 minions`).press("y").shows(`12 done`).press("1")
	term.press("C").shows(`api-01 noticed the silence`)
	term.press("lF").shows(`4 minions lost master-b`, `db-01 +degraded +● up.*✕ down`)
	term.press("\x03").exitsWith(0)
}

func TestDemoCleansUpHoweverItEnds(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		term := openTerminal(t, 80, 24, demoEnv(t), "demo").shows(`Starting 2 masters|12/12 ok`)
		testfleet.Must(t, term.process.Process.Signal(signal))
		term.exitsWith(128 + int(signal))
	}
	demo := startPiped(t, demoEnv(t), "demo").expect(`Starting`)
	testfleet.Must(t, demo.pipe.Close())
	if said := demo.exitsWith(141); said != "" {
		t.Errorf("it said %q", said)
	}
}
