package config

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"brine/internal/value"
	"brine/internal/yaml"
)

func load(t *testing.T, role, text string) *Common {
	t.Helper()
	if role == roleMaster {
		return &master(t, text).Common
	}
	return &minion(t, text).Common
}

func TestClasses(t *testing.T) {
	for _, c := range []struct{ role, text, notice, refusal string }{
		{roleMaster, "worker_threads: 20", "", ""},
		{roleMaster, "my_own: {a: 1}", "", ""},
		{roleMaster, "user: ops\nssl: false\ntransport: zeromq\nopen_mode: false", "", ""},
		{roleMinion, "schedule: {__mine_interval: {minutes: 60}}", "", ""},
		{roleMinion, "schedule:\n  nightly:\n    function: f\n    hours: x", ":4: schedule:nightly: this job will not run: hours", ""},
		{roleMaster, "schedule: {nightly: {function: f, hours: 1, returner: x}}", "brine lacks returners", ""},
		{roleMinion, "\nsource_ret_port: 5", ":2: source_ret_port: brine does not honour", ""},
		{roleMinion, "master_type: distributed", "uses 'failover' instead", ""},
		{roleMinion, "ret_port: 1", "a setting of the master", ""},
		{roleMinion, "mastr: a", "did you mean master?", ""},
		{roleMinion, "Master-Finger: a", "did you mean master_finger?", ""},
		{roleMinion, "stop_grace: 1", "indent it under brine:", ""},
		{roleMaster, "minimum_auth_version: 0", "minimum_auth_version: brine does not honour", ""},
		{roleMaster, "gitfs_password: sdb://env/UNSET", "UNSET is empty", ""},
		{roleMaster, "fileserver_backend: [roots, s3fs]", "but not 's3fs'", ""},
		{roleMaster, "minimum_auth_version: 4", "", "minimum_auth_version"},
		{roleMaster, "client_acl_blacklist: {users: [bob]}", "", ":1: client_acl_blacklist"},
		{roleMaster, "user: salt", "", "start it as 'salt'"},
		{roleMaster, "ssl: {}", "", "TLS"},
		{roleMaster, "minion_data_cache: false", "", "kept on disk"},
		{roleMaster, "auto_accept: 'False'", "", "without quotes"},
		{roleMaster, "auto_accept: 1", "", "True or False"},
		{roleMaster, "pillar_roots:\n  base: /srv/pillar", "", ":2: pillar_roots:base: expected a list"},
		{roleMaster, "ext_pillar: [git: ['main http://h/p': [user: u, password: p]]]", "", "plain http"},
		{roleMaster, "ext_pillar: [git: ['main https://h/p': [rot: x]]]", "", "no parameter 'rot'"},
		{roleMinion, "transport: tcp", "", "only zeromq"},
		{roleMinion, "sudo_user: app", "", "sudo_user"},
		{roleMinion, "disable_modules: [cmd]", "", "disable_modules"},
		{roleMinion, "master_type: func\nmaster: mod.fun", "", "cannot run a function"},
	} {
		loaded := load(t, c.role, c.text)
		for _, check := range []struct {
			got  []Notice
			want string
		}{{loaded.Notices, c.notice}, {loaded.Refusals, c.refusal}} {
			if len(check.got) != min(len(check.want), 1) || check.want != "" && !strings.Contains(check.got[0].Error(), check.want) {
				t.Errorf("%s: got %v, want %q", c.text, check.got, check.want)
			}
		}
	}
}

func TestEveryDefaultWrittenOutIsSilent(t *testing.T) {
	for _, role := range []string{roleMaster, roleMinion} {
		loaded := load(t, role, yaml.Dump(saltDefaults("common", role), yaml.DumpOptions{}))
		equal(t, role, append(loaded.Notices, loaded.Refusals...), nil)
	}
}

// classes sorts every setting that Salt or brine knows by asking the readers of both roles.
func classes(t *testing.T) (honoured, refused []string) {
	t.Helper()
	for role, read := range map[string]func(*reader){
		roleMaster: func(r *reader) { r.master() },
		roleMinion: func(r *reader) { r.minion() },
	} {
		r, err := newReader(t.TempDir(), role, testHost())
		if err != nil {
			t.Fatal(err)
		}
		read(r)
		for key := range r.read {
			honoured = append(honoured, strings.TrimPrefix(key, "brine:"))
		}
		for _, key := range append(value.Strings(value.Tuple(r.defaults.Keys())), strings.Fields(withoutDefault)...) {
			if r.unsafeToIgnore(key, value.Str("x")) != "" || r.unsafeToIgnore(key, value.Bool(false)) != "" {
				refused = append(refused, key)
			}
		}
	}
	return honoured, refused
}

// documented returns the names in the first column of the tables under a heading. GIT_ stands for both prefixes.
func documented(manual, heading string) (names []string) {
	_, section, _ := strings.Cut(manual, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, row := range regexp.MustCompile(`(?m)^\| ([^|]*)`).FindAllStringSubmatch(section, -1) {
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(row[1], -1) {
			if rest, ok := strings.CutPrefix(name[1], "GIT_"); ok {
				names = append(names, "gitfs_"+rest, "git_pillar_"+rest)
			} else {
				names = append(names, name[1])
			}
		}
	}
	return names
}

func TestTheManualListsEachClass(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	honoured, refused := classes(t)
	for heading, keys := range map[string][]string{
		"Honoured settings":           honoured,
		"Settings that stop a daemon": refused,
		"Settings with no meaning":    strings.Fields(harmless),
	} {
		listed := documented(string(manual), heading)
		for _, key := range slices.Concat(keys, listed) {
			if inCode, inManual := slices.Contains(keys, key), slices.Contains(listed, key); inCode != inManual {
				t.Errorf("%s: %s is in the code: %v; in docs/configuration.md: %v", heading, key, inCode, inManual)
			}
		}
	}
}
