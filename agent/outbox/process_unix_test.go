//go:build unix

package outbox

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// childPath is set in a child process, to the file that it works on.
const childPath = "OUTBOX_TEST_CHILD"

func child(t *testing.T, path string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), childPath+"="+path, "GORACE=atexit_sleep_ms=0")
	return command
}

// work goes on until it is killed. It prints each id once its event is accepted and its job may run.
// Its events are large, so that much of its time goes on writes and rewrites.
func work(t *testing.T, path string) {
	r := rigAt(t, path, Config{Epoch: strconv.Itoa(os.Getpid())}).restart()
	for i := range 200 {
		id := fmt.Sprintf("%d.%d", os.Getpid(), i)
		r.put(200<<10, id)
		r.begin(id, "a", "")
		fmt.Println(id)
		r.end(id, "ok")
	}
}

func TestKillInMidWrite(t *testing.T) {
	if path := os.Getenv(childPath); path != "" {
		work(t, path)
		return
	}
	r := newRig(t, Config{})
	for round := range 12 {
		command := child(t, r.path)
		out, err := command.StdoutPipe()
		must(t, err)
		must(t, command.Start())
		var ids []string
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if ids = append(ids, lines.Text()); len(ids) == 1+round {
				time.Sleep(time.Duration(round%4) * 300 * time.Microsecond) // only to vary the moment
				must(t, command.Process.Kill())
			}
		}
		if err := command.Wait(); err == nil || len(ids) <= round {
			t.Fatalf("the child was not killed at work: %v, %q", err, ids)
		}
		sent := " " + r.restart().connect("a") + " "
		for i, id := range ids {
			expect(t, id+" runs again", r.begin(id, "a", ""), false)
			expect(t, "events of "+id, strings.Count(sent, " "+id+" "), 1)
			expect(t, "returns of "+id, strings.Count(sent, " "+id+"="), 1)
			expect(t, id+" has its result", strings.Contains(sent, " "+id+"=ok") || i == len(ids)-1, true)
		}
		files, err := os.ReadDir(filepath.Dir(r.path))
		must(t, err)
		expect(t, "files", len(files), 1)
	}
}

// The limit on a file's size is the whole process's, so this runs in a child.
func TestAFullDisk(t *testing.T) {
	path := os.Getenv(childPath)
	if path == "" {
		if out, err := child(t, filepath.Join(t.TempDir(), "outbox")).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	var roomy syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy))
	fill := func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1500, Max: roomy.Max})) }
	free := func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy)) }
	defer free()

	r := rigAt(t, path, Config{}).restart()
	fill()
	r.put(1000, "fits", "torn")
	r.job("1", "a", "", "ok")
	r.Maintain(r.now)
	expect(t, "unsaved while full", r.Unsaved(), true)
	expect(t, "a job id while full", r.begin("1", "a", ""), false)
	free()
	r.Maintain(r.now)
	expect(t, "unsaved with room again", r.Unsaved(), false)
	expect(t, "dropped", r.restart().lost(), Dropped{})

	// A minion that starts on a full disk keeps the file, and works from memory.
	fill()
	r.restart().put(0, "in-memory")
	expect(t, "unsaved from the start", r.Unsaved(), true)
	expect(t, "the file", r.size() > 2000, true)
	expect(t, "delivered while full", r.connect("a"), "fits torn 1=ok in-memory")

	// One that dies while the disk is full loses what did not fit, and reports the torn write.
	r.Maintain(r.now)
	r.put(1000, "saved", "lost")
	free()
	expect(t, "after a restart", r.restart().connect("a"), "saved")
	expect(t, "reported", r.report(), Dropped{Damaged: 1})
}
