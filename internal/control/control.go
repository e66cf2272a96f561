// Package control reaches a running brine minion through a socket that only its user can open.
// Each connection carries one event each way: the tag of the request names an
// operation, and the reply's data holds result or error.
package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"brine/internal/accept"
	"brine/internal/event"
	"brine/internal/value"
)

// OpLinkReport asks for the data of a link report that no master carried.
const OpLinkReport = "link-report"

// ErrNotRunning means that the socket could not be opened.
var ErrNotRunning = errors.New("the minion is not running")

// Path is the socket of the minion with this sock_dir.
func Path(sockDir string) string { return filepath.Join(sockDir, "brine.ipc") }

// Send writes a request or a reply.
func Send(conn net.Conn, e event.Event) error {
	message, err := e.Encode()
	if err == nil {
		_, err = conn.Write(message)
	}
	return err
}

// Ask has the minion do something, and returns the result.
func Ask(ctx context.Context, socket, operation string, data *value.Dict) (value.Value, error) {
	conn, err := accept.Dial(ctx, socket)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotRunning, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := Send(conn, event.Event{Tag: operation, Data: data}); err != nil {
		return nil, err
	}
	reply, err := event.NewReader(conn).Next()
	if err != nil {
		return nil, fmt.Errorf("the running minion did not answer: %w", err)
	}
	if reply.Data.Has("error") {
		return nil, errors.New(reply.Data.Str("error"))
	}
	return reply.Data.Get("result"), nil
}
