package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/sys/windows"
)

// linger is how long output is awaited from children that the command left behind.
const linger = 500 * time.Millisecond

// capture reads a command's output through pipes. A read cannot be given up, so each goroutine
// lasts as long as anything holds the other end, and discards what comes too late.
type capture struct {
	stdout, stderr stream
	release        func()
}

type stream struct {
	ended chan struct{} // nil if there is no pipe

	mu      sync.Mutex
	taken   bool
	kept    bytes.Buffer
	dropped int
}

func startCaptured(cmd *exec.Cmd, stdin string, mergeStderr bool) (_ *capture, err error) {
	c := &capture{}
	// Closing the command's ends also ends the goroutines, if it never starts.
	out, err := c.stdout.open()
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	if !mergeStderr {
		errs, err := c.stderr.open()
		if err != nil {
			return nil, err
		}
		defer errs.Close()
		cmd.Stderr = errs
	}
	if stdin != "" {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer r.Close()
		cmd.Stdin = r
		go func() {
			_, err := w.WriteString(stdin)
			_ = errors.Join(err, w.Close()) // a command need not read its input
		}()
	}
	c.release, err = startInTree(cmd)
	return c, err
}

func (s *stream) open() (childEnd *os.File, err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.ended = make(chan struct{})
	go func() {
		defer close(s.ended)
		defer r.Close()
		_, _ = io.Copy(s, r)
	}()
	return w, nil
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.taken {
		room := min(len(data), MaxOutput-s.kept.Len())
		s.kept.Write(data[:room])
		s.dropped += len(data) - room
	}
	return len(data), nil
}

// finish returns the output, once the command has exited or been given up.
func (c *capture) finish() (stdout, stderr string) {
	defer c.release()
	deadline := time.Now().Add(linger)
	return c.stdout.take(deadline), c.stderr.take(deadline)
}

func (s *stream) take(deadline time.Time) string {
	if s.ended == nil {
		return ""
	}
	select {
	case <-s.ended:
	case <-time.After(time.Until(deadline)):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	text := decode(s.kept.Bytes())
	if s.taken, s.kept = true, (bytes.Buffer{}); s.dropped > 0 {
		text += fmt.Sprintf("\n[brine keeps %d MiB of output and dropped %d more bytes]", MaxOutput>>20, s.dropped)
	}
	return text
}

// decode reads what is not UTF-8 in the code page of consoles, which cmd.exe and most of Windows' programs write.
func decode(output []byte) string {
	const consoleCodePage = 1
	if utf8.Valid(output) || len(output) == MaxOutput { // that may have been cut within a character
		return string(output)
	}
	wide := make([]uint16, len(output))
	n, err := windows.MultiByteToWideChar(consoleCodePage, 0, &output[0], int32(len(output)), &wide[0], int32(len(wide)))
	if err != nil {
		return string(output)
	}
	return string(utf16.Decode(wide[:n]))
}
