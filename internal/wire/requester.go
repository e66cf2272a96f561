package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"brine/internal/value"
	"brine/internal/wire/zmtp"
)

// ErrUnanswered means that the master took a request and gave no reply in time.
var ErrUnanswered = errors.New("the master did not answer")

// Requester is one connection to a master's request port. It keeps the
// heartbeat between requests, which go one at a time.
type Requester struct {
	conn    *zmtp.Conn
	turn    chan struct{}
	replies chan []byte
	done    chan struct{}
	err     error // why done was closed
}

// Handshake opens a ZMTP connection over socket, and gives up when ctx ends.
func Handshake(ctx context.Context, socket net.Conn, options zmtp.Options) (*zmtp.Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	return zmtp.Open(socket, options)
}

// NewRequester shakes hands over socket, which it then owns.
func NewRequester(ctx context.Context, socket net.Conn, heartbeat zmtp.Heartbeat) (*Requester, error) {
	conn, err := Handshake(ctx, socket, zmtp.Options{Role: zmtp.Request, Heartbeat: heartbeat})
	if err != nil {
		return nil, err
	}
	r := &Requester{conn: conn, turn: make(chan struct{}, 1), replies: make(chan []byte, 1), done: make(chan struct{})}
	go func() {
		r.err = r.receive()
		_ = conn.Close()
		close(r.done)
	}()
	return r, nil
}

func (r *Requester) receive() error {
	for {
		frames, err := r.conn.Receive()
		if err != nil {
			return err
		}
		select {
		case r.replies <- frames[len(frames)-1]:
		default:
			return errors.New("the master sent a reply that nobody asked for")
		}
	}
}

// Exchange sends one request and returns its reply. If ctx ends or timeout passes
// in between, the connection is closed, since a late reply would answer the next request.
func (r *Requester) Exchange(ctx context.Context, request *value.Dict, timeout time.Duration) (value.Value, error) {
	packed, err := value.Pack(request)
	if err != nil {
		return nil, err
	}
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w within %v", ErrUnanswered, timeout))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = r.conn.Close() })()
	if err := r.conn.Send(nil, packed); err != nil {
		<-r.done
	}
	select {
	case reply := <-r.replies:
		return value.UnpackLoose(reply)
	case <-r.done:
	}
	select {
	case reply := <-r.replies:
		return value.UnpackLoose(reply)
	default:
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, r.err
}

// Done is closed once the connection has ended; Err then says why.
func (r *Requester) Done() <-chan struct{} { return r.done }

// Err is why the connection ended, or nil while it is open.
func (r *Requester) Err() error {
	select {
	case <-r.done:
		return r.err
	default:
		return nil
	}
}

// SetHeartbeat changes the connection's heartbeat.
func (r *Requester) SetHeartbeat(heartbeat zmtp.Heartbeat) { r.conn.SetHeartbeat(heartbeat) }

// Close ends the connection.
func (r *Requester) Close() {
	_ = r.conn.Close()
	<-r.done
}
