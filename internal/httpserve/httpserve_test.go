package httpserve

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"brine/internal/testfleet"
)

// pipes is a listener whose connections keep the test's clock.
type pipes struct {
	net.Listener
	waiting chan net.Conn
	closing func()
}

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p.waiting; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { p.closing(); return nil }

func TestSlowClientsAreCutOffAndSlowWorkIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waiting := make(chan net.Conn)
		ctx, stop := context.WithCancel(t.Context())
		var serving sync.WaitGroup
		defer serving.Wait()
		defer stop()
		handled := make(chan error, 1)
		serving.Go(func() {
			Serve(ctx, pipes{waiting: waiting, closing: sync.OnceFunc(func() { close(waiting) })}, Options{
				MaxConnections: 2, Log: slog.New(slog.DiscardHandler),
				Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					_, err := io.ReadAll(r.Body)
					if r.URL.Path == "/job" {
						time.Sleep(time.Hour)
						err = r.Context().Err()
					}
					if err == nil {
						_, err = io.WriteString(w, strings.Repeat("x", 1<<16))
					}
					handled <- err
				}),
			})
		})
		send := func(request string) (net.Conn, time.Time) {
			ours, theirs := net.Pipe()
			waiting <- theirs
			_, _ = io.WriteString(ours, request)
			return ours, time.Now()
		}
		const head = " HTTP/1.1\r\nHost: h\r\nConnection: close\r\n"
		conn, began := send("GET /" + head)
		_, _ = io.ReadAll(conn)
		testfleet.Expect(t, "half a header", time.Since(began), "10s")
		for what, request := range map[string]string{"half a body": "POST /" + head + "Content-Length: 2\r\n\r\nx", "no reading": "GET /" + head + "\r\n"} {
			conn, began = send(request)
			testfleet.Expect(t, what+" fails", <-handled != nil, "true")
			testfleet.Expect(t, what, time.Since(began), "30s")
			_ = conn.Close()
		}
		conn, _ = send("POST /job" + head + "Content-Length: 1\r\n\r\nx")
		answer, _ := io.ReadAll(conn)
		testfleet.Must(t, <-handled)
		testfleet.Expect(t, "the whole answer of an hour's job", len(answer) > 1<<16, "true")
	})
}
