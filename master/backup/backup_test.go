package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"brine/internal/config"
	"brine/internal/history"
	"brine/internal/testfleet"
)

func newMaster(t *testing.T) *config.Master {
	t.Helper()
	master, dir := &config.Master{}, t.TempDir()
	master.PKIDir, master.CacheDir, master.SockDir = filepath.Join(dir, "pki"), filepath.Join(dir, "cache"), dir
	testfleet.Write(t, filepath.Join(master.PKIDir, "master.pem"), "the present key")
	return master
}

func keysOf(t *testing.T, master *config.Master) string {
	t.Helper()
	keys, err := readKeys(master.PKIDir)
	testfleet.Must(t, err)
	return fmt.Sprint(keys)
}

func TestTheFirstFormatRestoresWhole(t *testing.T) {
	master := newMaster(t)
	fixture, err := os.ReadFile("testdata/v1.tar.gz")
	testfleet.Must(t, err)
	restored, err := Restore(t.Context(), master, bytes.NewReader(fixture), time.Now())
	testfleet.Must(t, err)
	testfleet.Expect(t, "keys", keysOf(t, master), "map[master.pem:private minions/web1:accepted minions_pre/web2:pending]")
	before, err := os.ReadFile(filepath.Join(restored.SetAside[0], "master.pem"))
	testfleet.Expect(t, "what was there", fmt.Sprint(string(before), err), "the present key<nil>")
	file, err := history.Open(t.Context(), history.Path(master.CacheDir))
	testfleet.Must(t, err)
	defer file.Close()
	var tags []string
	for e, err := range file.Events(t.Context(), time.Time{}, 0) {
		testfleet.Must(t, err)
		tags = append(tags, e.Tag)
	}
	testfleet.Expect(t, "events", tags, "[tag1 tag2 tag3]")
}

func archiveOf(t *testing.T, namesAndContents ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for i := 0; i < len(namesAndContents); i += 2 {
		testfleet.Must(t, archive.WriteHeader(&tar.Header{Name: namesAndContents[i], Size: int64(len(namesAndContents[i+1]))}))
		_, err := archive.Write([]byte(namesAndContents[i+1]))
		testfleet.Must(t, err)
	}
	testfleet.Must(t, errors.Join(archive.Close(), zipped.Close()))
	return out.Bytes()
}

func TestABadArchiveChangesNothing(t *testing.T) {
	sound := archiveOf(t, formatEntry, format, "pki/master.pem", "another key")
	for want, archive := range map[string][]byte{
		"not a backup":   []byte("some text, and no archive"),
		"unexpected EOF": sound[:len(sound)-4],
		"brine backup 2": archiveOf(t, formatEntry, "brine backup 2\n"),
		"has no place":   archiveOf(t, formatEntry, format, "pki/../outside", ""),
		"not a database": archiveOf(t, formatEntry, format, "pki/master.pem", "another key", historyEntry, "this is not the file that SQLite wrote"),
	} {
		master := newMaster(t)
		_, err := Restore(t.Context(), master, bytes.NewReader(archive), time.Now())
		testfleet.ExpectText(t, "error", fmt.Sprint(err), want)
		testfleet.Expect(t, want, keysOf(t, master), "map[master.pem:the present key]")
	}
}

func TestRootFollowsAUsersLinkOnlyToThatUsersFiles(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it takes root to give files away")
	}
	const user = 65534
	master, elsewhere := newMaster(t), t.TempDir()
	testfleet.Write(t, filepath.Join(elsewhere, "web1"), "accepted")
	testfleet.Must(t, os.Symlink(elsewhere, filepath.Join(master.PKIDir, "minions")))
	const all = "map[master.pem:the present key minions/web1:accepted]"
	testfleet.Expect(t, "behind root's link", keysOf(t, master), all)

	testfleet.Must(t, os.Chown(master.PKIDir, user, user))
	_, err := readKeys(master.PKIDir)
	testfleet.ExpectText(t, "root's file behind a user's link", fmt.Sprint(err), "minions/web1 is behind a link")

	testfleet.Must(t, os.Chown(filepath.Join(elsewhere, "web1"), user, user))
	testfleet.Expect(t, "the user's own file", keysOf(t, master), all)
}
