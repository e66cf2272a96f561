package gitrepo

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/config"
	"brine/internal/gitrepo/gittest"
	"brine/internal/testfleet"
)

// nested returns a commit with levels of folders, each of which holds the next under all the names.
func nested(t *testing.T, levels int, names ...string) *Snapshot {
	origin := gittest.New(t, t.TempDir())
	origin.Commit(files{"a": "a"})
	tree := origin.Git("rev-parse", "HEAD^{tree}")
	for range levels {
		hash, _ := hex.DecodeString(tree)
		ending := "\x00" + string(hash)
		testfleet.Write(t, filepath.Join(origin.Dir, "tree"), "40000 "+strings.Join(names, ending+"40000 ")+ending)
		tree = origin.Git("hash-object", "-w", "--literally", "-t", "tree", "tree")
	}
	origin.Git("update-ref", "HEAD", origin.Git("commit-tree", "-m", "Nest", tree))
	return fetch(t, open(t.TempDir(), config.GitRemote{URL: origin.Dir}, new(bytes.Buffer)), true)
}

func TestAPathThatIsTooLongIsRefused(t *testing.T) {
	_, err := nested(t, 3, strings.Repeat("d", maxPathBytes/2)).Tree(allKinds(), "master")
	testfleet.ExpectText(t, "the error", fmt.Sprint(err), "a path of more than 4096 bytes")
}

func TestACommitThatIsTooLargeIsRefused(t *testing.T) {
	testfleet.Large(t)
	_, err := nested(t, 8, strings.Split("aabbccddee", "")...).Tree(allKinds(), "master")
	testfleet.ExpectText(t, "many files", fmt.Sprint(err), "more than 1000000 files")

	origin := gittest.New(t, t.TempDir())
	gittest.Write(t, origin.Dir, files{"a": ""})
	testfleet.Must(t, os.Truncate(filepath.Join(origin.Dir, "a"), MaxFileSize+1))
	origin.Commit(nil)
	s := fetch(t, open(t.TempDir(), config.GitRemote{URL: origin.Dir}, new(bytes.Buffer)), true)
	testfleet.ExpectText(t, "a large file", fmt.Sprintf("%.100s", content(s, "master", "a")), "larger than 512 MiB")
}
