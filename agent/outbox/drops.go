package outbox

import (
	"time"

	"brine/internal/value"
)

// Dropped counts what a Box gave up.
type Dropped struct {
	Events, Returns int64
	// Damaged counts stretches of the journal that could not be read, and may have held either.
	Damaged int64
}

// Total is the sum.
func (d Dropped) Total() int64 { return d.Events + d.Returns + d.Damaged }

// Data is the counts as a report gives them.
func (d Dropped) Data() *value.Dict {
	return value.NewDict().Set("events", value.Int(d.Events)).Set("returns", value.Int(d.Returns)).Set("damaged", value.Int(d.Damaged))
}

func droppedOf(data *value.Dict) Dropped {
	return Dropped{data.Int("events"), data.Int("returns"), data.Int("damaged")}
}

func (d Dropped) plus(other Dropped) Dropped {
	return Dropped{d.Events + other.Events, d.Returns + other.Returns, d.Damaged + other.Damaged}
}

func (d Dropped) less(other Dropped) Dropped {
	return Dropped{max(0, d.Events-other.Events), max(0, d.Returns-other.Returns), max(0, d.Damaged-other.Damaged)}
}

// ReportDrops queues the event that request makes of the drops which no report holds yet, and
// returns them. They last through restarts, and come back if their report is dropped in turn.
func (b *Box) ReportDrops(request func(counts *value.Dict) *value.Dict, now time.Time) Dropped {
	b.mu.Lock()
	defer b.mu.Unlock()
	untold := b.untold
	if untold.Total() == 0 || b.putEvent(request(untold.Data()), untold, now) != nil {
		return Dropped{}
	}
	return untold
}

// shed keeps the bounds. Over the size, the oldest events go, and returns only after all events.
func (b *Box) shed(now time.Time) {
	tooOld := func(e *entry) bool { return now.Sub(e.added) > b.config.MaxAge }
	tooMuch := func(*entry) bool { return b.held.bytes > b.config.MaxBytes }
	for _, unwanted := range []func(*entry) bool{tooOld, tooMuch} {
		b.dropWhile(&b.held.events, unwanted)
		b.dropWhile(&b.held.returns, unwanted)
	}
}

func (b *Box) dropWhile(lane *queue, unwanted func(*entry) bool) {
	for {
		oldest := lane.front(func(*entry) bool { return true })
		switch {
		case oldest == nil || !unwanted(oldest):
			return
		case oldest.safe:
			b.remove(oldest)
		default:
			b.giveUp(oldest)
			// If a crash loses this, the message is back and its count is not.
			b.record(lazy, newRecord("dropped").SetStr("origin", oldest.Origin))
		}
	}
}

func (b *Box) giveUp(e *entry) {
	var loss Dropped
	switch {
	case e.isReturn:
		loss.Returns = 1
	case e.tells.Total() == 0:
		loss.Events = 1
	}
	b.dropped, b.untold = b.dropped.plus(loss), b.untold.plus(loss).plus(e.tells)
	b.remove(e)
}
