package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"brine/internal/config"
	"brine/internal/gitrepo/gittest"
	"brine/internal/value"
	"brine/internal/yaml"
)

type tree = map[string]string

func serve(t *testing.T, dir, settings string, now func() time.Time) *Server {
	t.Helper()
	gittest.Write(t, dir, tree{"master": strings.ReplaceAll("id: m\nroot_dir: $DIR\n"+settings, "$DIR", dir)})
	m, err := config.LoadMaster(dir)
	if err != nil || m.Refused() != nil {
		t.Fatal(err, m)
	}
	return New(m.Sources, slog.New(slog.DiscardHandler), now)
}

// ask sends a request written as "command {load}".
func ask(t *testing.T, s *Server, request string) value.Value {
	t.Helper()
	cmd, fields, _ := strings.Cut(request, " ")
	load, err := yaml.Load([]byte(fields))
	dict, _ := load.(*value.Dict)
	reply, failure := s.Handle(cmd, dict)
	if err != nil || failure != nil {
		t.Fatal(request, err, failure)
	}
	return reply
}

func expect(t *testing.T, s *Server, answers map[string]string) {
	t.Helper()
	for request, want := range answers {
		if got := value.Repr(ask(t, s, request)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", request, got, want)
		}
	}
}

const nothing = "{'data': '', 'dest': ''}"

func digest(text string) string {
	return fmt.Sprintf("{'hash_type': 'sha256', 'hsum': '%x'}", sha256.Sum256([]byte(text)))
}

func TestRoots(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, tree{"one/a": "first", "two/a": "second", "two/d/b?": "b", "one/link": "-> a", "one/x.swp": "", "envs/qa/q": "q"})
	if err := os.Mkdir(filepath.Join(dir, "one/empty"), 0o755); err != nil {
		t.Fatal(err)
	}
	s := serve(t, dir, "file_roots: {base: [$DIR/one, $DIR/two], __env__: [$DIR/envs/__env__]}\nfile_buffer_size: 3\nfile_ignore_glob: '*.swp'", time.Now)
	expect(t, s, map[string]string{
		"_file_envs":                             "['__env__', 'base']",
		"_file_list {saltenv: base}":             "['a', 'd/b?', 'link']",
		"_file_list {saltenv: base, prefix: d/}": "['d/b?']",
		"_file_list {saltenv: qa}":               "['q']",
		"_file_list {saltenv: absent}":           "[]",
		"_dir_list {saltenv: base}":              "['d', 'empty']",
		"_file_list_emptydirs {saltenv: base}":   "['empty']",
		"_symlink_list {saltenv: base}":          "{'link': 'a'}",
		"_file_hash {path: link}":                digest("first"),
		"_file_hash {path: d}":                   "''",
		"_file_hash_and_stat {path: absent}":     "['', None]",
		"_file_find {path: absent}":              "{'path': '', 'rel': ''}",
		"_serve_file {path: a, loc: 0}":          "{'data': b'fir', 'dest': 'a'}",
		"_serve_file {path: ./a, loc: 3}":        "{'data': b'st', 'dest': 'a'}",
		"_serve_file {path: a, loc: 9}":          "{'data': b'', 'dest': 'a'}",
		"_serve_file {path: a, loc: -1}":         nothing,
		"_serve_file {path: '|d/b?'}":            "{'data': b'b', 'dest': 'd/b?'}",
		"_serve_file {path: 'q?saltenv=qa'}":     "{'data': b'q', 'dest': 'q'}",
		"_serve_file {path: x.swp}":              nothing,
	})
	stat := ask(t, s, "_file_find {path: a}").(*value.Dict).Items("stat")
	if len(stat) != 10 || stat[0].(value.Int)&0o170600 != 0o100600 || stat[6] != value.Int(5) {
		t.Errorf("stat = %v", stat)
	}
	if _, err := s.Handle("_pillar", nil); !errors.Is(err, ErrOtherCommand) {
		t.Error("_pillar is not a file request")
	}
}

func TestNothingOutsideTheRootsIsServed(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, tree{
		"secret": "s", "real-other/secret": "s", "real/ok": "ok", "root": "-> real", "lib/f": "f",
		"real/file": "-> ../secret", "real/dir": "-> ../real-other", "real/abs": "-> " + dir + "/secret",
		"real/lib": "-> ../lib", "real/d/loop": "-> ..",
		"envs/feature/x/f": "f", "envs/feature/out": "-> ../..",
	})
	s := serve(t, dir, "file_roots: {base: [$DIR/root, $DIR/lib], __env__: [$DIR/envs/__env__]}", time.Now)
	answers := map[string]string{
		"_file_list":                                        "['f', 'lib/f', 'ok']",
		"_serve_file {path: lib/f}":                         "{'data': b'f', 'dest': 'lib/f'}",
		"_serve_file {path: secret, saltenv: ..}":           nothing,
		"_file_list {saltenv: feature/x}":                   "['f']",
		"_file_list {saltenv: feature/out/real-other}":      "[]",
		"_serve_file {path: secret, saltenv: feature/out/}": nothing,
		"_file_list {saltenv: ../real-other}":               "[]",
	}
	for _, path := range []string{"file", "abs", "dir/secret", "../secret", "d/../../secret", dir + "/secret", "|../secret", "secret?saltenv=..", `ok\0`, ""} {
		answers[`_serve_file {path: "`+path+`"}`] = nothing
		answers[`_file_hash {path: "`+path+`"}`] = "''"
	}
	expect(t, s, answers)
}

func TestAnEditIsHashedAtOnce(t *testing.T) {
	for _, skew := range []time.Duration{0, time.Hour} { // a file just written, and one old enough to cache
		dir := t.TempDir()
		s := serve(t, dir, "file_roots: {base: [$DIR/r]}", func() time.Time { return time.Now().Add(skew) })
		for _, text := range []string{"one", "other"} {
			gittest.Write(t, dir, tree{"r/a": text})
			expect(t, s, map[string]string{"_file_hash {path: a}": digest(text)})
		}
	}
}

func TestGitFS(t *testing.T) {
	dir := t.TempDir()
	main, formula := gittest.New(t, dir+"/main"), gittest.New(t, dir+"/formula")
	first := main.Commit(tree{"salt/a": "1", "salt/l": "-> a", "salt/out": "-> ../secret", "secret": "s"})
	main.Git("tag", "1.0")
	main.Git("branch", "hidden")
	main.Git("branch", "develop")
	main.Commit(tree{"salt/a": "2"})
	formula.Commit(tree{"f": "f"})
	gittest.Write(t, dir, tree{"r/local": "l"})
	t.Setenv("TOKEN", "s3cret")
	_, url := main.ServeHTTPS("deploy", "s3cret")
	s := serve(t, dir, `
fileserver_backend: [roots, gitfs]
file_roots: {base: [$DIR/r]}
gitfs_saltenv_blacklist: [hid.*]
gitfs_remotes:
  - `+url+`:
    - user: deploy
    - password: sdb://env/TOKEN
    - ssl_verify: false
    - root: salt
    - saltenv: [dev: [ref: develop]]
  - file://$DIR/absent
  - file://$DIR/formula:
    - mountpoint: salt://lib/x
    - all_saltenvs: master
`, time.Now)
	expect(t, s, map[string]string{
		"_file_envs":                                   "['1.0', 'base', 'dev']",
		"_file_list":                                   "['a', 'l', 'lib/x/f', 'local', 'out']",
		"_file_list {fsbackend: [-git]}":               "['local']",
		"_file_list {saltenv: hidden}":                 "[]",
		"_dir_list":                                    "['lib/x']",
		"_symlink_list {prefix: l}":                    "{'l': 'a'}",
		"_file_hash_and_stat {path: l}":                "[" + digest("2") + ", [33188]]",
		"_file_hash {path: a, saltenv: dev}":           digest("1"),
		"_file_hash {path: a, saltenv: 1.0}":           digest("1"),
		"_file_hash {path: a, saltenv: " + first + "}": digest("1"),
		"_file_hash {path: lib/x/f, saltenv: dev}":     digest("f"),
		"_serve_file {path: lib/x/f, saltenv: qa}":     nothing,
		"_serve_file {path: a, saltenv: hidden}":       nothing,
		"_serve_file {path: out}":                      nothing,
	})
	main.Commit(tree{"salt/a": "3"})
	if err := s.Update(t.Context()); err == nil || !strings.Contains(err.Error(), "absent is not a git repository") {
		t.Errorf("update: %v", err)
	}
	expect(t, s, map[string]string{"_serve_file {path: a}": "{'data': b'3', 'dest': 'a'}"})
}
