package source

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/testfleet"
)

func TestAFolderWithOnlyAKeyIsADaemonOnItsDefaults(t *testing.T) {
	dir := t.TempDir()
	testfleet.Expect(t, "an empty folder", roleOf(dir) == "", "true")
	for _, step := range [][2]string{{"pki/minion/minion.pub", "minion"}, {"pki/master/master.pub", "master"}, {"minion", "minion"}, {"master", "master"}} {
		testfleet.Write(t, filepath.Join(dir, step[0]), "")
		testfleet.Expect(t, "with "+step[0], roleOf(dir), step[1])
	}
}

func TestTheHistoryIsThatOfTheMasterThatRanLast(t *testing.T) {
	dir := testfleet.Dir(t)
	m := &master{cache: dir, socket: filepath.Join(dir, event.PubSocket)}
	testfleet.Write(t, history.Path(dir), "")
	when := time.Now().Add(-time.Hour)
	for _, step := range []struct{ what, file, text, own string }{
		{"brine has run", ".root_key", "0a1b", "true"},
		{"Salt 3008 has adopted its secret", "roots/mtime_map", "", "false"},
		{"brine has run again", ".root_key", "2c3d", "true"},
		{"Salt 3006 has written a secret", ".salt_key", "Cg==", "false"},
		{"brine is starting", event.RunningMarker, "", "true"},
	} {
		path := filepath.Join(dir, step.file)
		testfleet.Write(t, path, step.text)
		when = when.Add(time.Minute)
		testfleet.Must(t, os.Chtimes(path, when, when))
		testfleet.Expect(t, "its own history when "+step.what, m.keepsOwnHistory(), step.own)
	}
}
