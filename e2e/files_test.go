package e2e

import (
	"os"
	"strings"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestAMinionFetchesFilesFromItsMaster(t *testing.T) { fetchFromTheMaster(newFleet(t)) }

func TestAMinionFetchesFilesFromAStockMaster(t *testing.T) {
	f := newFleet(t)
	f.masterBin = saltBin(t)
	fetchFromTheMaster(f)
}

func fetchFromTheMaster(f *fleet) {
	t, out := f.t, f.dir+"/out"
	// Three chunks, of which one ends inside a character and one is not text at all.
	large := "x" + strings.Repeat("é", 1<<20) + "\xff\x00"
	for name, content := range map[string]string{"large": large, "empty": "", "why?.txt": "odd", "sub/run": "#!/bin/sh\n"} {
		f.write("states/site/"+name, content)
	}
	testfleet.Must(t, os.Chmod(f.dir+"/states/site/sub/run", 0o750))
	testfleet.Must(t, os.Symlink("empty", f.dir+"/states/site/link"))
	f.write("states/copy.sls", out+":\n  file.recurse: [source: 'salt://site', file_mode: keep, keep_symlinks: true]\n")
	m := f.master("m1", "")
	web := f.minion("web1", "", m.address)
	m.reach("web1")

	testfleet.ExpectText(t, "the first run", value.Repr(m.ask("web1", "state.apply", "copy")), "Recursively updated")
	for name, content := range map[string]string{"large": large, "empty": "", "why?.txt": "odd"} {
		if got, err := os.ReadFile(out + "/" + name); err != nil || string(got) != content {
			t.Errorf("%s has %d bytes (%v)", name, len(got), err)
		}
	}
	target, _ := os.Readlink(out + "/link")
	testfleet.Expect(t, "the link", target, "empty")
	testfleet.Expect(t, "the mode", m.ask("web1", "file.get_mode", out+"/sub/run"), "'0750'")
	testfleet.ExpectText(t, "the second run", value.Repr(m.ask("web1", "state.apply", "copy")), "is in the correct state")

	f.write("states/site/empty", "changed")
	testfleet.Expect(t, "a changed file", web.call("cp.get_file_str", "salt://site/empty"), "'changed'")
	testfleet.Expect(t, "a missing file", m.ask("web1", "cp.cache_file", "salt://site/none"), "False")
	testfleet.Expect(t, "the environments", m.ask("web1", "cp.envs"), "['base']")
}
