package state_test

import (
	"os"
	"path/filepath"
	"testing"

	"brine/agent/statetest"
	"brine/agent/system/safefile"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestAFileTooLargeToEditIsRefused(t *testing.T) {
	m := statetest.New(t)
	m.Write("root/sparse", "")
	testfleet.Must(t, os.Truncate(filepath.Join(m.Root, "sparse"), safefile.MaxRead+1))
	for _, call := range [][]string{{"file.replace", "a", "b"}, {"file.read"}, {"ini.get_option", "a", "b"}} {
		result := m.Call(call[0], append([]string{"@ROOT@/sparse"}, call[1:]...)...)
		testfleet.ExpectText(t, call[0], value.Text(result.Return), "64 MiB")
	}
}
