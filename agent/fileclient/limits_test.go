package fileclient

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"brine/internal/testfleet"
)

func TestAFileTooLargeToHoldIsNotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse")
	testfleet.Write(t, path, "")
	testfleet.Must(t, os.Truncate(path, MaxRead+1))
	_, err := Remote(nil, nil).Read(t.Context(), Source{URL: path})
	testfleet.ExpectText(t, "the error", fmt.Sprint(err), "larger than 256 MiB")
}
