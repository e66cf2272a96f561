package zmtp

import (
	"io"
	"slices"
	"sync"
)

// Budget bounds the bytes of large messages that are half-received or unanswered, across connections.
// Over the bound, the connection that has been sending longest is closed, so a
// peer that never finishes a message cannot keep others from sending theirs.
type Budget struct {
	mu      sync.Mutex
	left    int
	holders []holder // oldest first
}

type holder struct {
	socket io.Closer
	bytes  int
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int) *Budget { return &Budget{left: bytes} }

// Hold counts a received message against the budget until release is called.
func (b *Budget) Hold(socket io.Closer, bytes int) (release func()) {
	if bytes < readChunk {
		return func() {}
	}
	claim := &struct{ io.Closer }{socket} // apart from the one for the next message on that socket
	b.hold(claim, bytes)
	return func() { b.release(claim) }
}

func (b *Budget) hold(socket io.Closer, bytes int) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	i := b.index(socket)
	if i < 0 {
		i, b.holders = len(b.holders), append(b.holders, holder{socket: socket})
	}
	b.left -= bytes - b.holders[i].bytes
	b.holders[i].bytes = bytes
	for b.left < 0 {
		_ = b.holders[0].socket.Close()
		b.remove(0)
	}
}

func (b *Budget) release(socket io.Closer) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := b.index(socket); i >= 0 {
		b.remove(i)
	}
}

func (b *Budget) index(socket io.Closer) int {
	return slices.IndexFunc(b.holders, func(h holder) bool { return h.socket == socket })
}

func (b *Budget) remove(i int) {
	b.left += b.holders[i].bytes
	b.holders = slices.Delete(b.holders, i, i+1)
}
