package pillar

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"brine/internal/gitrepo/gittest"
	"brine/internal/value"
)

// revision writes its number in two files and an import. A broken one names itself in its error.
func revision(number int, broken bool) texts {
	files := texts{
		"top.sls": "base: {'*': [a, b]}",
		"a.sls":   fmt.Sprintf("a: %d", number),
		"b.sls":   "{% from 'n.jinja' import n %}b: {{ n }}",
		"n.jinja": fmt.Sprintf("{%% set n = %d %%}", number),
	}
	if broken {
		files["b.sls"] = fmt.Sprintf("{{ broken_%d }}", number)
	}
	return files
}

// checkRevision holds a result against the history: it is one whole revision, no older than floor.
func checkRevision(result Result, floor int64, broken []bool) error {
	number, errs := result.Data.Int("a"), strings.Join(result.Errors(), "\n")
	switch {
	case number < floor:
		return fmt.Errorf("revision %d was served after %d was fetched", number, floor)
	case broken[number] && !strings.Contains(errs, fmt.Sprintf("'broken_%d'", number)):
		return fmt.Errorf("broken revision %d gave the errors %q", number, errs)
	case !broken[number] && (errs != "" || result.Data.Int("b") != number):
		return fmt.Errorf("good revision %d gave %s", number, value.Repr(result.Data))
	}
	return nil
}

func TestEditBreakAndMendDuringCompiles(t *testing.T) {
	const revisions, seed = 20, 1
	random, broken := rand.New(rand.NewPCG(seed, 0)), make([]bool, revisions)
	for i := range broken {
		broken[i] = random.IntN(3) == 0
	}
	dir := t.TempDir()
	origin := gittest.New(t, dir+"/origin")
	origin.Commit(revision(0, broken[0]))
	c := compiler(t, dir, "pillar_safe_render_error: false\ngit_pillar_update_interval: 0.02\next_pillar: [git: [master $DIR/origin]]", nil)

	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	var fetched atomic.Int64
	group.Go(func() { c.Run(ctx, func() {}) })
	for range 3 {
		group.Go(func() {
			for ctx.Err() == nil {
				floor := fetched.Load()
				if err := checkRevision(c.Compile(t.Context(), Request{ID: "m"}), floor, broken); err != nil {
					t.Errorf("seed %d: %v", seed, err)
					return
				}
				time.Sleep(5 * time.Millisecond) // leaves git some of the processor
			}
		})
	}
	for number := 1; number < revisions; number++ {
		gittest.Write(t, origin.Dir, revision(number, broken[number]))
		how := []string{"--no-amend", "--no-amend", "--amend"}[random.IntN(3)] // some are forced pushes
		origin.Git("commit", "-qam", "Change", how)
		id := origin.Git("rev-parse", "HEAD")
		if fetches := c.Update(ctx); fetches[0].Err != nil {
			t.Fatal(fetches[0].Err)
		}
		fetched.Store(int64(number))
		result := c.Compile(ctx, Request{ID: "m"})
		if err := checkRevision(result, int64(number), broken); err != nil || result.Revision != "master@"+id[:shortHash] {
			t.Fatalf("seed %d: %v, at %s", seed, err, result.Revision)
		}
	}
}

// pausingFiles lets a test act in the middle of a compile.
type pausingFiles struct {
	FileServer
	during func()
}

func (p pausingFiles) ListFiles(context.Context, string) ([]string, error) {
	p.during()
	return nil, nil
}

func TestACompileUnderWayDoesNotOutliveAnUpdate(t *testing.T) {
	dir := t.TempDir()
	origin := gittest.New(t, dir+"/origin")
	origin.Commit(texts{"top.sls": topOfA, "a.sls": "{% do salt['slsutil.file_exists']('x') %}a: old"})
	c := compiler(t, dir, "ext_pillar: [git: [master $DIR/origin]]", nil)
	c.options.Files = pausingFiles{during: func() {
		origin.Commit(texts{"a.sls": "a: new"})
		c.Update(t.Context())
	}}
	if got := c.Compile(t.Context(), Request{ID: "m"}).Data.Str("a"); got != "new" {
		t.Errorf("got %q", got)
	}
}

func TestARemoteComesUpAndGoesDown(t *testing.T) {
	dir := t.TempDir()
	c := compiler(t, dir, "ext_pillar: [git: [master $DIR/origin]]", nil)
	if errs := c.Compile(t.Context(), Request{ID: "m"}).Errors(); len(errs) != 1 {
		t.Fatalf("before the remote exists: %q", errs)
	}
	gittest.New(t, dir+"/origin").Commit(texts{"top.sls": topOfA, "a.sls": "a: 1"})
	if got := value.Repr(c.Compile(t.Context(), Request{ID: "m"}).Data); got != "{'a': 1}" {
		t.Fatalf("once it exists: %s", got)
	}
	must(t, os.RemoveAll(dir+"/origin"))
	result := New(c.sources, Options{}).Compile(t.Context(), Request{ID: "m"})
	if value.Repr(result.Data) != "{'a': 1}" || !strings.Contains(result.Revision, "remote down; last fetched 2") {
		t.Errorf("after a restart without it: %s at %s", value.Repr(result.Data), result.Revision)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRunReportsEveryKindOfChange(t *testing.T) {
	dir := t.TempDir()
	origin := gittest.New(t, dir+"/origin")
	origin.Commit(nil)
	c := compiler(t, dir, "pillar_roots: {base: [$DIR/current/pillar]}\ngit_pillar_update_interval: 0.05\next_pillar: [git: [master $DIR/origin]]", nil)
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	seen := make(chan string, 1000)
	group.Go(func() { c.Run(ctx, func() { seen <- c.Compile(ctx, Request{ID: "m"}).Data.Str("k") }) })

	write := func(files texts) { gittest.Write(t, dir, files) }
	replace := func(name, content string) {
		write(texts{name + ".new": content})
		must(t, os.Rename(filepath.Join(dir, name+".new"), filepath.Join(dir, name)))
	}
	const top = "base: {'*': ['*.a', a]}"
	for _, step := range []struct {
		want   string
		change func()
	}{
		{"", func() {}},
		{"created", func() { write(texts{"1/pillar/top.sls": top, "1/pillar/a.sls": "k: created", "current": "-> 1"}) }},
		{"written", func() { write(texts{"1/pillar/a.sls": "k: written"}) }},
		{"renamed", func() { replace("1/pillar/a.sls", "k: renamed") }},
		{"swapped", func() {
			write(texts{"2/pillar/top.sls": top, "2/pillar/a.sls": "k: swapped"})
			replace("current", "-> 2")
		}},
		{"", func() { must(t, os.Remove(dir+"/2/pillar/a.sls")) }},
		{"new folder", func() { write(texts{"2/pillar/x/y/a.sls": "k: new folder"}) }},
		{"in it", func() { write(texts{"2/pillar/x/y/a.sls": "k: in it"}) }},
		{"linked", func() { write(texts{"far": "k: linked", "2/pillar/a.sls": "-> ../../far"}) }},
		{"behind the link", func() { replace("far", "k: behind the link") }},
		{"committed", func() { origin.Commit(texts{"top.sls": topOfA, "a.sls": "k: committed"}) }},
	} {
		start := time.Now()
		step.change()
		for got := "unseen"; got != step.want; {
			select {
			case got = <-seen:
			case <-time.After(time.Minute):
				t.Fatalf("the change to %q was not reported", step.want)
			}
		}
		t.Logf("%q after %v", step.want, time.Since(start).Round(time.Millisecond))
	}
}
