package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"brine/internal/event"
	"brine/internal/testfleet"
)

// answers runs brine until it gives this status and matches every pattern, and returns what it printed.
func (f *fleet) answers(args string, status int, patterns ...string) string {
	f.t.Helper()
	var out result
	done := false
	defer func() {
		if !done {
			f.t.Log(out)
		}
	}()
	f.eventually("brine "+args, func() bool {
		env := []string{"BRINE_CONFIG=" + filepath.Join(f.dir, "config.yaml"), "XDG_STATE_HOME=" + f.dir, filepath.Join(brineBin, "brine")}
		out = execute(f.t, "env", append(env, strings.Fields(strings.ReplaceAll(args, "DIR", f.dir))...)...)
		done = out.status == status
		for _, pattern := range patterns {
			done = done && regexp.MustCompile(pattern).MatchString(out.stdout+out.stderr)
		}
		return done
	})
	return out.stdout
}

func TestScriptsAnswerForAMasterAndForItsDeafMinion(t *testing.T) {
	f := newFleet(t)
	f.write("config.yaml", "sources: {main: m1, own: web1}\ndefault: [main]")
	f.write("pillar/top.sls", "base: {'*': [site]}")
	f.write("pillar/site.sls", "colour: red")
	m := f.master("m1", "")
	f.minion("web1", "", m.address)
	m.report("web1", "a pillar", func(r event.LinkReport) bool { return r.Pillar.Digest != "" })
	f.answers("status", 0, `^OK: minions 1, ok 1\nsource main is up\n`, `web1 +ok +steady +up`)
	f.answers("why nobody", 3, "no source knows a minion called nobody")
	f.answers("why", 2, "name a minion")

	f.write("pillar/site.sls", "colour: blue")
	m.ask("web1", "saltutil.refresh_pillar")
	f.answers("pillar diff web1 --reveal", 0, `~ colour +"red" -> "blue"`)
	f.write("draft/top.sls", "base: {'*': [site]}")
	f.write("draft/site.sls", "colour: blue\nname: {{ grains.id }}-secret")
	masked := f.answers("pillar diff web1 --json", 0, `"kind":"time".*"path":"colour","edit":"changed"`) +
		f.answers("pillar diff --against DIR/draft", 1, `^1 would change`, `\+ name +\*+\n`)
	if regexp.MustCompile(`red|blue|secret`).MatchString(masked) {
		t.Errorf("a value is shown:\n%s", masked)
	}
	f.answers("pillar diff web* --against DIR/draft --json --reveal", 1, `"outcome":"changed".*"new":"web1-secret"`)
	f.answers("pillar diff web1 --against DIR/pillar", 0, "1 the same")

	m.kill()
	f.answers("status --json", 3, `"state":"down"`, `"status":"unknown"`)
	f.answers("why web1 --source own", 1, `web1: deaf \(reported\)`, "It cannot use "+m.address, "Try: ")
	f.answers("timeline --source own --source main --json", 1, `"kind":"master-lost","master":"main"`, `"minion":"web1","fate":"stranded"`)
}

func TestAWatchKeepsHistoryAndMarksWhereItWasAway(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	bus := filepath.Join(m.dir, "run", event.PubSocket) // which keeps no history, like a stock master
	start := func() *piped {
		p := startPiped(t, []string{"XDG_STATE_HOME=" + f.dir}, "daemon", "--watch", bus)
		p.read(p.stderr, "keeping history")
		p.read(p.stderr, "listening")
		return p
	}
	tail := "tail " + bus + " --since 1h --json --tag app/* --timeout 60 --count "
	f.answers("daemon --watch DIR/m1", 1, "keeps its own history")
	first := start()
	f.answers("daemon --watch "+bus, 1, "another process is watching")
	m.fireText("app/first", "x")
	f.answers(tail+"1", 0, "app/first")
	testfleet.Must(t, first.process.Process.Kill())
	first.exitsWith(128 + int(syscall.SIGKILL))
	f.answers("timeline --source "+bus, 0, "events from run stopped")

	m.fireText("app/unseen", "x")
	m.await("app/unseen")
	second := start()
	m.fireText("app/second", "x")
	f.answers(tail+"2", 0, `^.*app/first.*\n.*"gap":true,"reason":"brine daemon --watch was not running".*\n.*app/second.*\n`)
	testfleet.Must(t, second.process.Process.Signal(os.Interrupt))
	second.exitsWith(0)
}

func TestPillarDiffComparesMastersAndWhatAMinionHolds(t *testing.T) {
	f := newFleet(t)
	const (
		at     = `{"time": "2026-01-02T03:04:05Z", "source": `
		pillar = at + `%q, "pillar": {"minion": "web1", "compiled": "2026-01-02T03:04:0%[2]dZ", "digest": "d%[2]d", "data": {"v": %[2]d}}}` + "\n"
		report = at + `"a", "tag": "brine/link/web1", "data": {"id": "web1", "data": {"version": 1, "epoch": "e", "ttl": 60, "via": "a",
			"time": "2026-01-02T03:04:05Z", "links": [{"master": "a", "state": "up"}], "pillar": {"digest": "d1", "master": "a"}}}}`
	)
	f.write("recording", fmt.Sprintf(pillar, "a", 1)+fmt.Sprintf(pillar, "a", 2)+fmt.Sprintf(pillar, "a", 3)+fmt.Sprintf(pillar, "b", 4)+
		strings.ReplaceAll(report, "\n", ""))
	f.answers("pillar diff web1 --source DIR/recording --reveal", 1, "^web1: pillar behind",
		`What it holds.*\n  ~ v +1 -> 3\n\nBetween masters: a .* -> b .*\n  ~ v +3 -> 4\n\nThe last change.*\n  ~ v +2 -> 3\n$`)
}
