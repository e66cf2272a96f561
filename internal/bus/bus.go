// Package bus serves the two event sockets of a master or a minion.
//
// Listeners get events in the order published, framed as Salt 3008 frames them.
// One that falls too far behind is disconnected, so that it knows of the gap and
// the master never waits for it. Writers may use either framing.
package bus

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"brine/internal/accept"
	"brine/internal/event"
	"brine/internal/outqueue"
)

const (
	maxBehindEvents = 100000
	maxBehindBytes  = 128 << 20
)

// Bus is the sockets and their listeners.
type Bus struct {
	// Dropped, if set before Serve, is called for each listener that falls behind. It must not block.
	Dropped func()

	marker    string // only a master has one
	log       *slog.Logger
	pub, pull net.Listener

	mu        sync.Mutex
	listeners map[net.Conn]*outqueue.Queue
}

// Listen makes a master's sockets in dir. It fails if a running master has them.
func Listen(dir string, log *slog.Logger) (*Bus, error) {
	b, err := ListenAt(filepath.Join(dir, event.PubSocket), filepath.Join(dir, event.PullSocket), log)
	if err != nil {
		return nil, err
	}
	b.marker = filepath.Join(dir, event.RunningMarker)
	_ = os.Remove(b.marker) // a stock master leaves a socket there
	if err := os.WriteFile(b.marker, nil, 0o600); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// ListenAt makes the socket for listeners and the one for writers.
func ListenAt(pub, pull string, log *slog.Logger) (*Bus, error) {
	b, err := ListenOnly(pub, log)
	if err != nil {
		return nil, err
	}
	if b.pull, err = accept.ListenPrivately(pull); err != nil {
		return nil, errors.Join(err, b.pub.Close())
	}
	return b, nil
}

// Serve runs both sockets until ctx ends. It hands fire what writers send.
func (b *Bus) Serve(ctx context.Context, fire func(event.Event)) {
	var sockets sync.WaitGroup
	sockets.Go(func() { b.ServeListeners(ctx) })
	b.ServeWriters(ctx, fire)
	sockets.Wait()
}

// ServeWriters runs the writers' socket alone until ctx ends.
func (b *Bus) ServeWriters(ctx context.Context, fire func(event.Event)) {
	accept.Serve(ctx, b.pull, b.log, func(conn net.Conn) { b.serveWriter(conn, fire) })
}

// enrolling counts a listener from the moment that it is accepted.
type enrolling struct {
	net.Listener
	bus *Bus
}

func (e enrolling) Accept() (net.Conn, error) {
	conn, err := e.Listener.Accept()
	if err != nil {
		return nil, err
	}
	e.bus.mu.Lock()
	defer e.bus.mu.Unlock()
	e.bus.listeners[conn] = &outqueue.Queue{
		MaxMessages: maxBehindEvents, MaxBytes: maxBehindBytes, Stream: true,
		Send: func(frames ...[]byte) error { _, err := (*net.Buffers)(&frames).WriteTo(conn); return err },
		Drop: func() { _ = conn.Close() },
	}
	return conn, nil
}

func (b *Bus) serveListener(conn net.Conn) {
	_, _ = io.Copy(io.Discard, conn) // listeners say nothing; this waits for the end
	b.mu.Lock()
	queue := b.listeners[conn]
	delete(b.listeners, conn)
	b.mu.Unlock()
	queue.Close()
}

// AwaitListeners returns once every listener that has connected by now gets what is published. A
// client connects and then asks for a job or fires an event, whose answers could otherwise pass before it is accepted.
func (b *Bus) AwaitListeners() {
	const patience = 5 * time.Second
	socket, isSocket := b.pub.Addr().(*net.UnixAddr)
	if !isSocket {
		return // a named pipe has no queue of connections that wait to be accepted
	}
	conn, err := net.DialUnix("unix", nil, socket)
	if err != nil {
		return // with no descriptor for this, there is none for accepting either
	}
	defer conn.Close()
	// Connections are accepted in order, and this one is closed as soon as it has been.
	if conn.CloseWrite() == nil && conn.SetDeadline(time.Now().Add(patience)) == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (b *Bus) serveWriter(conn net.Conn, fire func(event.Event)) {
	b.AwaitListeners()
	for reader := event.NewReader(conn); ; {
		e, err := reader.Next()
		switch {
		case err == nil:
			fire(e)
		case errors.Is(err, io.EOF), errors.Is(err, net.ErrClosed):
			return
		default:
			b.log.Warn("bad input on the event socket", "error", err)
			if !errors.Is(err, event.ErrMalformed) {
				return
			}
		}
	}
}

// Publish sends an event, whose data is packed, to every listener. It never blocks.
func (b *Bus) Publish(tag string, data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.listeners) == 0 {
		return
	}
	message := event.Message(tag, data)
	for _, queue := range b.listeners {
		if queue.Push(message) {
			continue
		}
		if b.Dropped != nil {
			b.Dropped()
		} else {
			b.log.Warn("disconnected an event listener that fell too far behind")
		}
	}
}

// Close removes the sockets.
func (b *Bus) Close() {
	if _ = b.pub.Close(); b.pull != nil {
		_ = b.pull.Close()
	}
	if b.marker != "" {
		_ = os.Remove(b.marker)
	}
}
