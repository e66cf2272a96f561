package pillar

import (
	"log/slog"
	"syscall"
	"testing"

	"brine/internal/gitrepo/gittest"
	"brine/internal/testfleet"
)

func TestAShortageOfDescriptorsDoesNotPassForAnEmptyFolder(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, texts{"tree/hosts/web1/colour": "green"})
	c := compiler(t, dir, "ext_pillar: [file_tree: {root_dir: $DIR/tree}]", slog.New(slog.DiscardHandler))
	var roomy syscall.Rlimit
	testfleet.Must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &roomy))
	testfleet.Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: roomy.Max}))
	starved := c.Compile(t.Context(), Request{ID: "web1"})
	testfleet.Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &roomy))
	testfleet.ExpectError(t, "without descriptors", starved.Shortage, syscall.EMFILE)
	testfleet.Expect(t, "with them", c.Compile(t.Context(), Request{ID: "web1"}).Data, "{'colour': 'green'}")
}
