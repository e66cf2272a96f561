// Package accept serves a listener's connections, each on a goroutine of its own.
package accept

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"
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
		handlers.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			handle(conn)
		})
	}
}
