package master

import (
	"log/slog"
	"sync"
	"time"
)

const (
	quietWindow  = time.Minute
	linesAllowed = 10 // of one message in one window
)

// quietLog keeps a peer from filling the disk through the log.
type quietLog struct {
	log *slog.Logger

	mu     sync.Mutex
	since  time.Time
	counts map[string]int // by message, which is always a constant
}

func newQuietLog(log *slog.Logger) *quietLog { return &quietLog{log: log, counts: map[string]int{}} }

func (q *quietLog) Warn(message string, attributes ...any) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.counts[message]++; q.counts[message] <= linesAllowed {
		q.log.Warn(message, attributes...)
	}
}

// tick says, once a window, how many lines were left out.
func (q *quietLog) tick(now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if now.Sub(q.since) < quietWindow {
		return
	}
	for message, count := range q.counts {
		if count > linesAllowed {
			q.log.Warn(message, "more_in_the_last_minute", count-linesAllowed)
		}
	}
	clear(q.counts)
	q.since = now
}
