package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// piped is brine with its output in pipes.
type piped struct {
	t              *testing.T
	process        *exec.Cmd
	pipe           io.Closer // stdout
	stdout, stderr *bufio.Reader
}

func startPiped(t *testing.T, env []string, args ...string) *piped {
	t.Helper()
	p := &piped{t: t, process: exec.Command(filepath.Join(brineBin, "brine"), args...)}
	p.process.Env = append(os.Environ(), env...)
	stdout, err := p.process.StdoutPipe()
	testfleet.Must(t, err)
	stderr, err := p.process.StderrPipe()
	testfleet.Must(t, err)
	testfleet.Must(t, p.process.Start())
	p.pipe, p.stdout, p.stderr = stdout, bufio.NewReader(stdout), bufio.NewReader(stderr)
	watchdog := time.AfterFunc(2*testfleet.Patience, func() { _ = p.process.Process.Kill() })
	t.Cleanup(func() {
		watchdog.Stop()
		_ = p.process.Process.Kill()
		_ = p.process.Wait()
	})
	return p
}

// startTail returns once brine tail --json is subscribed.
func startTail(t *testing.T, args ...string) *piped {
	t.Helper()
	p := startPiped(t, nil, append([]string{"tail", "--json"}, args...)...)
	p.read(p.stderr, "listening")
	return p
}

func (p *piped) read(from *bufio.Reader, pattern string) string {
	p.t.Helper()
	line, err := from.ReadString('\n')
	if !regexp.MustCompile(pattern).MatchString(line) {
		p.t.Fatalf("read %q, %v; want %s", line, err, pattern)
	}
	return line
}

// expect matches the next lines of stdout.
func (p *piped) expect(patterns ...string) *piped {
	p.t.Helper()
	for _, pattern := range patterns {
		p.read(p.stdout, pattern)
	}
	return p
}

// exitsWith takes the status as a shell gives it, and returns the rest of stderr.
func (p *piped) exitsWith(want int) string {
	p.t.Helper()
	rest, _ := io.ReadAll(p.stderr)
	_ = p.process.Wait()
	got := p.process.ProcessState.ExitCode()
	if status, _ := p.process.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		got = 128 + int(status.Signal())
	}
	if got != want {
		p.t.Errorf("exit status %d, want %d: %s", got, want, rest)
	}
	return string(rest)
}

func (m *master) fireText(tag, text string) {
	m.t.Helper()
	testfleet.Must(m.t, m.client.Fire(m.t.Context(), event.Event{Tag: tag, Data: value.NewDict().Set("text", value.FromRaw(text))}))
}

func TestTailMergesClassesRecordsAndReplays(t *testing.T) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base:\n  '*': [data]\n")
	f.write("pillar/data.sls", "password: first-secret\n")
	m1, m2 := f.master("m1", ""), f.master("m2", "")
	recording := filepath.Join(f.dir, "recording")
	tail := startTail(t, m1.dir, "two="+m2.dir, "--minion", "web*", "--tag", "*/start", "--tag", "salt/job/*", "--count", "3", "--record", recording)
	f.minion("web1", "", m1.address, m2.address)
	const start = `^\{"time":"[-0-9]+T[:.0-9]+Z","source":"(m1|two)","tag":"salt/minion/web1/start","data":\{.*\},"class":`
	printed := tail.read(tail.stdout, start+`"unique","minion":"web1"\}\n$`) + tail.read(tail.stdout, start+`"copy"`)
	m1.ask("web1", "pillar.items")
	printed += tail.read(tail.stdout, `"return":\{"password":"\*+"\}`)
	tail.exitsWith(0)

	if replayed := execute(t, filepath.Join(brineBin, "brine"), "tail", "--json", recording); replayed.stdout != printed || replayed.status != 0 {
		t.Errorf("printed:\n%sreplayed: %s", printed, replayed)
	}
	text, _ := os.ReadFile(recording)
	if info, err := os.Stat(recording); err != nil || info.Mode().Perm() != 0o600 || strings.Contains(string(text), "secret") {
		t.Errorf("the recording is not private: %v\n%s", info, text)
	}
	openTerminal(t, 80, 24, nil, "console", recording).shows(`recording`).press("2").shows(`copy +salt/minion/web1/start`)
	startTail(t, m1.dir, "--since", "1h", "--tag", "*/ret/*", "--count", "1", "--reveal").expect(`first-secret`).exitsWith(0)
}

func TestTailMarksAGapAndCatchesUp(t *testing.T) {
	m := newFleet(t).master("m1", "")
	tail := startTail(t, m.dir, "--since", "1h", "--tag", "brine/master/start", "--tag", "app/*")
	m.fireText("app/before", "\xff")
	tail.expect(`"brine/master/start"`, `"app/before".*"text":\{"base64":"/w=="\}`)
	m.kill()
	tail.expect(`"source":"m1","gap":true`)
	m.start().fireText("app/after", "")
	tail.expect(`"brine/master/start"`, `"app/after"`)
	testfleet.Must(t, tail.process.Process.Signal(syscall.SIGINT))
	tail.exitsWith(130)
}

func TestTailShowsWhatAMasterDropped(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	route := f.route(m)
	f.minion("web1", "", route.address)
	m.reach("web1")
	tail := startTail(t, m.dir, "--duplicates", "--tag", "app/*", "--count", "1")
	// The reply that is lost may be to another request, such as a link report.
	f.eventually("the event to be sent twice", func() bool {
		route.requests.SwallowNextReply()
		m.ask("web1", "event.send", "app/once")
		return slices.ContainsFunc(m.events(event.DuplicateTag), func(e event.Event) bool { return e.Data.Str("tag") == "app/once" })
	})
	tail.expect(`"tag":"app/once".*"class":"duplicate","minion":"web1","dropped":true`).exitsWith(0)
}

func TestTailEndsQuietlyOnAClosedPipeAndAtASignalWhileBlocked(t *testing.T) {
	m := newFleet(t).master("m1", "")
	closed, blocked := startTail(t, m.dir), startTail(t, m.dir, "--tag", "app/*")
	testfleet.Must(t, closed.pipe.Close())
	m.fireText("app/large", strings.Repeat("x", 400_000))
	if said := closed.exitsWith(141); said != "" {
		t.Errorf("it said %q", said)
	}
	_, err := blocked.stdout.Peek(1)
	testfleet.Must(t, err)
	testfleet.Must(t, blocked.process.Process.Signal(syscall.SIGTERM))
	blocked.exitsWith(143)
}

func TestTailExitStatuses(t *testing.T) {
	f := newFleet(t)
	m, down := f.master("m1", ""), f.newMaster("m2", "")
	for _, c := range []struct {
		args   string
		status int
		says   string
	}{
		{m.dir + " --timeout 1.5", 0, "listening"},
		{m.dir + " --timeout 1500ms --count 1 --tag never", 1, "0 of 1 events"},
		{down.dir + " --timeout 200ms", 1, "without reaching m2"},
		{down.dir + " --since 1h", 2, "m2 has no history"},
		{m.dir + " --record " + m.dir + "/master", 1, "is not empty"},
		{m.dir + " --count 0", 2, "--count"},
		{m.dir + " --since yesterday", 2, "--since"},
		{m.dir + " --timeout soon", 2, "--timeout"},
		{"ssh://-oProxyCommand=x", 2, "option"},
	} {
		out := execute(t, filepath.Join(brineBin, "brine"), strings.Fields("tail "+c.args)...)
		if out.status != c.status || !strings.Contains(out.stderr, c.says) {
			t.Errorf("%s: %s", c.args, out)
		}
	}
}
