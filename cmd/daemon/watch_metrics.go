package daemon

import (
	"context"
	"errors"
	"sync"
	"time"

	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/metrics"
	"brine/internal/metrics/fleet"
	"brine/master/duplicate"
	"brine/master/store"
)

// Beyond this many ids of events and returns, the older half is forgotten.
const idsRemembered = 100_000

// meter keeps the metrics of one watched source. A nil meter keeps none.
type meter struct {
	tally    *fleet.Tally
	gaps     *metrics.Counter
	probable duplicate.Probable
	ids      [2]map[string]struct{} // the newer half first

	mu   sync.Mutex
	down error
}

func newMeter(registry *metrics.Registry, name string, file *store.Store) *meter {
	if registry == nil {
		return nil
	}
	m := &meter{
		tally: fleet.New(registry, time.Now, "source", name), down: errors.New("not yet connected"), ids: [2]map[string]struct{}{{}, {}},
		gaps: registry.Counter("brine_watch_gaps_total", "Times that a source's events may have been missed.", "source", name),
	}
	file.Describe(registry, "source", name)
	registry.Check("source "+name, func(context.Context) error {
		notWritten := file.Check()
		m.mu.Lock()
		defer m.mu.Unlock()
		return errors.Join(m.down, notWritten)
	})
	return m
}

func (m *meter) observe(batch []source.Observation) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, o := range batch {
		switch fact := o.Fact.(type) {
		case source.Connected:
			m.down = nil
		case source.Gap:
			if fact != source.WatchEnded() {
				m.gaps.Inc()
			}
			if fact.Down {
				m.down = errors.New(fact.Reason)
			}
		case source.Event:
			if fact.Dropped || m.isRepeat(fact.Event) || m.probable.Seen(fact.Event, o.Time) {
				m.tally.Duplicate()
			} else {
				m.tally.Observe(fact.Event)
			}
		}
	}
}

// isRepeat does for a stock master what a brine master does itself: it knows an origin id, or a job's return, again.
func (m *meter) isRepeat(e event.Event) bool {
	origin := e.Data.Str(event.OriginKey)
	if origin == "" && e.Tag != event.ReturnTag(e.Data.Str("jid"), e.Data.Str("id")) {
		return false
	}
	id := e.Data.Str("id") + " " + origin + " " + e.Tag
	for _, half := range m.ids {
		if _, seen := half[id]; seen {
			return true
		}
	}
	if m.ids[0][id] = struct{}{}; len(m.ids[0]) >= idsRemembered/2 {
		m.ids = [2]map[string]struct{}{{}, m.ids[0]}
	}
	return false
}
