package duplicate

import (
	"strings"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// Beyond this many events in one window, the oldest are forgotten early.
const maxWatched = 100000

// Probable spots a stock minion's event that is very likely one sent twice: the
// same content again soon, with the same __pub_jid or the same start sentence.
// The zero value is ready, and is for one goroutine.
type Probable struct {
	seen  map[string]bool
	order []sighting
}

type sighting struct {
	key string
	at  time.Time
}

// Seen notes an event and reports whether it is a probable duplicate.
func (p *Probable) Seen(e event.Event, now time.Time) bool {
	if e.Data.Has(event.OriginKey) || !identifiesItself(e) {
		return false
	}
	for len(p.order) > 0 && (now.Sub(p.order[0].at) > event.ProbableWindow || len(p.order) >= maxWatched) {
		delete(p.seen, p.order[0].key)
		p.order = p.order[1:]
	}
	content := e.Data.Copy()
	content.Delete("_stamp")
	content.Delete("ts")
	key := value.Digest(value.Tuple{value.Str(e.Tag), content})
	if p.seen[key] {
		return true
	}
	if p.seen == nil {
		p.seen = map[string]bool{}
	}
	p.seen[key], p.order = true, append(p.order, sighting{key, now})
	return false
}

func identifiesItself(e event.Event) bool {
	isStart := e.Tag == "minion_start" || e.Tag == "salt/minion/"+e.Data.Str("id")+"/start"
	return e.NamesItsJob() || isStart && strings.HasPrefix(e.Data.Str("data"), "Minion ")
}
