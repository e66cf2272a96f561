package accept

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"brine/internal/testfleet"
)

func TestASocketIsPrivateFromItsFirstMoment(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	path := filepath.Join(testfleet.Dir(t), "socket")
	listener, err := bindPrivately(path)
	testfleet.Must(t, err)
	defer listener.Close()
	info, err := os.Stat(path)
	testfleet.Must(t, err)
	testfleet.Expect(t, "the mode", info.Mode(), "Srw-------")
}
