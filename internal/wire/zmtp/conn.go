// Package zmtp carries ZeroMQ messages over one TCP connection, with limits and heartbeats.
//
// It uses zmq4's Conn and none of its sockets, which trust frame lengths, let
// one peer stall all others and do not answer heartbeats.
package zmtp

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
)

// Role is the ZeroMQ socket type that this end plays.
type Role = zmq4.SocketType

// The roles that Salt uses.
const (
	Request   = zmq4.Req
	Router    = zmq4.Router
	Publish   = zmq4.Pub
	Subscribe = zmq4.Sub
)

const (
	// MaxMessageBytes is the largest message that Salt's ports carry.
	MaxMessageBytes = 128 << 20
	// DefaultHandshakeTimeout is how long a peer has to say what it is.
	DefaultHandshakeTimeout = 10 * time.Second

	maxHandshakeBytes = 4 << 10
	// A write fails when this much of it makes no way for writeTimeout.
	writeChunk   = 64 << 10
	writeTimeout = 60 * time.Second
)

// Options set a connection's role and limits.
type Options struct {
	Role             Role
	MaxMessage       int           // bytes; 0 is MaxMessageBytes
	HandshakeTimeout time.Duration // 0 is DefaultHandshakeTimeout
	Heartbeat        Heartbeat
	Budget           *Budget // shared by a server's connections; may be nil
}

// Conn is a ZMTP connection. One goroutine may receive while others send.
// Heartbeats are sent and answered only while one is in Receive.
type Conn struct {
	socket net.Conn
	zmq    *zmq4.Conn
	guard  *guard
	pulse  *pulse

	writing  sync.Mutex
	outgoing *bytes.Buffer // zmq4 writes twice a frame; this makes it one write a message
	ready    atomic.Bool
}

var writeBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Open shakes hands over socket, and closes it if that fails.
func Open(socket net.Conn, options Options) (conn *Conn, err error) {
	c := &Conn{socket: socket}
	c.pulse = newPulse(socket, options.Heartbeat, c.Ping)
	c.guard = newGuard(socket, c.pulse, options)
	defer func() {
		// zmq4 panics on a READY command with cut-off metadata.
		if problem := recover(); problem != nil {
			conn, err = nil, fmt.Errorf("bad ZMTP handshake: %v", problem)
		}
		if err != nil {
			_ = socket.Close()
		}
	}()
	if options.HandshakeTimeout == 0 {
		options.HandshakeTimeout = DefaultHandshakeTimeout
	}
	if err := socket.SetDeadline(time.Now().Add(options.HandshakeTimeout)); err != nil {
		return nil, err
	}
	isServer := options.Role == Router || options.Role == Publish
	c.zmq, err = zmq4.Open(transport{socket, c}, null.Security(), options.Role, nil, isServer, nil)
	if err != nil {
		return nil, err
	}
	c.zmq.Meta, c.zmq.Peer.Meta = nil, nil // nothing reads them again, and they are a fifth of a connection's heap
	c.guard.limit = MaxMessageBytes
	if options.MaxMessage > 0 {
		c.guard.limit = options.MaxMessage
	}
	c.ready.Store(true)
	c.pulse.start()
	return c, socket.SetDeadline(time.Time{})
}

// transport is the net.Conn that zmq4 sees.
type transport struct {
	net.Conn
	owner *Conn
}

func (t transport) Read(p []byte) (int, error) { return t.owner.guard.Read(p) }

func (t transport) Write(p []byte) (int, error) {
	if t.owner.ready.Load() {
		return t.owner.outgoing.Write(p)
	}
	return t.Conn.Write(p)
}

// Receive returns the frames of the next message.
func (c *Conn) Receive() ([][]byte, error) {
	for {
		frames, err := c.ReceiveOrPong()
		if err != nil || frames != nil {
			return frames, err
		}
	}
}

// ReceiveOrPong is Receive, but also returns, with no frames, when a Ping is answered.
func (c *Conn) ReceiveOrPong() ([][]byte, error) {
	for {
		isCommand, err := c.guard.admit()
		if err != nil {
			return nil, err
		}
		if !isCommand {
			message, err := c.zmq.RecvMsg()
			return message.Frames, err
		}
		// RecvMsg would write its PONG into the middle of another goroutine's frame.
		command, err := c.zmq.RecvCmd()
		if err != nil {
			return nil, err
		}
		switch command.Name {
		case zmq4.CmdPing:
			const ttlBytes, maxContext = 2, 16
			echo := command.Body[min(ttlBytes, len(command.Body)):]
			err = c.sendIfIdle(zmq4.CmdPong, echo[:min(maxContext, len(echo))])
		case zmq4.CmdPong:
			c.pulse.answered()
			return nil, nil
		case zmq4.CmdError:
			err = errors.New("the peer sent a ZMTP error")
		}
		if err != nil {
			return nil, err
		}
	}
}

// Send writes one message. A failure closes the connection.
func (c *Conn) Send(frames ...[]byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.write(func() error { return c.zmq.SendMsg(zmq4.Msg{Frames: frames}) })
}

// Ping asks the peer for a sign of life.
func (c *Conn) Ping() error {
	c.pulse.asked()
	return c.sendIfIdle(zmq4.CmdPing, []byte{0, 0})
}

// sendIfIdle skips a heartbeat while a message is going out: that is sign of life enough.
func (c *Conn) sendIfIdle(command string, body []byte) error {
	if !c.writing.TryLock() {
		return nil
	}
	defer c.writing.Unlock()
	return c.write(func() error { return c.zmq.SendCmd(command, body) })
}

func (c *Conn) write(encode func() error) error {
	buffer, _ := writeBuffers.Get().(*bytes.Buffer)
	c.outgoing = buffer
	err := encode()
	c.outgoing = nil
	c.pulse.sent(buffer.Len())
	for err == nil && buffer.Len() > 0 {
		if err = c.socket.SetWriteDeadline(time.Now().Add(writeTimeout)); err == nil {
			_, err = c.socket.Write(buffer.Next(writeChunk))
		}
	}
	if buffer.Reset(); buffer.Cap() <= writeChunk {
		writeBuffers.Put(buffer)
	}
	if err != nil {
		_ = c.socket.Close()
	}
	return err
}

// Close ends the connection and frees any goroutine that waits on it.
func (c *Conn) Close() error { return c.socket.Close() }

// RemoteAddr is the peer's address.
func (c *Conn) RemoteAddr() net.Addr { return c.socket.RemoteAddr() }

// LocalAddr is this end's address.
func (c *Conn) LocalAddr() net.Addr { return c.socket.LocalAddr() }

// LastHeard is when the peer last sent anything.
func (c *Conn) LastHeard() time.Time { return c.pulse.lastHeard() }

// RoundTrip is how long the last heartbeat took.
func (c *Conn) RoundTrip() time.Duration { return c.pulse.lastRoundTrip() }

// SetHeartbeat changes the heartbeat from the next interval on.
func (c *Conn) SetHeartbeat(heartbeat Heartbeat) { c.pulse.set(heartbeat) }
