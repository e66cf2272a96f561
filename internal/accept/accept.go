// Package accept serves a listener's connections, each on a goroutine of its own.
package accept

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"brine/internal/descriptors"
)

// Serve calls handle for each connection until ctx ends. It then closes the
// listener and all connections, and returns once every handle has.
func Serve(ctx context.Context, listener net.Listener, log *slog.Logger, handle func(net.Conn)) {
	const firstPause, longestPause = 5 * time.Millisecond, time.Second
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for pause := firstPause; ; {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Usually the process is out of descriptors, which passes.
			if pause == firstPause {
				log.Error("cannot accept connections", "address", listener.Addr(), "error", err)
			}
			time.Sleep(pause)
			pause = min(2*pause, longestPause)
			continue
		}
		pause = firstPause
		// Unix sockets are the operator's, and may use every descriptor.
		if _, overTCP := conn.(*net.TCPConn); overTCP {
			if err := descriptors.Admit(conn, IsLocal(conn.RemoteAddr(), conn.LocalAddr())); err != nil {
				log.Error("turned a connection away", "address", listener.Addr(), "error", err)
				_ = conn.Close()
				continue
			}
		}
		handlers.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			handle(conn)
		})
	}
}

// IsLocal reports whether a TCP connection comes from this machine.
func IsLocal(remote, local net.Addr) bool {
	from, _ := remote.(*net.TCPAddr)
	to, _ := local.(*net.TCPAddr)
	return from != nil && to != nil && (from.IP.IsLoopback() || from.IP.Equal(to.IP))
}
