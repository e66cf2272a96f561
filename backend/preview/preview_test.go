package preview

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"brine/internal/config"
	"brine/internal/gitrepo/gittest"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestAChangeStandsInForFoldersAndRemotes(t *testing.T) {
	dir := t.TempDir()
	repo := gittest.New(t, filepath.Join(dir, "repo"))
	repo.Commit(map[string]string{"p/top.sls": "base: {'*': [site]}", "p/site.sls": "v: old"})
	trunk := strings.TrimSpace(repo.Git("branch", "--show-current"))
	repo.Git("checkout", "-q", "-b", "change")
	repo.Commit(map[string]string{"p/site.sls": "v: {{ grains.role }}"})
	commit := strings.TrimSpace(repo.Git("rev-parse", "HEAD"))
	repo.Git("checkout", "-q", trunk)
	gittest.Write(t, filepath.Join(dir, "draft"), map[string]string{"top.sls": "base: {'*': [site]}", "site.sls": "v: draft"})

	remote := "pillar_roots: {base: [" + dir + "/none]}\ngit_pillar_base: " + trunk + "\next_pillar: [git: [BRANCH file://" + repo.Dir + ": [root: p]]]"
	for _, settings := range []string{
		"pillar_roots: {base: [" + repo.Dir + "/p]}", strings.Replace(remote, "BRANCH", trunk, 1), strings.Replace(remote, "BRANCH", "__env__", 1),
	} {
		testfleet.Write(t, filepath.Join(dir, "master"), "cachedir: "+dir+"/cache\n"+settings)
		master, err := config.LoadMaster(dir)
		testfleet.Must(t, err)
		for against, want := range map[string]string{"change": "web", commit[:12]: "web", dir + "/draft": "draft", "nowhere": ""} {
			p, err := New(t.Context(), master, Options{Against: against, Now: time.Now})
			if want == "" && err != nil {
				testfleet.ExpectText(t, settings, err.Error(), "nowhere is no folder, and no branch")
				continue
			}
			testfleet.Must(t, err)
			before, after := p.Compile(t.Context(), "web1", value.NewDict().SetStr("role", "web"))
			testfleet.Expect(t, settings+" against "+against, value.NewList(before.Data, after.Data), "[{'v': 'old'}, {'v': '"+want+"'}]")
			testfleet.Must(t, p.Close())
		}
	}
	if written, _ := filepath.Glob(filepath.Join(dir, "cache")); written != nil {
		t.Error("the master's cachedir was written")
	}
}
