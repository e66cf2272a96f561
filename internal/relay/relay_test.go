package relay

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func relayToEcho(t *testing.T) *Relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var echoes sync.WaitGroup
	echoes.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			echoes.Go(func() { _, _ = io.Copy(conn, conn); _ = conn.Close() })
		}
	})
	r, err := Listen("127.0.0.1:0", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); _ = listener.Close(); echoes.Wait() })
	return r
}

type client struct {
	t *testing.T
	net.Conn
}

func dial(t *testing.T, r *Relay) client {
	conn, err := net.Dial("tcp", r.Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return client{t, conn}
}

func (c client) send(text string) client {
	if _, err := io.WriteString(c, text); err != nil {
		c.t.Fatal(err)
	}
	return c
}

func (c client) read(size int, limit time.Duration) (string, error) {
	_ = c.SetReadDeadline(time.Now().Add(limit))
	got := make([]byte, size)
	n, err := io.ReadFull(c, got)
	return string(got[:n]), err
}

func (c client) hears(want string) client {
	c.t.Helper()
	if got, err := c.read(len(want), time.Minute); got != want {
		c.t.Fatalf("read %q, %v; want %q", got, err, want)
	}
	return c
}

func (c client) hearsNothing() client {
	c.t.Helper()
	if got, err := c.read(1, 50*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("read %q, %v; want silence", got, err)
	}
	return c
}

func (c client) isCut() {
	c.t.Helper()
	if got, err := c.read(1, time.Minute); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("read %q, %v; want a closed connection", got, err)
	}
}

func TestFreezeHoldsOldAndNewConnectionsUntilThaw(t *testing.T) {
	r := relayToEcho(t)
	old := dial(t, r).send("a").hears("a")
	r.Freeze()
	old.send("b").hearsNothing()
	late := dial(t, r).send("c").hearsNothing()
	r.Thaw()
	old.hears("b")
	late.hears("c")
}

func TestFreezeEstablishedSparesNewConnections(t *testing.T) {
	r := relayToEcho(t)
	old := dial(t, r).send("a").hears("a")
	r.FreezeEstablished()
	dial(t, r).send("c").hears("c")
	old.send("b").hearsNothing()
	if got := r.Connections(); got != 2 {
		t.Errorf("%d connections, want 2", got)
	}
	r.Cut()
	old.isCut()
}

func TestRefuseAndReopenKeepThePort(t *testing.T) {
	r := relayToEcho(t)
	old := dial(t, r).send("a").hears("a")
	r.Refuse()
	old.isCut()
	if _, err := net.Dial("tcp", r.Addr()); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Fatalf("dial while refusing: %v", err)
	}
	if err := r.Reopen(); err != nil {
		t.Fatal(err)
	}
	dial(t, r).send("b").hears("b")
}

func TestSwallowsOneReplyButNoHeartbeat(t *testing.T) {
	const pong, reply = "\x04\x05\x04PONG", "\x01\x00\x00\x02ok"
	r := relayToEcho(t)
	swallowed := r.SwallowNextReply()
	dial(t, r).send(pong).hears(pong).send(reply).isCut()
	<-swallowed
	dial(t, r).send(reply).hears(reply)
}
