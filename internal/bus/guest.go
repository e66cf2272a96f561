package bus

import (
	"context"
	"log/slog"
	"net"

	"brine/internal/accept"
	"brine/internal/outqueue"
)

// ListenOnly makes a bus with one socket, for listeners. Nobody can write to it.
func ListenOnly(path string, log *slog.Logger) (*Bus, error) {
	pub, err := accept.ListenPrivately(path)
	return &Bus{log: log, pub: pub, listeners: map[net.Conn]*outqueue.Queue{}}, err
}

// ServeListeners runs the listeners' socket alone until ctx ends.
func (b *Bus) ServeListeners(ctx context.Context) {
	accept.Serve(ctx, enrolling{b.pub, b}, b.log, b.serveListener)
}
