// Package outqueue lets one sender feed many readers without ever waiting for one.
package outqueue

import (
	"slices"
	"sync"
)

// Queue holds what one reader has yet to be sent. It has a goroutine only while
// there is something to send, so an idle one costs next to nothing.
type Queue struct {
	MaxMessages, MaxBytes int
	// Stream lets Send have the frames of many messages at once, for a reader that sees only bytes.
	Stream bool
	// Send writes one message. It must return once Drop has been called.
	Send func(frames ...[]byte) error
	// Drop ends the reader's connection. It is called on overflow and when Send fails.
	Drop func()

	mu      sync.Mutex
	waiting [][][]byte
	bytes   int
	sending bool
	closed  bool
	sender  sync.WaitGroup
}

// Push queues a message. It reports false if the reader was too far behind, and is now dropped.
func (q *Queue) Push(frames ...[]byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return true
	}
	if len(q.waiting) >= q.MaxMessages || q.bytes > q.MaxBytes {
		q.close()
		return false
	}
	q.waiting, q.bytes = append(q.waiting, frames), q.bytes+size(frames)
	if !q.sending {
		q.sending = true
		q.sender.Go(q.drain)
	}
	return true
}

func (q *Queue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		frames := q.take()
		q.mu.Unlock()
		err := q.Send(frames...)
		if q.mu.Lock(); err != nil {
			q.close()
		}
	}
	q.waiting, q.sending = nil, false
}

func (q *Queue) take() (frames [][]byte) {
	const mostAtOnce = 256
	count := 1
	if q.Stream {
		count = min(len(q.waiting), mostAtOnce)
	}
	frames = slices.Concat(q.waiting[:count]...)
	clear(q.waiting[:count])
	q.waiting, q.bytes = q.waiting[count:], q.bytes-size(frames)
	return frames
}

func (q *Queue) close() {
	q.closed, q.waiting = true, nil
	q.Drop()
}

// Close drops the reader and waits for the goroutine.
func (q *Queue) Close() {
	q.mu.Lock()
	q.close()
	q.mu.Unlock()
	q.sender.Wait()
}

func size(frames [][]byte) (bytes int) {
	for _, frame := range frames {
		bytes += len(frame)
	}
	return bytes
}
