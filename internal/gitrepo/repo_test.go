package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"brine/internal/config"
	"brine/internal/gitrepo/gittest"
)

type files = map[string]string

func allKinds() []string { return []string{"branch", "tag", "sha"} }

func open(cache string, remote config.GitRemote, log *bytes.Buffer) *Repo {
	remote.Refspecs = []string{"+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"}
	return NewSet(cache, slog.New(slog.NewTextHandler(log, nil)), time.Now).Add(remote)
}

func content(s *Snapshot, ref, name string) string {
	tree, err := s.Tree(allKinds(), ref)
	if err != nil {
		return err.Error()
	}
	file, found := View{Tree: tree}.Find(name)
	if !found {
		return "absent"
	}
	data, err := file.Read()
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func fetch(t *testing.T, repo *Repo, wantChange bool) *Snapshot {
	t.Helper()
	if changed, err := repo.Fetch(t.Context()); err != nil || changed != wantChange {
		t.Fatalf("fetch: changed %v, %v", changed, err)
	}
	return repo.State().Snapshot
}

func expect(t *testing.T, s *Snapshot, ref, name, want string) {
	t.Helper()
	if got := content(s, ref, name); got != want {
		t.Errorf("%s:%s = %q, want %q", ref, name, got, want)
	}
}

// followHistory takes a remote through all that happens to one.
func followHistory(t *testing.T, origin gittest.Repo, remote config.GitRemote) {
	t.Helper()
	cache := t.TempDir()
	repo := open(cache, remote, new(bytes.Buffer))
	expect(t, fetch(t, repo, true), "master", "a", fs.ErrNotExist.Error())
	first := origin.Commit(files{"a": "1"})
	origin.Git("tag", "-a", "-m", "One", "v1")
	origin.Git("checkout", "-q", "-b", "feature/x")
	origin.Commit(files{"a": "x"})
	origin.Git("checkout", "-q", "master")
	old := fetch(t, repo, true)
	origin.Commit(files{"a": "2"})
	now := fetch(t, repo, true)
	expect(t, old, "master", "a", "1")
	for ref, want := range (files{"master": "2", "v1": "1", "feature/x": "x", first: "1", first[:9]: "1"}) {
		expect(t, now, ref, "a", want)
	}
	origin.Git("commit", "-q", "--amend", "-m", "Rewritten")
	origin.Commit(files{"a": "3"})
	origin.Git("branch", "-D", "feature/x")
	origin.Git("reflog", "expire", "--expire=now", "--all")
	origin.Git("gc", "-q", "--prune=now")
	now = fetch(t, repo, true)
	expect(t, now, "master", "a", "3")
	expect(t, now, "feature/x", "a", fs.ErrNotExist.Error())
	if err := os.RemoveAll(cache); err != nil {
		t.Fatal(err)
	}
	expect(t, fetch(t, repo, false), "v1", "a", "1")
}

func TestFileRemote(t *testing.T) {
	origin := gittest.New(t, t.TempDir())
	followHistory(t, origin, config.GitRemote{URL: "file://" + origin.Dir})
}

func TestHTTPSRemote(t *testing.T) {
	origin := gittest.New(t, t.TempDir())
	_, url := origin.ServeHTTPS("deploy", "s3cret")
	followHistory(t, origin, config.GitRemote{URL: url, User: "deploy", Password: "s3cret"})

	var log bytes.Buffer
	withPassword := func(password string) string { return strings.Replace(url, "://", "://deploy:"+password+"@", 1) }
	fetch(t, open(t.TempDir(), config.GitRemote{URL: withPassword("s3cret")}, &log), true)
	for want, remote := range map[string]config.GitRemote{
		"authentication required": {URL: withPassword("s3cret-not")},
		"certificate":             {URL: withPassword("s3cret"), SSLVerify: true},
		"not found":               {URL: withPassword("s3cret") + "-absent"},
		"not a git address":       {URL: withPassword("s3cret/%")},
	} {
		if _, err := open(t.TempDir(), remote, &log).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if log.Len() == 0 || strings.Contains(log.String(), "s3cret") {
		t.Errorf("the log is empty or shows the password:\n%s", &log)
	}
}

func TestSSHRemote(t *testing.T) {
	origin, home := gittest.New(t, t.TempDir()), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	access := origin.ServeSSH("open sesame")
	gittest.Write(t, home, files{".ssh/id_ed25519": access.PrivateKey, "locked": access.LockedKey})
	remote := config.GitRemote{URL: access.URL}
	fails := func(remote config.GitRemote, want string) {
		t.Helper()
		if _, err := open(t.TempDir(), remote, new(bytes.Buffer)).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	fails(remote, "add it with ssh-keyscan")
	gittest.Write(t, home, files{".ssh/known_hosts": access.KnownHosts})
	followHistory(t, origin, remote)
	remote.PrivateKey = filepath.Join(home, "locked")
	fails(remote, "passphrase protected")
	remote.Passphrase = "open sesame"
	remote.URL += "-absent" // the server says so only to one who has signed in
	fails(remote, "no such repository")
}

func TestASilentServerDoesNotHoldAFetch(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	for _, scheme := range []string{"ssh", "https"} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := open(t.TempDir(), config.GitRemote{URL: scheme + "://" + listener.Addr().String() + "/x"}, new(bytes.Buffer)).Fetch(ctx)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", scheme, err)
		}
	}
}

func TestARemoteThatIsDownKeepsItsRevisionOverARestart(t *testing.T) {
	origin, cache := gittest.New(t, t.TempDir()), t.TempDir()
	origin.Commit(files{"a": "good"})
	server, url := origin.ServeHTTPS("", "")
	var log bytes.Buffer
	before := open(cache, config.GitRemote{URL: url}, &log).Current(t.Context())
	server.Close()
	after := open(cache, config.GitRemote{URL: url}, &log).Current(t.Context())
	if before.Err != nil || after.Err == nil || !after.Fetched.Equal(before.Fetched) || !strings.Contains(log.String(), "age=") {
		t.Fatalf("before %+v, after %+v, log %s", before, after, &log)
	}
	expect(t, after.Snapshot, "master", "a", "good")
}

func TestAFetchThatBreaksOffChangesNothing(t *testing.T) {
	origin := gittest.New(t, t.TempDir())
	origin.Commit(files{"a": "old"})
	server, url := origin.ServeHTTPS("", "")
	var cut atomic.Bool
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		whole := httptest.NewRecorder()
		server.Config.Handler.ServeHTTP(whole, request)
		if cut.Load() && request.Method == http.MethodPost {
			whole.Body.Truncate(whole.Body.Len() / 2)
		}
		maps.Copy(w.Header(), whole.Header())
		_, _ = whole.Body.WriteTo(w)
	}))
	defer flaky.Close()
	repo := open(t.TempDir(), config.GitRemote{URL: strings.Replace(url, server.URL, flaky.URL, 1)}, new(bytes.Buffer))
	fetch(t, repo, true)
	noise := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	origin.Commit(files{"a": "new", "noise": string(noise)})
	cut.Store(true)
	if _, err := repo.Fetch(t.Context()); err == nil {
		t.Fatal("half a pack passed for a whole one")
	}
	expect(t, repo.State().Snapshot, "master", "a", "old")
	leftovers := filepath.Join(repo.dir, "objects/pack/tmp_*")
	gittest.Write(t, repo.dir, files{"objects/pack/tmp_pack_crash": ""})
	partial, _ := filepath.Glob(leftovers)
	for _, path := range partial {
		_ = os.Chtimes(path, time.Time{}, time.Now().Add(-2*fetchTimeout))
	}
	cut.Store(false)
	expect(t, fetch(t, repo, true), "master", "noise", string(noise))
	if left, _ := filepath.Glob(leftovers); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestRedact(t *testing.T) {
	for address, want := range (files{
		"https://token@h/r": "https://h/r", "https://u:p/@w@h/r": "https://h/r", "https://h/r@v1": "https://h/r@v1",
		"ssh://git@h/r": "ssh://git@h/r", "git@h:r": "git@h:r",
	}) {
		if got := Redact(address); got != want {
			t.Errorf("%s: got %s", address, got)
		}
	}
}

func TestLinksStayInTheRepository(t *testing.T) {
	origin := gittest.New(t, t.TempDir())
	origin.Commit(files{
		"d/a": "a", "d/up": "-> ../top", "top": "top", "dir": "-> d", "chain": "-> dir/./a",
		"loop": "-> loop", "out": "-> ../top", "abs": "-> /top",
	})
	s := fetch(t, open(t.TempDir(), config.GitRemote{URL: origin.Dir}, new(bytes.Buffer)), true)
	for name, want := range (files{"d/up": "top", "dir/a": "a", "chain": "a", "loop": "absent", "out": "absent", "abs": "absent", "d": "absent"}) {
		expect(t, s, "master", name, want)
	}
}

func TestSavedRefsOfVersion1(t *testing.T) {
	saved, fetched, err := loadRefs("testdata/v1")
	if names := (&Snapshot{refs: saved}).Names(allKinds()); err != nil || fetched.Year() != 2026 || !slices.Equal(names, []string{"master"}) {
		t.Errorf("got %v, %v, %v", names, fetched, err)
	}
}

func TestPacksAreMergedUnderTheirReaders(t *testing.T) {
	var log bytes.Buffer
	origin := gittest.New(t, t.TempDir())
	repo := open(t.TempDir(), config.GitRemote{URL: origin.Dir}, &log)
	var snapshots []*Snapshot
	var commits []string
	for i := range packsToMerge + 2 {
		commits = append(commits, origin.Commit(map[string]string{"early": fmt.Sprint("e", i), "late": fmt.Sprint("l", i)}))
		snapshots = append(snapshots, fetch(t, repo, true))
		expect(t, snapshots[i], "master", "early", fmt.Sprint("e", i))
	}
	if packs, _ := filepath.Glob(repo.dir + "/objects/pack/*"); len(packs) != 2*3 || log.Len() > 0 {
		t.Errorf("want 3 packs with their indexes, got %q\n%s", packs, &log)
	}
	expect(t, snapshots[2], commits[1], "late", "l1")
	for i, snapshot := range snapshots {
		expect(t, snapshot, "master", "late", fmt.Sprint("l", i))
	}
}
