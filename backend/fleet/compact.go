package fleet

import (
	"math"
	"time"
	"unique"

	"brine/internal/event"
)

// Budget is how much of a bound in bytes a fleet of this size gets. It falls
// from all at 2,500 minions to a quarter at 10,000, as the rest of memory grows.
func Budget(bytes, minions int) int {
	const small, large = 2_500, 10_000
	return int(int64(bytes) * small / int64(min(max(minions, small), large)))
}

// instant is a time in a third of the space. One before 1678 becomes zero, and one after 2262 stops there.
type instant time.Duration

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return math.MinInt64
	}
	return instant(t.Sub(time.Unix(0, 0)))
}

func (i instant) time() time.Time {
	if i == math.MinInt64 {
		return time.Time{}
	}
	return time.Unix(0, int64(i)).UTC()
}

// happening is what many moments have in common.
type happening struct {
	kind         Kind
	master, from string
	reason       event.Reason
	certainty    Certainty
}

// packedMoment is a Moment as it is kept, without its minion.
type packedMoment struct {
	what         unique.Handle[happening]
	at, earliest instant
	deaf         time.Duration
	evidence     string
}

func (m *Moment) pack() packedMoment {
	what := unique.Make(happening{m.Kind, m.Master, m.From, m.Reason, m.Certainty})
	return packedMoment{what, instantOf(m.Time), instantOf(m.Earliest), m.Deaf, m.Evidence}
}

func (p *packedMoment) unpack(minion string) Moment {
	what := p.what.Value()
	return Moment{
		Kind: what.kind, Time: p.at.time(), Earliest: p.earliest.time(), Minion: minion, Master: what.master, From: what.from,
		Reason: what.reason, Deaf: p.deaf, Certainty: what.certainty, Evidence: p.evidence,
	}
}

// packedStep is a step as it is kept.
type packedStep struct {
	packedMoment
	since     instant
	condition Condition
	up        []string
}

// intern lets equal texts that arrive at about the same time share their bytes.
func intern[T ~string](texts ...*T) {
	for _, text := range texts {
		if *text != "" {
			*text = T(unique.Make(string(*text)).Value())
		}
	}
}

// exact is a copy with no room to spare.
func exact[T any](items []T) []T {
	if len(items) == 0 {
		return nil
	}
	return append(make([]T, 0, len(items)), items...)
}
