// Package httpserve runs an HTTP server that slow or idle clients cannot tie up.
package httpserve

import (
	"context"
	"crypto/tls"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

// Patience is how long a client may take to send a request, and to take each piece of an answer.
const Patience = 30 * time.Second

const (
	headerWithin   = 10 * time.Second // covers the TLS handshake too
	maxHeaderBytes = 64 << 10
	stopWithin     = time.Second
	writeAtOnce    = 256 << 10
)

// Options describe a server.
type Options struct {
	Handler        http.Handler
	TLS            *tls.Config // nil for plain HTTP
	MaxConnections int         // more wait in the kernel's backlog
	Log            *slog.Logger
}

// Serve speaks HTTP/1 on listener until ctx ends, which also ends the context of every request.
// It returns once every connection is closed and its handler has returned.
func Serve(ctx context.Context, listener net.Listener, options Options) {
	var connections sync.WaitGroup
	server := &http.Server{
		Handler:           options.Handler,
		ReadHeaderTimeout: headerWithin, ReadTimeout: Patience, IdleTimeout: Patience, MaxHeaderBytes: maxHeaderBytes,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    log.New(complaints{options.Log}, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed:
				connections.Done()
			}
		},
	}
	listener = impatientListener{netutil.LimitListener(listener, options.MaxConnections)}
	if options.TLS != nil {
		listener = tls.NewListener(listener, options.TLS)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			options.Log.Error("an HTTP port is no longer served", "error", err)
		}
	})
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopWithin)
	defer cancel()
	_, _ = server.Shutdown(grace), server.Close()
	serving.Wait()
	connections.Wait()
}

// complaints gives the server's own lines one message, under which their repeats are counted.
type complaints struct{ log *slog.Logger }

func (c complaints) Write(line []byte) (int, error) {
	c.log.Warn("an HTTP connection failed", "error", strings.TrimSpace(string(line)))
	return len(line), nil
}

type impatientListener struct{ net.Listener }

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return impatientConn{conn}, nil
}

// impatientConn has a deadline for each write, where a server's own would bound a whole job or stream.
type impatientConn struct{ net.Conn }

func (c impatientConn) Write(data []byte) (written int, err error) {
	var n int
	for ; written < len(data) && err == nil; written += n {
		_ = c.SetWriteDeadline(time.Now().Add(Patience)) // on a closed connection the write fails too
		n, err = c.Conn.Write(data[written:min(len(data), written+writeAtOnce)])
	}
	return written, err
}
