package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/gitrepo/gittest"
	"brine/internal/testfleet"
	"brine/internal/value"
)

const gitPassword = "s3cret-token"

// gitSources serves states and a pillar with a dev branch over https, and returns a master's settings for them.
func gitSources(f *fleet, states map[string]string) (pillar gittest.Repo, settings string) {
	repo := gittest.New(f.t, filepath.Join(f.dir, "git"))
	repo.Commit(map[string]string{"pillar/top.sls": "{{ saltenv }}: {'*': [site]}", "pillar/site.sls": "colour: red"})
	gittest.Write(f.t, filepath.Join(repo.Dir, "states"), states)
	repo.Commit(nil)
	repo.Git("checkout", "-q", "-b", "dev")
	repo.Commit(map[string]string{"pillar/site.sls": "colour: green"})
	_, url := repo.ServeHTTPS("deploy", gitPassword)
	testfleet.Must(f.t, os.Setenv("TOKEN", gitPassword)) // t.Setenv refuses parallel tests, and all set the same
	const access = "user: deploy, password: sdb://env/TOKEN, ssl_verify: false"
	return repo, fmt.Sprintf(`
fileserver_backend: [gitfs]
gitfs_remotes:
  - %[1]s: [%[2]s, root: states]
ext_pillar:
  - git:
    - __env__ %[1]s: [%[2]s, root: pillar]
`, url, access)
}

func TestGitPillarFollowsTheEnvironmentAndNewCommits(t *testing.T) {
	f := newFleet(t)
	repo, settings := gitSources(f, map[string]string{"top.sls": ""})
	m := f.master("m1", settings)
	f.minion("web1", "pillarenv: dev\n", m.address)
	m.reach("web1")
	expect(t, "dev", m.ask("web1", "pillar.items"), "{'colour': 'green'}")
	expect(t, "base", m.ask("web1", "pillar.items", "pillarenv=base"), "{'colour': 'red'}")
	expect(t, "files", m.json("salt-run", "fileserver.file_list", "saltenv=dev"), "['top.sls']")
	if out := m.command("salt-run", "fileserver.update", "backend=s3fs"); out.status == 0 {
		t.Error("a backend that brine lacks passed for updated:", out)
	}

	repo.Commit(map[string]string{"pillar/site.sls": "colour: blue"})
	if out := m.command("salt-run", "git_pillar.update"); out.status != 0 {
		t.Fatal(out)
	}
	expect(t, "after the update", m.ask("web1", "pillar.items"), "{'colour': 'blue'}")
	f.eventually("the minion to hold the new pillar", func() bool { return m.ask("web1", "pillar.get", "colour") == value.Str("blue") })
	if strings.Contains(m.log(), gitPassword) {
		t.Error("the master logged the password")
	}
}

func TestAStockMinionAppliesStates(t *testing.T) {
	large := strings.Repeat("\x00\xff binary ", 300_000) // several chunks
	states := map[string]string{
		"top.sls":       "base: {'*': [app]}",
		"app/map.jinja": "{% set out = grains.out %}",
		"app/init.sls": `{% from './map.jinja' import out %}
{{ out }}/conf: {file.managed: [source: salt://app/conf.jinja, template: jinja, makedirs: true]}
{{ out }}/tree: {file.recurse: [source: salt://app/tree, keep_symlinks: true, include_empty: true]}`,
		"app/conf.jinja":   "{{ pillar.colour }}",
		"app/tree/d/large": large,
		"app/tree/empty":   "",
		"app/tree/link":    "-> d/large",
	}
	for _, backend := range []string{"roots", "gitfs"} {
		t.Run(backend, func(t *testing.T) {
			f := newFleet(t)
			f.minionBin = saltBin(t)
			_, settings := gitSources(f, states)
			gittest.Write(t, filepath.Join(f.dir, "states"), states)
			m := f.master("m1", strings.Replace(settings, "[gitfs]", "["+backend+"]", 1))
			out := filepath.Join(f.dir, "out")
			applied := f.newMinion("web1", "grains: {out: "+out+"}\n", m.address).command("salt-call", "state.apply")
			for name, want := range map[string]string{"conf": "red", "tree/link": large, "tree/empty": ""} {
				if got, err := os.ReadFile(filepath.Join(out, name)); err != nil || string(got) != want || applied.status != 0 {
					t.Fatalf("%s holds %.20q (%v)\n%s", name, got, err, applied)
				}
			}
			if target, _ := os.Readlink(filepath.Join(out, "tree/link")); target != "d/large" {
				t.Errorf("the link leads to %q", target)
			}
		})
	}
}
