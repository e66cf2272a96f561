package zmtp

import (
	"bytes"
	"encoding/binary"
	"net"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"brine/internal/testfleet"
)

// pair returns two ends of a TCP connection after their handshake.
func pair(t *testing.T, client, server Options) (*Conn, *Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testfleet.Must(t, err)
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	testfleet.Must(t, err)
	far, err := listener.Accept()
	testfleet.Must(t, err)
	client.Role, server.Role = Request, Router
	served := make(chan *Conn)
	go func() {
		conn, _ := Open(far, server)
		served <- conn
	}()
	conn, err := Open(near, client)
	testfleet.Must(t, err)
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return conn, <-served
}

func TestHeartbeatsNeverCorruptMessages(t *testing.T) {
	eager := Options{Heartbeat: Heartbeat{Interval: 50 * time.Microsecond, Timeout: time.Hour}}
	client, server := pair(t, eager, eager)
	const messages = 3000
	body := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, i*7) }
	var tasks sync.WaitGroup
	tasks.Go(func() { _, _ = client.Receive() })
	tasks.Go(func() {
		for i := range messages {
			_ = client.Send(nil, body(i))
		}
	})
	for i := range messages {
		testfleet.Must(t, server.Ping())
		if frames, err := server.Receive(); err != nil || len(frames) != 2 || !bytes.Equal(frames[1], body(i)) {
			t.Fatalf("message %d arrived wrong: %v", i, err)
		}
	}
	_ = server.Close()
	tasks.Wait()
}

func TestLimitsOnWhatAPeerSends(t *testing.T) {
	for name, stream := range map[string][]byte{
		"a terabyte":      binary.BigEndian.AppendUint64([]byte{flagLong}, 1<<40),
		"a negative size": binary.BigEndian.AppendUint64([]byte{flagLong}, 1<<63),
		"endless frames":  bytes.Repeat([]byte{flagMore, 0}, 100),
		"many that fit":   bytes.Repeat(append([]byte{flagMore, 250}, make([]byte, 250)...), 5),
	} {
		client, server := pair(t, Options{}, Options{MaxMessage: 1000})
		_, _ = client.socket.Write(stream)
		_, err := server.Receive()
		testfleet.ExpectError(t, name, err, ErrTooLarge)
	}
}

func TestASilentPeerFailsTheHandshake(t *testing.T) {
	near, far := net.Pipe()
	defer far.Close()
	_, err := Open(near, Options{Role: Router, HandshakeTimeout: time.Millisecond})
	testfleet.ExpectError(t, "Open", err, os.ErrDeadlineExceeded)
}

func TestAnUnfinishedMessageGivesWayToOthers(t *testing.T) {
	budget := NewBudget(1 << 20)
	hoarder, hoarded := pair(t, Options{}, Options{Budget: budget})
	honest, served := pair(t, Options{}, Options{Budget: budget})
	dropped := make(chan error)
	go func() { _, err := hoarded.Receive(); dropped <- err }()
	_, err := hoarder.socket.Write(append(binary.BigEndian.AppendUint64([]byte{flagLong}, 1<<20), make([]byte, 900<<10)...))
	testfleet.Must(t, err)
	testfleet.Eventually(t, "the hoard", func() bool {
		budget.mu.Lock()
		defer budget.mu.Unlock()
		return budget.left < 200<<10
	})
	go func() { _ = honest.Send(make([]byte, 500<<10)) }()
	_, err = served.Receive()
	testfleet.Must(t, err)
	testfleet.ExpectError(t, "the hoarder", <-dropped, net.ErrClosed)
	testfleet.Expect(t, "the budget afterwards", budget.left, "1048576")
}

// These run in virtual time.
func TestWhenASilentPeerIsGivenUp(t *testing.T) {
	for want, before := range map[string]func(*pulse){
		"5s":    func(*pulse) {},
		"4m21s": func(p *pulse) { p.sent(1 << 20) }, // it may still be on its way
		"13s": func(p *pulse) { // a slow network
			p.asked()
			time.Sleep(2 * time.Second)
			p.answered()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			defer far.Close()
			p := newPulse(near, Heartbeat{Interval: time.Second, Timeout: 5 * time.Second}, func() error { return nil })
			p.start()
			before(p)
			began := time.Now()
			_, err := p.Read(make([]byte, 1))
			testfleet.ExpectError(t, "Read", err, ErrSilent)
			testfleet.Expect(t, "after", time.Since(began), want)
		})
	}
}

func TestAPauseOfOurOwnIsNotHeldAgainstThePeer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		pings := 0
		p := newPulse(near, Heartbeat{Interval: time.Second, Timeout: 5 * time.Second}, func() error {
			if pings++; pings == 1 {
				time.Sleep(time.Hour) // the lid closes
			} else {
				go func() { _, _ = far.Write([]byte{1}) }()
			}
			return nil
		})
		p.start()
		_, err := p.Read(make([]byte, 1))
		testfleet.Must(t, err)
	})
}
