package pillar

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"brine/internal/config"
	"brine/internal/files"
	"brine/internal/gitrepo/gittest"
	"brine/internal/value"
	"brine/internal/yaml"
)

type texts = map[string]string

const topOfA = "base: {'*': [a]}"

// compiler configures a master in dir, which $DIR stands for. Its pillar is in base/ unless settings say otherwise.
func compiler(t testing.TB, dir, settings string, log *slog.Logger) *Compiler {
	t.Helper()
	gittest.Write(t, dir, texts{
		"master":          fmt.Sprintf("id: m\nroot_dir: %q\npillar_roots: {base: [%q]}", dir, dir+"/base"),
		"master.d/c.conf": strings.ReplaceAll(settings, "$DIR", dir),
	})
	m, err := config.LoadMaster(dir)
	if err != nil || m.Refused() != nil {
		t.Fatal(err, m)
	}
	return New(m.Sources, Options{Log: log, Files: files.New(m.Sources, slog.New(slog.DiscardHandler), time.Now)})
}

func parse(t testing.TB, text string) *value.Dict {
	t.Helper()
	v, err := yaml.Load([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v.(*value.Dict)
}

func readJSON(t *testing.T, path string) value.Value {
	t.Helper()
	data, _ := os.ReadFile(path)
	v, err := value.DecodeJSON(string(data))
	if err != nil {
		t.Fatal(path, err)
	}
	return v
}

func asTexts(d *value.Dict) texts {
	all := texts{}
	for name, text := range d.All() {
		all[value.Text(name)] = value.Text(text)
	}
	return all
}

// commitBranches makes repositories of a map from "repository/branch" to files.
func commitBranches(t *testing.T, dir string, branches *value.Dict) {
	for name, content := range branches.All() {
		repository, branch, _ := strings.Cut(value.Text(name), "/")
		repo := gittest.New(t, filepath.Join(dir, repository))
		repo.Git("switch", "-q", "--orphan", branch)
		repo.Commit(asTexts(content.(*value.Dict)))
	}
}

// Each answer in recorded.json is that of Salt 3008.2's master, key order included, except that file_tree is sorted.
func TestRecordedAnswers(t *testing.T) {
	for _, item := range readJSON(t, "testdata/recorded.json").(*value.List).Items {
		c := item.(*value.Dict)
		t.Run(c.Str("Name"), func(t *testing.T) {
			dir, request := t.TempDir(), c.Dict("Request")
			gittest.Write(t, dir, asTexts(c.Dict("Files")))
			commitBranches(t, dir, c.Dict("Git"))
			result := compiler(t, dir, c.Str("Config"), nil).Compile(t.Context(), Request{
				ID: "web01", Grains: parse(t, "{os: Debian, ipv4: [10.1.1.1], id: impostor}"),
				Saltenv: request.Str("Saltenv"), Pillarenv: request.Str("Pillarenv"), Override: request.Dict("Override"),
			})
			if got, want := value.Repr(result.Data), value.Repr(c.Get("Want")); got != want {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
		})
	}
}

const caseGrains = `{host: web01, domain: example.test, fqdn: web01.example.test, kernel: Linux, os: Debian, os_family: Debian,
  osrelease: '12', osmajorrelease: 12, oscodename: bookworm, osfinger: Debian-12, osarch: amd64, cpuarch: x86_64,
  num_cpus: 4, mem_total: 8192, roles: [web, cache], site: {dc: ams, rack: 7}}`

// Each folder of cases holds a tree and Salt 3008.2's answer, or the words that its failure must mention.
func TestTrees(t *testing.T) {
	dirs, _ := filepath.Glob("testdata/cases/*")
	if len(dirs) == 0 {
		t.Fatal("no cases")
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			var log bytes.Buffer
			settings, _ := os.ReadFile(dir + "/config.yaml")
			c := compiler(t, t.TempDir(), fmt.Sprintf("pillar_roots: {base: [%s/pillar]}\n%s", dir, settings), slog.New(slog.NewTextHandler(&log, nil)))
			result := c.Compile(t.Context(), Request{ID: "web01.example.test", Grains: parse(t, caseGrains).Update(c.sources.Opts.Dict("grains"))})
			want := readJSON(t, dir+"/expected.json").(*value.Dict)
			for _, word := range value.Strings(want.Get("mentions")) {
				if len(result.Errors()) == 0 || !strings.Contains(log.String(), word) {
					t.Errorf("errors %q and log do not mention %s:\n%s", result.Errors(), word, &log)
				}
			}
			got, _ := value.DecodeJSON(value.JSON(result.Data))
			if !want.Bool("fails") && value.Digest(got) != value.Digest(want.Get("return")) {
				t.Errorf("\n got %s\nwant %s\n%s", value.Repr(got), value.Repr(want.Get("return")), &log)
			}
		})
	}
}

func TestWhatSaltWouldSkipOrCrashOnIsAnError(t *testing.T) {
	for _, c := range []struct{ id, settings, top, want string }{
		{"a", "ext_pillar: [vault: x]", "", "ext_pillar vault: brine does not have"},
		{"a", "ext_pillar: [git: [master file://$DIR/absent]]", "", "is not a git repository"},
		{"a", "ext_pillar: [cmd_yaml: echo text]", "", "not a dictionary"},
		{"a;touch x", "ext_pillar: [cmd_yaml: echo %s]", "", "not safe to put in a command"},
		{"../b", "ext_pillar: [file_tree: {root_dir: $DIR}]", "", "not the name of a folder"},
		{"a", "", "base: {x: [match: range, a]}", "target type 'range'"},
		{"a", "", "base: {'(': [match: pcre, a]}", "bad regular expression"},
		{"a", "", "base:\n\t'*': [a]", "top.sls:2: a tab is used as indentation"},
	} {
		dir := t.TempDir()
		gittest.Write(t, dir, texts{"base/top.sls": c.top})
		errs := compiler(t, dir, c.settings, nil).Compile(t.Context(), Request{ID: c.id}).Errors()
		if len(errs) != 1 || !strings.Contains(errs[0], c.want) {
			t.Errorf("got %q, want %s", errs, c.want)
		}
	}
}

func TestACancelledCompileIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if errs := compiler(t, t.TempDir(), "ext_pillar: [cmd_yaml: sleep 60]", nil).Compile(ctx, Request{ID: "a"}).Errors(); len(errs) == 0 {
		t.Error("an unfinished pillar passed for a whole one")
	}
}

func TestTop(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, texts{"base/top.sls": "base: {'os:x': [b, match: grain, order: 1], '*': [a, a]}"})
	top, errs := compiler(t, dir, "", nil).Top(t.Context(), Request{ID: "a"})
	if got := value.Repr(top); errs != nil || got != "{'base': {'*': ['a'], 'os:x': [{'match': 'grain'}, 'b']}}" {
		t.Errorf("got %s, %v", got, errs)
	}
}

func TestDecryptPillar(t *testing.T) {
	if _, err := exec.LookPath("gpg"); err != nil {
		t.Skip("gpg is not installed")
	}
	// An armored message that is only stored, so that reading it needs no key and no agent.
	dir := t.TempDir()
	store := exec.Command("gpg", "--homedir", dir, "--batch", "--armor", "--store")
	store.Stdin = strings.NewReader("hunter2")
	armored, err := store.Output()
	if err != nil {
		t.Fatal(err)
	}
	gittest.Write(t, dir, texts{"base/top.sls": topOfA, "base/a.sls": fmt.Sprintf("db: {password: %q, other: %[1]q}", armored)})
	db := compiler(t, dir, "gpg_keydir: $DIR\ndecrypt_pillar: ['db:password', absent]", nil).Compile(t.Context(), Request{ID: "a"}).Data.Dict("db")
	if got := []string{db.Str("password"), db.Str("other")}; !slices.Equal(got, []string{"hunter2", string(armored)}) {
		t.Errorf("got %q", got)
	}
}

// BenchmarkCompile takes a top file, a loop over 20 users and a map chosen by grain.
func BenchmarkCompile(b *testing.B) {
	dir := b.TempDir()
	gittest.Write(b, dir, texts{
		"base/top.sls":   "base:\n  '*': [users]\n  'G@os:Debian and E@web.*': [map]\n",
		"base/users.sls": "users:\n{% for i in range(20) %}\n  user{{ i }}:\n    uid: {{ 1000 + i }}\n    home: /home/user{{ i }}\n{% endfor %}\n",
		"base/map.sls":   "{% set m = salt['grains.filter_by']({'Debian': {'pkg': 'apache2'}, 'RedHat': {'pkg': 'httpd'}}) %}\npkg: {{ m.pkg }}\n",
	})
	c, request := compiler(b, dir, "", nil), Request{ID: "web01", Grains: parse(b, caseGrains).SetStr("id", "web01")}
	b.ReportAllocs()
	for b.Loop() {
		if result := c.Compile(b.Context(), request); result.Data.Str("pkg") != "apache2" {
			b.Fatal(value.Repr(result.Data))
		}
	}
}

func TestIncludesThatRunAwayAreAnError(t *testing.T) {
	doubling := texts{"base/a.sls": "include: [f0]"}
	for i := range 60 {
		doubling[fmt.Sprintf("base/f%d.sls", i)] = fmt.Sprintf("include: [.f%d]", i+1)
	}
	for want, tree := range map[string]texts{
		"nested more than 100 deep, through a/init.sls": {"base/a/init.sls": "include: [., ..]"},
		"a key of more than 100 parts":                  {"base/a.sls": "x: 1\ninclude: [a: {key: " + strings.Repeat("k:", 100) + "k}]"},
		"'f60' in environment 'base' is not available":  doubling,
	} {
		dir := t.TempDir()
		tree["base/top.sls"] = topOfA
		gittest.Write(t, dir, tree)
		errs := compiler(t, dir, "", nil).Compile(t.Context(), Request{ID: "a"}).Errors()
		if len(errs) == 0 || len(errs) > 2*maxErrors || !strings.Contains(errs[0], want) {
			t.Errorf("got %d errors, want %s: %.200q", len(errs), want, strings.Join(errs, ";"))
		}
	}
}

func TestTheLogSaysWhereAnErrorArose(t *testing.T) {
	const trail = `\n  included from b/init.sls\n  included from a.sls`
	for _, c := range []struct{ file, content, want string }{
		{"c.sls", "\n{{ nope }}", "c.sls:2: Jinja variable 'nope' is undefined" + trail},
		{"c.sls", "[1]", "c.sls: SLS 'c' does not render to a dictionary" + trail},
		{"c.sls", "include: x", "is not formed as a list" + trail},
		{"other.sls", "", "is not available on the salt master" + trail},
		{"top.sls", "base:", "base/top.sls error=\"expected targets under 'base'"},
	} {
		var log bytes.Buffer
		dir := t.TempDir()
		gittest.Write(t, dir, texts{"base/top.sls": topOfA, "base/a.sls": "include: [b]", "base/b/init.sls": "include: [c]"})
		gittest.Write(t, dir, texts{"base/" + c.file: c.content})
		compiler(t, dir, "", slog.New(slog.NewTextHandler(&log, nil))).Compile(t.Context(), Request{ID: "a"})
		if !strings.Contains(log.String(), c.want) {
			t.Errorf("the log lacks %s:\n%s", c.want, &log)
		}
	}
}

func TestAMinionCannotChooseAPastCommit(t *testing.T) {
	dir := t.TempDir()
	origin := gittest.New(t, dir+"/origin")
	past := origin.Commit(texts{"top.sls": "'{{ saltenv }}': {'*': [a]}", "a.sls": "secret: withdrawn"})
	origin.Commit(texts{"a.sls": "secret: none"})
	c := compiler(t, dir, "ext_pillar: [git: [__env__ file://$DIR/origin]]", nil)
	for env, want := range map[string]string{"base": "none", past: "", past[:7]: ""} {
		if got := c.Compile(t.Context(), Request{ID: "a", Pillarenv: env}).Data.Str("secret"); got != want {
			t.Errorf("pillarenv %s gave %q, want %q", env, got, want)
		}
	}
}

// The answers are those of Salt 3008.2.
func TestWhatTemplatesSee(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, texts{
		"base/top.sls": "base: {'*': [a], 'I@role:web': [b]}",
		"base/a.sls": `role: web
ports: [1]
seen: {{ salt['pillar.get']('role', 'nothing') }}
ids: {{ [opts.id, opts.grains.id, salt['config.get']('id'), salt['match.glob']('web*'), salt['match.glob']('web*', grains.id)] | json }}`,
		"base/b.sls": "b: 1",
	})
	c := compiler(t, dir, "pillar_merge_lists: true", nil)
	first := c.Compile(t.Context(), Request{ID: "web01"}).Data
	second := c.Compile(t.Context(), Request{ID: "web01", Held: first, Override: parse(t, "ports: [2]")}).Data
	const ids = "'ids': ['web01', 'web01', 'm', False, True]"
	for got, want := range map[*value.Dict]string{
		first:  "{'role': 'web', 'ports': [1], 'seen': 'nothing', " + ids + "}",
		second: "{'role': 'web', 'ports': [1, 2], 'seen': 'web', " + ids + ", 'b': 1}",
	} {
		if value.Repr(got) != want {
			t.Errorf("\n got %s\nwant %s", value.Repr(got), want)
		}
	}
}

func TestAMinionCannotHaveTheMastersEnvironmentRead(t *testing.T) {
	t.Setenv("BRINE_TEST", "secret")
	dir := t.TempDir()
	gittest.Write(t, dir, texts{"base/top.sls": topOfA, "base/a.sls": "a: {{ salt['config.get'](grains.key) }}"})
	c := compiler(t, dir, "own: sdb://env/BRINE_TEST\next_pillar_first: true", nil)
	for key, want := range map[string]string{"own": "secret", "role": "", "grains:role": "", "given": ""} {
		result := c.Compile(t.Context(), Request{
			ID: "a", Grains: parse(t, "role: sdb://env/BRINE_TEST").SetStr("key", key), Override: parse(t, "given: sdb://env/BRINE_TEST"),
		})
		if got := result.Data.Str("a"); got != want || (len(result.Errors()) > 0) != (want == "") {
			t.Errorf("%s gave %s", key, value.Repr(result.Data))
		}
	}
}
