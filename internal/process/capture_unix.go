//go:build unix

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

	"golang.org/x/sys/unix"
)

const (
	// linger is how long output is awaited from children that the command left behind.
	linger = 100 * time.Millisecond
	// A command that lasts this long gets a keeper; most are over sooner and never pay for one.
	keeperDelay = 250 * time.Millisecond
	pollMillis  = 50
)

// capture reads a command's output through pipes. Files would be simpler, but a script that
// writes to /dev/stderr reopens and truncates a file, and a full disk would fail every command.
//
// A pipe with no reader kills its writer, so the pipes are shared with a keeper: a small
// process that starts to discard their content when this one stops reading, or dies.
type capture struct {
	streams []*stream
	stdin   *os.File
	exited  chan struct{}
	workers sync.WaitGroup

	keeper        *exec.Cmd
	keeperRelease io.Closer
}

type stream struct {
	pipe    *os.File
	fd      int // blocking, as the keeper needs it, and so only read after a poll
	ended   bool
	kept    bytes.Buffer
	dropped int
}

func startCaptured(cmd *exec.Cmd, stdin string, mergeStderr bool) (*capture, error) {
	c := &capture{exited: make(chan struct{})}
	childEnds, err := c.connect(cmd, stdin != "", mergeStderr)
	if err == nil {
		err = cmd.Start()
	}
	for _, end := range childEnds {
		_ = end.Close()
	}
	if err != nil {
		c.closePipes()
		return nil, err
	}
	if stdin != "" {
		c.workers.Go(func() {
			_, _ = c.stdin.WriteString(stdin) // a command need not read its input
			_ = c.stdin.Close()
		})
	}
	c.workers.Go(c.read)
	return c, nil
}

func (c *capture) connect(cmd *exec.Cmd, hasStdin, mergeStderr bool) (childEnds []*os.File, err error) {
	for _, target := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		if mergeStderr && target == &cmd.Stderr {
			cmd.Stderr = cmd.Stdout
			break
		}
		r, w, err := os.Pipe()
		if err != nil {
			return childEnds, err
		}
		*target, childEnds = w, append(childEnds, w)
		c.streams = append(c.streams, &stream{pipe: r, fd: int(r.Fd())})
	}
	if hasStdin {
		r, w, err := os.Pipe()
		if err != nil {
			return childEnds, err
		}
		cmd.Stdin, c.stdin, childEnds = r, w, append(childEnds, r)
	}
	return childEnds, nil
}

func (c *capture) read() {
	buffer := make([]byte, 64<<10)
	started := time.Now()
	var deadline time.Time
	for c.open() {
		select {
		case <-c.exited:
			if deadline.IsZero() {
				deadline = time.Now().Add(linger)
			}
		default:
		}
		// A pipe holds no more than the buffer, so one pass after the exit misses nothing written before it.
		last := !deadline.IsZero() && time.Now().After(deadline)
		c.readReady(buffer)
		if c.open() && c.keeper == nil && (last || time.Since(started) > keeperDelay) {
			c.startKeeper()
		}
		if last {
			return
		}
	}
}

func (c *capture) open() bool { return !c.streams[0].ended || !c.streams[len(c.streams)-1].ended }

func (c *capture) readReady(buffer []byte) {
	polled := make([]unix.PollFd, len(c.streams))
	for i, s := range c.streams {
		polled[i] = unix.PollFd{Fd: int32(s.fd), Events: unix.POLLIN}
		if s.ended {
			polled[i].Fd = -1
		}
	}
	if _, err := unix.Poll(polled, pollMillis); err != nil {
		return
	}
	for i, s := range c.streams {
		if polled[i].Revents == 0 {
			continue
		}
		n, err := unix.Read(s.fd, buffer)
		if n <= 0 {
			s.ended = !errors.Is(err, unix.EINTR)
			continue
		}
		room := min(n, MaxOutput-s.kept.Len())
		s.kept.Write(buffer[:room])
		s.dropped += n - room
	}
}

// startKeeper is best effort: without a keeper, only a writer that outlives the reader suffers.
func (c *capture) startKeeper() {
	c.keeper = &exec.Cmd{
		Path:        systemShell,
		Args:        []string{"sh", "-c", "read -r released; cat <&4 & exec cat <&3"},
		Dir:         "/",
		Env:         []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")},
		ExtraFiles:  []*os.File{c.streams[0].pipe, c.streams[len(c.streams)-1].pipe},
		SysProcAttr: ownSession(nil),
	}
	if release, err := c.keeper.StdinPipe(); err == nil && c.keeper.Start() == nil {
		c.keeperRelease = release
	}
}

// finish returns the output, once the command has exited or been given up.
func (c *capture) finish() (stdout, stderr string) {
	close(c.exited)
	if c.stdin != nil {
		_ = c.stdin.Close()
	}
	c.workers.Wait()
	switch {
	case c.keeperRelease == nil:
	case c.open():
		_ = c.keeperRelease.Close()
		reap(c.keeper)
	default:
		_ = c.keeper.Process.Kill()
		_ = c.keeper.Wait()
	}
	c.closePipes()
	if len(c.streams) > 1 {
		stderr = c.streams[1].text()
	}
	return c.streams[0].text(), stderr
}

func (c *capture) closePipes() {
	for _, s := range c.streams {
		_ = s.pipe.Close()
	}
	if c.stdin != nil {
		_ = c.stdin.Close()
	}
}

func (s *stream) text() string {
	if s.dropped > 0 {
		fmt.Fprintf(&s.kept, "\n[brine keeps %d MiB of output and dropped %d more bytes]", MaxOutput>>20, s.dropped)
	}
	return s.kept.String()
}
