package event

import (
	"context"
	"encoding/binary"
	"time"

	"brine/internal/accept"
)

const fireTimeout = 5 * time.Second

// Framing is how messages follow one another on a socket.
type Framing int

// The framings. Salt 3007 takes bare messages on its pull socket; 3006, 3008 and brine take a length first.
const (
	LengthFirst Framing = iota
	Bare
)

// Fire writes events to a bus's pull socket.
func Fire(ctx context.Context, socket string, framing Framing, events ...Event) error {
	var stream []byte
	for _, e := range events {
		message, err := e.Encode()
		if err != nil {
			return err
		}
		if framing == LengthFirst {
			stream = binary.BigEndian.AppendUint32(stream, uint32(len(message)))
		}
		stream = append(stream, message...)
	}
	ctx, cancel := context.WithTimeout(ctx, fireTimeout)
	defer cancel()
	conn, err := accept.Dial(ctx, socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetWriteDeadline(time.Now().Add(fireTimeout)); err != nil {
		return err
	}
	_, err = conn.Write(stream)
	return err
}
