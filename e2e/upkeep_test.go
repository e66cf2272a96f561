package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"brine/internal/config"
	"brine/internal/testfleet"
)

func brine(t *testing.T, args ...string) result {
	t.Helper()
	return execute(t, filepath.Join(brineBin, "brine"), args...)
}

func TestABackupOfALiveMasterBringsItBack(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	f.minion("web1", "", m.address)
	m.reach("web1")
	jid := m.publish("web1", "test.echo", "before the backup")
	m.await("salt/job/" + jid + "/ret/web1")

	var (
		busy sync.WaitGroup
		done atomic.Bool
	)
	busy.Go(func() {
		for !done.Load() {
			m.publish("web1", "test.ping")
		}
	})
	archive := filepath.Join(t.TempDir(), "master.tar.gz")
	made := brine(t, "backup", "-c", m.dir, archive)
	done.Store(true)
	busy.Wait()
	testfleet.ExpectText(t, "backup", made.String(), "(1 accepted)")
	info, err := os.Stat(archive)
	testfleet.Must(t, err)
	testfleet.Expect(t, "mode", info.Mode(), "-rw-------")
	testfleet.ExpectText(t, "over a backup", brine(t, "backup", "-c", m.dir, archive).stderr, "already exists")
	testfleet.ExpectText(t, "into a live master", brine(t, "restore", "-c", m.dir, archive).stderr, "the master is running")

	m.kill()
	settings, err := config.LoadMaster(m.dir)
	testfleet.Must(t, err)
	testfleet.Must(t, os.RemoveAll(settings.PKIDir))
	testfleet.Write(t, filepath.Join(settings.CacheDir, "brine.db"), "damaged")
	restored := brine(t, "restore", "-c", m.dir, archive)
	if restored.status != 0 || !strings.Contains(restored.stdout, "What was there before is in") {
		t.Fatal(restored)
	}
	m.start().reach("web1")
	testfleet.Expect(t, "an old job", m.json("salt-run", "jobs.lookup_jid", jid), "{'web1': 'before the backup'}")
}

func TestTakingOverSaltsNamesCanBeUndone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	stock := filepath.Join(dir, "salt-call")
	testfleet.Write(t, stock, "Salt's own")
	for range 2 {
		testfleet.Expect(t, "status", brine(t, "takeover", "--dir", dir).status, "0")
	}
	testfleet.ExpectText(t, "salt-call", execute(t, stock, "--version").stdout, "speaks Salt")
	for range 2 {
		testfleet.Expect(t, "status", brine(t, "takeover", "--dir", dir, "--undo").status, "0")
	}
	left, _ := os.ReadDir(dir)
	content, _ := os.ReadFile(stock)
	testfleet.Expect(t, "files left", len(left), "1")
	testfleet.Expect(t, "salt-call", string(content), "Salt's own")
}
