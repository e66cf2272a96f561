//go:build linux

package e2e

import (
	"path/filepath"
	"testing"

	"brine/internal/testfleet"
)

// The benchmark fails if a minion misses a ping, gets a wrong pillar or has its link declared dead.
func TestASwarmComesBackAfterARestartAndARotation(t *testing.T) {
	t.Parallel()
	bench := filepath.Join(t.TempDir(), "bench")
	testfleet.Must(t, compile("brine/e2e/bench", bench))
	ran := execute(t, "env", "-u", "SALT_BIN", bench, "-bin", brineBin, "-minions", "20", "-neighbours=false")
	if ran.status != 0 {
		t.Fatal(ran)
	}
	for _, line := range []string{"After a restart: all admitted", "After a key rotation: all admitted", "per stored return"} {
		testfleet.ExpectText(t, "report", ran.stdout, line)
	}
}

func TestConsoleShowsAMinionThatFloods(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "brine: {max_minion_message_rate: 1}\n")
	term := consoleOn(t, m)
	f.minion("web1", "", m.address)
	m.reach("web1")
	for range 5 {
		m.publish("web1", "test.ping")
	}
	term.shows(`overload report`).press("2/overload\r").shows(`requests waited`)
}
