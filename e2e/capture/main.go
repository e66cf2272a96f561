// Command capture runs brine demo on a pty, lets its tour kill a master, and writes the screens that follow as one SVG picture.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

const (
	columns, rows = 110, 32
	patience      = time.Minute
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: capture BRINE OUT.svg")
		os.Exit(2)
	}
	if err := capture(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "capture:", err)
		os.Exit(1)
	}
}

// step is some keys, and what the screen must then show.
type step struct {
	keys, shows string
	keep        bool
}

func script() []step {
	return []step{
		{shows: `8 minions use master-a`},
		{keys: "1", shows: `8 minions failed over to master-b`},
		{shows: `master-a down [3-9]s`, keep: true},
		{shows: `8 minions failed back to master-a`},
		{shows: `knew the duplicate`},
		{shows: `holds the new pillar`},
		{keys: "4", shows: `master-a lost`, keep: true},
		{keys: "3", shows: `\+ features:new_checkout`, keep: true},
		{keys: "6:salt 'web-* or db-*' grains.item role os\r", shows: `Go ahead`, keep: true},
		{keys: "y", shows: `6 done`, keep: true},
	}
}

func capture(brine, path string) error {
	screen := &terminal{emulator: vt.NewEmulator(columns, rows)}
	demo := exec.Command(brine, "demo")
	demo.Env = append(os.Environ(), "TERM=xterm-256color", "NO_COLOR=", "TZ=UTC")
	tty, err := pty.StartWithSize(demo, &pty.Winsize{Cols: columns, Rows: rows})
	if err != nil {
		return err
	}
	defer tty.Close()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(screen, tty) })
	copying.Go(func() { _, _ = io.Copy(io.Discard, screen.emulator) })
	frames, err := screen.play(tty, script())
	_, quitErr := tty.WriteString("\x03")
	err = errors.Join(err, quitErr, demo.Wait())
	if replies, ok := screen.emulator.InputPipe().(io.Closer); ok {
		_ = replies.Close()
	}
	if copying.Wait(); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(picture(frames)), 0o644)
}

type terminal struct {
	mu       sync.Mutex
	emulator *vt.Emulator
	written  time.Time
}

func (t *terminal) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written = time.Now()
	return t.emulator.Write(data)
}

func (t *terminal) play(keyboard io.Writer, steps []step) (frames []string, _ error) {
	for _, s := range steps {
		if _, err := io.WriteString(keyboard, s.keys); err != nil {
			return nil, err
		}
		frame, err := t.await(regexp.MustCompile(s.shows))
		if err != nil {
			return nil, err
		}
		if s.keep {
			frames = append(frames, frame)
		}
	}
	return frames, nil
}

// await draws the screen once it matches and is not in the middle of being written.
func (t *terminal) await(wanted *regexp.Regexp) (string, error) {
	const settled = 50 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(settled) {
		t.mu.Lock()
		text, frame, quiet := t.emulator.String(), drawFrame(t.emulator), time.Since(t.written) > settled
		t.mu.Unlock()
		if quiet && wanted.MatchString(text) {
			return frame, nil
		}
		if time.Now().After(deadline) {
			return "", fmt.Errorf("the screen never showed %s:\n%s", wanted, text)
		}
	}
}
