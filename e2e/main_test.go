package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"brine/e2e/reaper"
)

// brineBin holds the binary under test and its salt* links.
var brineBin string

// builtBinVariable passes brineBin to a test that runs itself again.
const builtBinVariable = "BRINE_TEST_BIN"

func TestMain(m *testing.M) {
	reaper.Supervise()
	if brineBin = os.Getenv(builtBinVariable); brineBin != "" {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "brine-bin")
	if err == nil {
		brineBin = dir
		err = build(dir)
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	postgres.Close()
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// compile gives a program the race detector if the tests have it.
func compile(program, to string) error {
	args := []string{"build", "-ldflags=-s -w", "-o", to}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
		if err := os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1"); err != nil {
			return err
		}
	}
	if output, err := exec.Command("go", append(args, program)...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

func build(dir string) error {
	if err := compile("brine/cmd/brine", filepath.Join(dir, "brine")); err != nil {
		return err
	}
	for _, name := range []string{"salt", "salt-call", "salt-key", "salt-run", "salt-master", "salt-minion"} {
		if err := os.Symlink("brine", filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// saltBin returns the folder of an installed Salt's commands, or skips the test.
func saltBin(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("SALT_BIN")
	if dir == "" {
		t.Skip("SALT_BIN is not set: this test needs an installed Salt")
	}
	return dir
}
