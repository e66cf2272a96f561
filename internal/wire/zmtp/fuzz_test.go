package zmtp

import (
	"bytes"
	"io"
	"net"
	"slices"
	"testing"
	"time"
)

// playedBack is a peer that sends a fixed stream, and hears nothing.
type playedBack struct {
	net.Conn
	stream io.Reader
}

func (p *playedBack) Read(b []byte) (int, error)     { return p.stream.Read(b) }
func (*playedBack) Write(b []byte) (int, error)      { return len(b), nil }
func (*playedBack) Close() error                     { return nil }
func (*playedBack) SetDeadline(time.Time) error      { return nil }
func (*playedBack) SetReadDeadline(time.Time) error  { return nil }
func (*playedBack) SetWriteDeadline(time.Time) error { return nil }

// No message is over the limits or holds bytes that were not sent, and the budget is given back.
func FuzzFrames(f *testing.F) {
	const limit = 300
	greeting := make([]byte, greetingBytes)
	copy(greeting, "\xff\x00\x00\x00\x00\x00\x00\x00\x00\x7f\x03\x00NULL")
	ready := []byte("\x04\x19\x05READY\x0bSocket-Type\x00\x00\x00\x03REQ")
	receive := func(t testing.TB, handshake, stream []byte) (messages int) {
		budget := NewBudget(limit)
		conn, err := Open(&playedBack{stream: bytes.NewReader(slices.Concat(greeting, handshake, stream))}, Options{Role: Router, MaxMessage: limit, Budget: budget})
		for sent := slices.Concat(handshake, stream); err == nil; {
			var frames [][]byte
			if frames, err = conn.Receive(); err != nil {
				break
			}
			if messages++; len(frames) > maxFrames || len(slices.Concat(frames...)) > limit {
				t.Fatalf("%d frames of %d bytes passed", len(frames), len(slices.Concat(frames...)))
			}
			for _, frame := range frames {
				var found bool
				if _, sent, found = bytes.Cut(sent, frame); !found {
					t.Fatalf("%q was not sent", frame)
				}
			}
		}
		if budget.left != limit {
			t.Fatalf("%d bytes are still held", limit-budget.left)
		}
		return messages
	}
	two := []byte("\x01\x00\x00\x02hi\x04\x07\x04PING\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x01x")
	if got := receive(f, ready, two); got != 2 {
		f.Fatalf("the seed gave %d messages", got)
	}
	f.Add(ready, two)
	f.Add(ready, []byte("\x02\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, handshake, stream []byte) { receive(t, handshake, stream) })
}
