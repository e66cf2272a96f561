package zmtp

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	greetingBytes = 64
	maxFrames     = 8
	readChunk     = 64 << 10

	flagMore    = 1 << 0
	flagLong    = 1 << 1
	flagCommand = 1 << 2
)

// ErrTooLarge means that the peer announced a message over the limit.
var ErrTooLarge = errors.New("message too large")

// guard lets zmq4 see a message only once all of it has arrived within the
// limits, since zmq4 allocates whatever length a frame header announces.
type guard struct {
	in       *bufio.Reader
	socket   io.Closer
	budget   *Budget
	limit    int
	greeting int    // bytes of the greeting still to pass
	admitted []byte // the unread rest of the current message
}

func newGuard(socket io.Closer, in io.Reader, options Options) *guard {
	size := 1 << 10
	if options.Role == Publish {
		size = 128 // subscribers send little but heartbeats
	}
	return &guard{in: bufio.NewReaderSize(in, size), socket: socket, budget: options.Budget, limit: maxHandshakeBytes, greeting: greetingBytes}
}

func (g *guard) Read(p []byte) (int, error) {
	if g.greeting > 0 {
		n, err := g.in.Read(p[:min(len(p), g.greeting)])
		g.greeting -= n
		return n, err
	}
	if _, err := g.admit(); err != nil {
		return 0, err
	}
	n := copy(p, g.admitted)
	if g.admitted = g.admitted[n:]; len(g.admitted) == 0 {
		g.admitted = nil
	}
	return n, nil
}

// admit reads the next message in, unless one is waiting, and says whether it is a command.
func (g *guard) admit() (isCommand bool, err error) {
	if len(g.admitted) == 0 {
		if g.admitted, err = g.readMessage(); err != nil {
			return false, err
		}
	}
	return g.admitted[0]&flagCommand != 0, nil
}

func (g *guard) readMessage() (message []byte, err error) {
	defer func() {
		if len(message) >= readChunk || err != nil {
			g.budget.release(g.socket)
		}
	}()
	for frame := range maxFrames {
		header, size, err := g.peekHeader()
		if err != nil {
			return nil, err
		}
		flags := header[0]
		if flags&flagCommand != 0 && (frame > 0 || flags&flagMore != 0) {
			return nil, errors.New("a ZMTP command inside a message")
		}
		if size > uint64(max(0, g.limit-len(message))) {
			return nil, fmt.Errorf("%w: a frame of %d bytes, where the limit is %d", ErrTooLarge, size, g.limit)
		}
		if message, err = g.append(message, len(header)+int(size)); err != nil {
			return nil, err
		}
		if flags&flagMore == 0 {
			return message, nil
		}
	}
	return nil, fmt.Errorf("%w: more than %d frames", ErrTooLarge, maxFrames)
}

func (g *guard) peekHeader() (header []byte, size uint64, err error) {
	if header, err = g.in.Peek(2); err != nil {
		return nil, 0, err
	}
	if header[0]&flagLong == 0 {
		return header, uint64(header[1]), nil
	}
	if header, err = g.in.Peek(9); err != nil {
		return nil, 0, err
	}
	return header, binary.BigEndian.Uint64(header[1:]), nil
}

// append grows message only as bytes arrive, so a length alone costs nothing.
func (g *guard) append(message []byte, n int) ([]byte, error) {
	for n > 0 {
		step, end := min(n, readChunk), len(message)
		if end+step >= readChunk {
			g.budget.hold(g.socket, end+step)
		}
		message = slices.Grow(message, step)[:end+step]
		if _, err := io.ReadFull(g.in, message[end:]); err != nil {
			return nil, err
		}
		n -= step
	}
	return message, nil
}
