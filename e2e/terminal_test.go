package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"brine/internal/testfleet"
)

// terminal is brine on a pty, in an emulator that never answers a query.
type terminal struct {
	t       testing.TB
	pty     *os.File
	process *exec.Cmd
	exited  chan struct{} // and all that it wrote has been read

	mu       sync.Mutex
	emulator *vt.Emulator
	written  []byte
}

func openTerminal(t testing.TB, width, height int, env []string, args ...string) *terminal {
	t.Helper()
	term := &terminal{t: t, emulator: vt.NewEmulator(width, height), exited: make(chan struct{})}
	term.process = exec.Command(filepath.Join(brineBin, "brine"), args...)
	term.process.Env = append(append(os.Environ(), "TERM=xterm-256color", "CI=", "NO_COLOR="), env...)
	var err error
	term.pty, err = pty.StartWithSize(term.process, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	testfleet.Must(t, err)
	go func() { _, _ = io.Copy(io.Discard, term.emulator) }()
	go func() {
		defer close(term.exited)
		_, _ = io.Copy(term, term.pty)
		_ = term.process.Wait()
	}()
	t.Cleanup(func() {
		_ = term.process.Process.Kill()
		<-term.exited
		_ = term.pty.Close()
		if replies, ok := term.emulator.InputPipe().(io.Closer); ok {
			_ = replies.Close()
		}
	})
	return term
}

func (term *terminal) Write(data []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.written = append(term.written, data...)
	return term.emulator.Write(data)
}

func (term *terminal) output() (screen, written string) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.emulator.String(), string(term.written)
}

func (term *terminal) press(keys string) *terminal {
	term.t.Helper()
	_, err := term.pty.WriteString(keys)
	testfleet.Must(term.t, err)
	return term
}

// shows waits for one screen that matches all the patterns, and none that start with !.
func (term *terminal) shows(patterns ...string) *terminal {
	term.t.Helper()
	for deadline := time.Now().Add(testfleet.Patience); ; time.Sleep(25 * time.Millisecond) {
		screen, _ := term.output()
		unmet := ""
		for _, pattern := range patterns {
			if text, absent := strings.CutPrefix(pattern, "!"); regexp.MustCompile(text).MatchString(screen) == absent {
				unmet = pattern
			}
		}
		if unmet == "" {
			return term
		}
		if time.Now().After(deadline) {
			term.t.Fatalf("the screen never met %s:\n%s", unmet, screen)
		}
	}
}

func (term *terminal) awaitExit() {
	term.t.Helper()
	select {
	case <-term.exited:
	case <-time.After(testfleet.Patience):
		term.t.Fatalf("%q did not exit", term.process.Args)
	}
}

func (term *terminal) exitsWith(want int) {
	term.t.Helper()
	term.awaitExit()
	screen, _ := term.output()
	if got := term.process.ProcessState.ExitCode(); got != want || term.emulator.IsAltScreen() {
		term.t.Errorf("exit status %d, want %d; alternate screen %v:\n%s", got, want, term.emulator.IsAltScreen(), screen)
	}
}
