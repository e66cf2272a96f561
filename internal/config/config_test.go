package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"brine/internal/value"
)

func testHost() host {
	return host{
		name:      func(string) string { return "Web01.Example.test" },
		user:      func() string { return "ops" },
		lookupEnv: func(name string) (string, bool) { return "s3cret", name == "TOKEN" },
	}
}

// folder writes files, given as name and content in turn. $DIR stands for the folder.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(files[i+1], "$DIR", dir)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func master(t *testing.T, text string, more ...string) *Master {
	t.Helper()
	m, err := loadMaster(folder(t, append(more, "master", text)...), testHost())
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func minion(t *testing.T, text string, more ...string) *Minion {
	t.Helper()
	m, err := loadMinion(folder(t, append(more, "minion", text)...), testHost())
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func TestDefaults(t *testing.T) {
	m := master(t, "# nothing\n")
	equal(t, "ports", []int{m.PublishPort, m.RetPort}, []int{4505, 4506})
	equal(t, "paths", []string{m.PKIDir, m.SockDir, m.LogFile}, []string{"/etc/salt/pki/master", "/var/run/salt/master", "/var/log/salt/master"})
	equal(t, "keep jobs", m.KeepJobs, 24*time.Hour)
	equal(t, "brine", m.Brine, MasterBrine{7 * 24 * time.Hour, 1_000_000, 10_000, 500, 500, 0, ""})
	n := minion(t, "")
	equal(t, "masters", n.Masters, []MasterAddress{{"salt", "salt", 4506}})
	equal(t, "publish port", n.PublishPort, 0)
	equal(t, "ipv6", n.IPv6, nil)
	equal(t, "wait set", n.AcceptanceWaitTimeSet, false)
	equal(t, "notices", len(m.Notices)+len(m.Refusals)+len(n.Notices)+len(n.Refusals), 0)
}

// The expected paths are those that Salt 3008.2 resolves.
func TestPathsGoUnderRootDir(t *testing.T) {
	for _, c := range []struct{ settings, pki, sock, log string }{
		{"", "/r/etc/salt/pki/master", "/r/var/run/salt/master", "/r/var/log/salt/master"},
		{"pki_dir: /r/pki\nsock_dir: s\nlog_dir: /l", "/r/pki", "/r/s", "/r/l/master"},
		{"pki_dir: /rr/pki\ncachedir: /c\nlog_dir: /l\nlog_file: m.log", "/r/rr/pki", "/r/c/.salt-unix", "/r/l/m.log"},
	} {
		m := master(t, "root_dir: /r\n"+c.settings)
		equal(t, c.settings, []string{m.PKIDir, m.SockDir, m.LogFile}, []string{c.pki, c.sock, c.log})
		equal(t, "opts", m.Opts.Str("pki_dir"), c.pki)
	}
}

func TestIncludesReplaceTheMainFileAndMergeWithEachOther(t *testing.T) {
	m := master(t, "own: {main: 1}\ntimeout: 1\ninclude: [extra/*, absent]\n",
		"master.d/a.conf", "own: {a: 1, list: [1]}\ntimeout: 2\nlog_level: info",
		"master.d/b.conf", "\ufeffown: {b: 1, list: [2]}\r\n",
		"master.d/.#b.conf", "[", "master.d/b.conf.bak", "[",
		"extra/x", "include: ../nested\ntimeout: 3", "nested", "timeout: 4.5")
	equal(t, "own", value.Repr(m.Opts.Get("own")), "{'a': 1, 'list': [1, 2], 'b': 1}")
	equal(t, "timeout", m.Timeout, 4500*time.Millisecond)
	equal(t, "file level", m.LogLevelLogfile, slog.LevelInfo)
	if len(m.Notices) != 1 || !strings.Contains(m.Notices[0].Message, "'absent' matches no files") {
		t.Errorf("notices = %v", m.Notices)
	}
}

func TestErrorsGiveFileLineAndKey(t *testing.T) {
	for _, c := range []struct{ main, extra, want string }{
		{"a: 1\nret_port: abc", "", "master:2: ret_port: expected a whole number from 0 to 65535, but found 'abc'"},
		{"ret_port: 1", "\n\nret_port: 70000", "x.conf:3: ret_port: expected"},
		{"a:\n\tb: 1", "", "master:2: a tab is used as indentation"},
		{"a: 1\na: 2", "", "master:2: found conflicting ID 'a'"},
		{"# c\ninterface:0.0.0.0", "", "master:2: expected 'key: value' lines"},
		{"brine:\n  max_pending_keys: 1\n  history_max_ege: 1", "", "master:3: brine:history_max_ege: unknown setting; did you mean history_max_age?"},
		{"brine:\n  history_max_age: 7d", "", "master:2: brine:history_max_age: expected a number of seconds"},
		{"", "include: x.conf", "x.conf includes itself"},
	} {
		_, err := loadMaster(folder(t, "master", c.main, "master.d/x.conf", c.extra), testHost())
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.main, err, c.want)
		}
	}
}

func TestMasterAddresses(t *testing.T) {
	m := minion(t, "master_port: '4606'\nmaster: [a.example, 'b:1', '[::1]:2', '2001:db8:0::1', '[::2]', 'a.example:4606']")
	equal(t, "masters", m.Masters, []MasterAddress{
		{"a.example", "a.example", 4606}, {"b:1", "b", 1}, {"[::1]:2", "::1", 2}, {"2001:db8:0::1", "2001:db8::1", 4606}, {"[::2]", "::2", 4606},
	})
	for _, bad := range []string{"a,b", "a:x", "a:0", "tcp://a", "''", "{a: b}"} {
		if err := minion(t, "master: "+bad).Refused(); err == nil || !strings.Contains(err.Error(), "minion:1: master: ") {
			t.Errorf("master: %s gave %v", bad, err)
		}
	}
}

func TestID(t *testing.T) {
	for _, c := range []struct{ settings, cached, want string }{
		{"id: 007", "old", "7"},
		{"", "\ufeffold\r\nmore", "old"},
		{"", "localhost", "Web01.Example.test"},
		{"minion_id_caching: false\nminion_id_lowercase: true", "old", "web01.example.test"},
		{"minion_id_remove_domain: true", "", "Web01"},
		{"minion_id_remove_domain: TEST", "", "Web01.Example"},
		{"id: a\nappend_domain: b.c", "", "a.b.c"},
	} {
		equal(t, c.settings, minion(t, "root_dir: $DIR\n"+c.settings, "etc/salt/minion_id", c.cached).ID, c.want)
	}
	equal(t, "master", master(t, "root_dir: $DIR", "etc/salt/minion_id", "old").ID, "old_master")
}

func TestIDIsCachedOnlyWhenAsked(t *testing.T) {
	m := minion(t, "root_dir: $DIR")
	file := filepath.Join(m.Dir, "etc/salt/minion_id")
	equal(t, "after loading", cachedID(file), "")
	if err := m.CacheID(); err != nil {
		t.Fatal(err)
	}
	equal(t, "after caching", cachedID(file), "Web01.Example.test")
}

func TestABrokenGrainsFileIsRefused(t *testing.T) {
	equal(t, "a good file", minion(t, "", "grains", "a: 1").Refused(), nil)
	if err := minion(t, "", "grains", "a: 1\n\tb: 2").Refused(); err == nil || !strings.Contains(err.Error(), "grains:2: a tab") {
		t.Errorf("a broken grains file gave %v", err)
	}
}

func TestGitRemotes(t *testing.T) {
	m := master(t, `
fileserver_backend: [git, roots]
gitfs_base: main
gitfs_saltenv:
  - dev: [{ref: develop}, {root: a}]
gitfs_remotes:
  - https://h/a.git
  - https://h/b.git:
    - user: u
    - password: sdb://env/TOKEN
    - mountpoint: salt://x/y/
    - saltenv:
      - dev: [{root: b}]
ext_pillar:
  - git:
    - __env__ git@h:p.git:
      - root: pillar
`)
	equal(t, "notices", append(m.Notices, m.Refusals...), nil)
	a, b, p := m.Sources.GitFS[0], m.Sources.GitFS[1], m.Sources.ExtPillar[0].Git[0]
	equal(t, "first", []string{a.Base, a.Password, *a.Saltenvs["dev"].Root}, []string{"main", "", "a"})
	equal(t, "second", []string{b.Password, b.Mountpoint, *b.Saltenvs["dev"].Ref, *b.Saltenvs["dev"].Root}, []string{"s3cret", "x/y", "develop", "b"})
	equal(t, "pillar", []string{p.Branch, p.URL, p.Root, p.Base}, []string{AnyEnv, "git@h:p.git", "pillar", "master"})
}

func TestAnyEnvCannotLeaveItsFolder(t *testing.T) {
	roots := Roots{{AnyEnv, []string{"/srv/__env__/salt"}}}
	dirs, _ := roots.Dirs("dev")
	equal(t, "dev", dirs, []string{"/srv/dev/salt"})
	for _, env := range []string{"..", "../etc", "a/../..", "/etc", "", ".", "./"} {
		if dirs, found := roots.Dirs(env); found {
			t.Errorf("%q gave %v", env, dirs)
		}
	}
}
