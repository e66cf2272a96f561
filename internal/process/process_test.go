package process

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(dir, script string) Command {
	return Command{Args: []string{"sh", "-c", script}, Dir: dir, MergeStderr: true}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

// awaitPID waits for a script to write a pid to a file.
func awaitPID(t *testing.T, dir, name string) (pid int) {
	t.Helper()
	eventually(t, name, func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return pid
}

func alive(pid int) bool {
	return slices.ContainsFunc(liveProcesses(), func(p member) bool { return p.pid == pid })
}

func touch(t *testing.T, dir, name string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
		t.Fatal(err)
	}
}

func runAside(ctx context.Context, c Command) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := Run(ctx, c)
		done <- err
	}()
	return done
}

// talkLater waits for the file go, writes more than a pipe holds, and only if that worked writes the file done.
const talkLater = `echo $$ >pid; while [ ! -e go ] && [ -e pid ]; do sleep 0.02; done; head -c 300000 /dev/zero && echo $$ >done`

func TestOutputAndStatus(t *testing.T) {
	result, err := Run(t.Context(), Command{Args: []string{"sh", "-c", "cat; umask >/dev/stdout; echo e >/dev/stderr; exit 3"}, Stdin: "in\n", Umask: "027"})
	if err != nil || result.Stdout != "in\n0027\n" || result.Stderr != "e\n" || result.Status != 3 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestOutputIsBounded(t *testing.T) {
	result, err := Run(t.Context(), shell("", "head -c "+strconv.Itoa(MaxOutput+5)+" /dev/zero"))
	if err != nil || len(result.Stdout) < MaxOutput || !strings.HasSuffix(result.Stdout[MaxOutput:], "dropped 5 more bytes]") {
		t.Errorf("got %d bytes, %v", len(result.Stdout), err)
	}
}

func TestDaemonNeitherHangsTheJobNorDies(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	result, err := Run(t.Context(), shell(dir, "sh -c '"+talkLater+"' & echo started"))
	if err != nil || result.Stdout != "started\n" {
		t.Fatalf("got %+v, %v", result, err)
	}
	touch(t, dir, "go")
	awaitPID(t, dir, "done")
}

func TestCommandSurvivesOurDeath(t *testing.T) {
	if dir := os.Getenv("BRINE_TEST_DIR"); dir != "" {
		_, _ = Run(t.Context(), shell(dir, talkLater))
		return
	}
	t.Parallel()
	dir := t.TempDir()
	minion := exec.Command(os.Args[0], "-test.run=^TestCommandSurvivesOurDeath$")
	minion.Env = append(os.Environ(), "BRINE_TEST_DIR="+dir)
	if err := minion.Start(); err != nil {
		t.Fatal(err)
	}
	command := awaitPID(t, dir, "pid")
	eventually(t, "the keeper", func() bool {
		return slices.ContainsFunc(liveProcesses(), func(p member) bool { return p.parent == minion.Process.Pid && p.pid != command })
	})
	_ = minion.Process.Kill()
	_ = minion.Wait()
	touch(t, dir, "go")
	awaitPID(t, dir, "done")
}

func TestInheritedFilesStayHere(t *testing.T) {
	if os.Getenv("BRINE_TEST_INHERITED") != "" {
		if result, err := Run(t.Context(), shell("", "test ! -e /dev/fd/9")); err != nil || result.Status != 0 {
			t.Errorf("got %+v, %v", result, err)
		}
		return
	}
	script := `BRINE_TEST_INHERITED=1 exec "$0" -test.run=^TestInheritedFilesStayHere$ 9</dev/null`
	if output, err := exec.Command("sh", "-c", script, os.Args[0]).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

func TestCancelEndsEveryDescendant(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, cancel := context.WithCancelCause(t.Context())
	done := runAside(ctx, shell(dir, `trap '' TERM; (sleep 600 & echo $! >orphan); setsid sh -c 'echo $$ >session; exec sleep 600' & echo $$ >leader; wait`))
	pids := []int{awaitPID(t, dir, "orphan"), awaitPID(t, dir, "session"), awaitPID(t, dir, "leader")}
	cancel(ErrShutdown)
	if err := <-done; !errors.Is(err, ErrShutdown) {
		t.Errorf("got %v", err)
	}
	eventually(t, "the tree to end", func() bool { return !slices.ContainsFunc(pids, alive) })
}

func TestShutdownAloneSparesAPackageManager(t *testing.T) {
	t.Parallel()
	for cause, spared := range map[error]bool{ErrShutdown: true, context.Canceled: false} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "dpkg"), []byte(talkLater), 0o600); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		done := runAside(ctx, shell(dir, "sh ./dpkg -i x; true"))
		pid := awaitPID(t, dir, "pid")
		cancel(cause)
		if err := <-done; errors.Is(err, ErrLeftRunning) != spared {
			t.Fatalf("%v gave %v", cause, err)
		}
		if spared {
			touch(t, dir, "go")
			awaitPID(t, dir, "done")
		}
		eventually(t, "dpkg to end", func() bool { return !alive(pid) })
	}
}

func TestWhatIsSpared(t *testing.T) {
	for line, spared := range map[string]bool{
		"apt-get install x":                            true,
		"/usr/libexec/platform-python -s /usr/bin/dnf": true,
		"systemctl try-restart salt-minion.service":    true,
		"/bin/sh /usr/sbin/service brine-minion stop":  true,
		"/bin/sh /etc/init.d/salt-minion restart":      true,
		"systemctl restart nginx":                      false,
		"systemctl status salt-minion":                 false,
		"sh -c dpkg":                                   false,
		"tail -f /var/log/dpkg salt-minion restart":    false,
		"python3": false,
	} {
		if reason := reasonToSpare(strings.Fields(line)); (reason != "") != spared {
			t.Errorf("%q gave %q", line, reason)
		}
	}
}

func TestBackgroundOutlivesItsContext(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	command := shell(dir, talkLater)
	command.Background = true
	_, err := Run(ctx, command)
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	touch(t, dir, "go")
	awaitPID(t, dir, "done")
}

func TestTrackerSignalsTheJob(t *testing.T) {
	t.Parallel()
	var tracker Tracker
	go func() {
		for t.Context().Err() == nil && !tracker.Signal(syscall.SIGUSR1) {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	result, err := Run(WithTracker(t.Context(), &tracker), Command{Args: []string{"sleep", "600"}})
	if err != nil || result.Status != -int(syscall.SIGUSR1) || len(tracker.PIDs()) != 0 {
		t.Errorf("got %+v, %v, still tracking %v", result, err, tracker.PIDs())
	}
}

func TestRunAsDropsPrivileges(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can change user")
	}
	nobody, err := LookupAccount(t.Context(), "nobody", "")
	if err != nil {
		t.Skip(err)
	}
	command := shell("/", "id -un; id -G")
	command.As = nobody
	result, err := Run(t.Context(), command)
	if want := "nobody\n" + strconv.Itoa(int(nobody.GID)) + "\n"; err != nil || result.Stdout != want {
		t.Errorf("got %+v, %v, want %q", result, err, want)
	}
}
