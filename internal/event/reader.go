package event

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"brine/internal/accept"
)

// MaxMessageBytes bounds one message on a bus.
const MaxMessageBytes = 128 << 20

// ErrMalformed marks a message that was framed well but is no event. The
// stream is still in step, so the caller may read on.
var ErrMalformed = errors.New("malformed event")

var errFraming = errors.New("not a Salt event stream")

// A bare message opens with a map of two entries. As the first byte of a length that would be 2 GiB.
const bareMessageStart = 0x82

// Reader reads events in either framing: back to back, or each after its length.
type Reader struct {
	in *bufio.Reader
}

// NewReader reads events from in.
func NewReader(in io.Reader) *Reader { return &Reader{in: bufio.NewReaderSize(in, 32<<10)} }

// Next waits for the next event.
func (r *Reader) Next() (Event, error) {
	first, err := r.in.Peek(1)
	if err != nil {
		return Event{}, err
	}
	var message bytes.Buffer
	if first[0] == bareMessageStart {
		err = r.copyBare(&message)
	} else {
		err = r.copyPrefixed(&message)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return Event{}, err
	}
	e, err := decode(message.Bytes())
	if err != nil {
		return Event{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return e, nil
}

func (r *Reader) copyPrefixed(message *bytes.Buffer) error {
	var size uint32
	if err := binary.Read(r.in, binary.BigEndian, &size); err != nil {
		return err
	}
	return r.copyBody(message, int64(size))
}

func (r *Reader) copyBody(message *bytes.Buffer, size int64) error {
	if int64(message.Len())+size > MaxMessageBytes {
		return fmt.Errorf("%w: a message of %d bytes is over the limit of %d", errFraming, size, MaxMessageBytes)
	}
	_, err := io.CopyN(message, r.in, size)
	return err
}

// copyBare finds the end of a message by counting the values still owed, so
// that no declared length or depth is trusted. A frame holds only maps and scalars.
func (r *Reader) copyBare(message *bytes.Buffer) error {
	const maxValues = 64
	header := msgpack.NewDecoder(recorder{r.in, message})
	for owed, seen := 1, 0; owed > 0; owed, seen = owed-1, seen+1 {
		next, err := r.in.Peek(1)
		if err != nil {
			return err
		}
		var n int
		switch code := next[0]; {
		case seen > maxValues:
			return errFraming
		case msgpcode.IsFixedMap(code):
			n, err = header.DecodeMapLen()
			owed += 2 * n
		case msgpcode.IsString(code), msgpcode.IsBin(code):
			if n, err = header.DecodeBytesLen(); err == nil {
				err = r.copyBody(message, int64(n))
			}
		case code == msgpcode.Nil:
			err = header.DecodeNil()
		case msgpcode.IsFixedNum(code), code >= msgpcode.Uint8 && code <= msgpcode.Int64:
			_, err = header.DecodeInt64()
		default:
			return errFraming
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// recorder keeps what the decoder reads. Being a ByteScanner stops the decoder from reading ahead.
type recorder struct {
	in   *bufio.Reader
	seen *bytes.Buffer
}

func (r recorder) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	r.seen.Write(p[:n])
	return n, err
}

func (r recorder) ReadByte() (byte, error) {
	b, err := r.in.ReadByte()
	if err == nil {
		r.seen.WriteByte(b)
	}
	return b, err
}

func (r recorder) UnreadByte() error {
	r.seen.Truncate(r.seen.Len() - 1)
	return r.in.UnreadByte()
}

// Subscription is a connection to a bus's publishing socket.
type Subscription struct {
	*Reader
	conn    net.Conn
	release func() bool
}

// Subscribe connects to a publishing socket. Next fails once ctx ends.
func Subscribe(ctx context.Context, socket string) (*Subscription, error) {
	conn, err := accept.Dial(ctx, socket)
	if err != nil {
		return nil, err
	}
	release := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &Subscription{Reader: NewReader(conn), conn: conn, release: release}, nil
}

// Close ends the subscription.
func (s *Subscription) Close() error {
	s.release()
	return s.conn.Close()
}
