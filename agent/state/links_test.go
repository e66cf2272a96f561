//go:build linux

package state_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/agent/statetest"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// A user who can write in a folder that root manages may leave links there to what is root's.
func TestAUsersLinkGivesThemNothingOfRoots(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("giving links away takes root")
	}
	const user, secret = 4242, "key=hunter2\n"
	for _, call := range [][]string{
		{"state.single", "file.copy", "@ROOT@/home/copy", "source=@ROOT@/home/file", "mode=644"},
		{"state.single", "file.copy", "@ROOT@/home/copy", "source=@ROOT@/home/folder/secret", "mode=644"},
		{"state.single", "file.managed", "@ROOT@/home/copy", "source=@ROOT@/home/file"},
		{"state.single", "file.managed", "@ROOT@/home/copy", "source=@ROOT@/home/file", "template=jinja"},
		{"state.single", "file.managed", "@ROOT@/home/file", "contents=new", "follow_symlinks=False", "show_changes=False"},
		{"state.single", "file.keyvalue", "@ROOT@/home/file", "key=key", "value=new", "test=True"},
		{"state.single", "file.append", "@ROOT@/home/copy", "source=@ROOT@/home/file"},
		{"file.copy", "@ROOT@/home/file", "@ROOT@/home/copy"},
		{"file.truncate", "@ROOT@/home/file", "0"},
		{"file.find", "@ROOT@/home/folder", "delete"},
		{"cp.get_file", "@ROOT@/home/file", "@ROOT@/home/copy"},
	} {
		m := statetest.New(t)
		m.Write("root/etc/secret", secret)
		home, roots := filepath.Join(m.Root, "home"), filepath.Join(m.Root, "etc/secret")
		testfleet.Must(t, errors.Join(os.Chmod(roots, fs.ModeSetuid|0o711), os.Mkdir(home, 0o755), os.Chown(home, user, user)))
		for name, target := range map[string]string{"file": roots, "folder": filepath.Dir(roots)} {
			testfleet.Must(t, errors.Join(os.Symlink(target, filepath.Join(home, name)), os.Lchown(filepath.Join(home, name), user, user)))
		}
		told := value.Repr(m.Call(call[0], call[1:]...).Return)
		copied, _ := os.ReadFile(filepath.Join(home, "copy"))
		left, _ := os.ReadFile(roots)
		link, err := os.Lstat(filepath.Join(home, "file"))
		testfleet.Must(t, err)
		if strings.Contains(told+string(copied), "hunter2") || string(left) != secret || link.Mode()&fs.ModeSetuid != 0 {
			t.Errorf("%v copied %q, left %q and a file of mode %v, and told %s", call, copied, left, link.Mode(), told)
		}
		if refusable := call[0] != "file.find" && link.Mode().Type() == fs.ModeSymlink; refusable && !strings.Contains(told, "belongs to user 4242") {
			t.Errorf("%v does not name the link: %s", call, told)
		}
	}
}
