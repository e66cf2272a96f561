//go:build linux

package safefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	"brine/internal/testfleet"
)

const stranger = 4242

func modeOf(t *testing.T, path string) string {
	info, err := os.Lstat(path)
	testfleet.Must(t, err)
	return FormatMode(info.Mode())
}

func contentOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	testfleet.Must(t, err)
	return string(content)
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("giving files away takes root")
	}
}

// spy is content that looks around while it is being written.
type spy func()

func (s spy) Read([]byte) (int, error) {
	s()
	return 0, io.EOF
}

func TestADraftIsPrivateAndTheOldFileWhole(t *testing.T) {
	dir := t.TempDir()
	path, drafts := filepath.Join(dir, "f"), 0
	testfleet.Must(t, os.WriteFile(path, []byte("old"), 0o644))
	testfleet.Must(t, Write(path, io.MultiReader(strings.NewReader("new"), spy(func() {
		testfleet.Expect(t, "the file meanwhile", contentOf(t, path), "old")
		found, _ := filepath.Glob(filepath.Join(dir, ".brine-*"))
		for _, draft := range found {
			drafts++
			testfleet.Expect(t, "the draft's mode", modeOf(t, draft), "0600")
		}
	})), Perms{Mode: new(fs.FileMode(0o640))}, true))
	testfleet.Expect(t, "afterwards", []any{drafts, contentOf(t, path), modeOf(t, path)}, "[1 new 0640]")
}

func TestAFailedWriteLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	testfleet.Must(t, os.WriteFile(path, []byte("old"), 0o600))
	testfleet.ExpectError(t, "writing", Write(path, iotest.ErrReader(io.ErrUnexpectedEOF), Perms{}, true), io.ErrUnexpectedEOF)
	entries, _ := os.ReadDir(dir)
	testfleet.Expect(t, "afterwards", []any{len(entries), contentOf(t, path)}, "[1 old]")
}

func TestReplaceKeepsAttributes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	testfleet.Must(t, os.WriteFile(path, nil, 0o600))
	// Owner rw, user 4242 rw, group none, mask rw, others none.
	acl := "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\x92\x10\x00\x00" + "\x04\x00\x00\x00\xff\xff\xff\xff" +
		"\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	attributes := map[string]string{"user.note": "kept", accessList: acl}
	for name, content := range attributes {
		if err := unix.Setxattr(path, name, []byte(content), 0); err != nil {
			t.Skipf("%s cannot be set here: %v", name, err)
		}
	}
	testfleet.Must(t, Replace(path, []byte("new"), Perms{Mode: new(fs.FileMode(0o644))}))
	testfleet.Expect(t, "the mode", modeOf(t, path), "0660")
	for name, content := range attributes {
		buffer := make([]byte, 100)
		size, err := unix.Getxattr(path, name, buffer)
		testfleet.Must(t, err)
		testfleet.Expect(t, name, string(buffer[:size]), content)
	}
}

func TestLinksAreResolvedAsTheSystemDoes(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	testfleet.Must(t, os.MkdirAll(filepath.Join(dir, "a/b"), 0o700))
	for name, target := range map[string]string{"deep": "a/b", "a/up": "../deep/f", "whole": filepath.Join(dir, "a/up"), "loop": "loop"} {
		testfleet.Must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	for path, real := range map[string]string{"whole": "a/b/f", "deep/../x": "a/x", "deep/": "a/b", "deep/..": "a"} {
		place, err := Locate(dir+"/"+path, true)
		testfleet.Must(t, err)
		place.Close()
		testfleet.Expect(t, path, place.Path, filepath.Join(dir, real))
	}
	testfleet.ExpectError(t, "a loop", Replace(filepath.Join(dir, "loop"), nil, Perms{}), unix.ELOOP)
}

func TestRootFollowsAUsersLinkOnlyToWhatIsTheirs(t *testing.T) {
	needRoot(t)
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"etc/secret", "home/own"} {
		testfleet.Must(t, errors.Join(MakeDirs(filepath.Dir(in(name)), Perms{}), Replace(in(name), []byte("old"), Perms{})))
	}
	theirs := Perms{UID: new(stranger)}
	testfleet.Must(t, SetPerms(in("home/own"), theirs, false))
	for name, target := range map[string]string{"home/file": "../etc/secret", "home/dir": "../etc", "home/new": "../etc/new", "home/fine": "own"} {
		testfleet.Must(t, Symlink(target, in(name), theirs))
	}
	for what, err := range map[string]error{
		"write": Replace(in("home/file"), nil, Perms{}), "write below": Replace(in("home/dir/secret"), nil, Perms{}), "create": Replace(in("home/new"), nil, Perms{}),
		"chown": SetPerms(in("home/file"), theirs, true), "remove": Remove(in("home/dir/secret")), "mkdir": MakeDirs(in("home/dir/sub"), theirs),
	} {
		if _, refused := errors.AsType[*PlantedLinkError](err); !refused {
			t.Errorf("%s gave %v", what, err)
		}
	}
	testfleet.Must(t, Replace(in("home/fine"), []byte("new"), Perms{}))
	testfleet.Must(t, Walk(t.Context(), in("home"), func(e Entry) error { return e.SetPerms(Perms{UID: new(stranger + 1), Mode: new(fs.ModePerm)}) }))
	secret, err := os.Stat(in("etc/secret"))
	testfleet.Must(t, err)
	owner, _ := Owner(secret)
	testfleet.Expect(t, "afterwards", []any{owner, secret.Mode()&0o111 == 0, contentOf(t, in("etc/secret")), contentOf(t, in("home/own"))}, "[0 true old new]")
}

func TestAWalkEntersNoLinkThatIsSwappedIn(t *testing.T) {
	dir := t.TempDir()
	testfleet.Must(t, errors.Join(os.Mkdir(dir+"/a", 0o700), os.MkdirAll(dir+"/b/inner", 0o700)))
	err := Walk(t.Context(), dir, func(e Entry) error {
		if e.Depth > 1 {
			t.Errorf("the walk reached %s", e.Path)
		}
		return errors.Join(os.Remove(dir+"/a"), os.Symlink("b", dir+"/a"))
	})
	if err == nil || !strings.Contains(err.Error(), "was replaced") {
		t.Errorf("the walk gave %v", err)
	}
}
