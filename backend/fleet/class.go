package fleet

import (
	"hash/maphash"
	"math"
	"time"

	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
)

// Class says how an event relates to those before it.
type Class string

// The classes.
const (
	Unique            Class = "unique"
	Duplicate         Class = "duplicate"
	ProbableDuplicate Class = "probable-duplicate"
	Copy              Class = "copy"
	Repeat            Class = "repeat"
)

// IsDuplicate is true for a duplicate and for a probable one.
func (c Class) IsDuplicate() bool { return c == Duplicate || c == ProbableDuplicate }

// Basis is what two events were found to share.
type Basis string

// The bases, from the strongest.
const (
	SameOrigin   Basis = "the same origin id"
	SameReturn   Basis = "the same job id and minion"
	SameJob      Basis = "the same content and __pub_jid"
	SameSentence Basis = "the same start sentence"
	SameContent  Basis = "the same content"
)

// Between this many and twice as many distinct events are remembered.
const rememberedEvents = 50_000

// Verdict is the class of one event, with the evidence.
type Verdict struct {
	Number      uint64 // counts events from 1, in order of observation
	Class       Class
	Basis       Basis
	First       uint64 // the Number of its group's first event; 0 if it is the first, or that was not seen
	FirstSource string
	FirstTime   time.Time
}

// Classifier classes events. The zero value is not usable.
type Classifier struct {
	seed          maphash.Seed
	count         uint64
	recent, older map[uint64]*group
}

// group is the events that share an identity.
type group struct {
	first     uint64
	firstTime instant
	bus       bus // the first event's
}

type bus struct {
	source string
	last   int64 // when it last carried the event, in Unix nanoseconds by the master's own stamp
	next   *bus
}

// NewClassifier returns a classifier that has seen nothing.
func NewClassifier() *Classifier {
	return &Classifier{seed: maphash.MakeSeed(), recent: map[uint64]*group{}}
}

// Classify classes e, which the named source observed at the given time, and remembers it.
func (c *Classifier) Classify(from string, at time.Time, e source.Event) Verdict {
	c.count++
	verdict := Verdict{Number: c.count, Class: Unique}
	identities := c.identify(from, e)
	var g *group
	for _, id := range identities {
		if g == nil && id.basis != "" {
			g, verdict.Basis = c.find(id.key), id.basis
		}
	}
	if g == nil {
		g, verdict.Basis = &group{first: c.count, firstTime: instantOf(at)}, ""
	} else {
		verdict.First, verdict.FirstSource, verdict.FirstTime = g.first, g.bus.source, g.firstTime.time()
	}
	stamp := at
	if stamped, ok := e.Time(); ok {
		stamp = stamped
	}
	var since time.Duration
	var again bool
	if verdict.First == 0 {
		g.bus = bus{source: from, last: stamp.UnixNano()}
	} else {
		since, again = g.carry(from, stamp)
	}
	for _, id := range identities {
		if id.basis != "" {
			c.remember(id.key, g)
		}
	}
	switch {
	case e.Dropped:
		verdict.Class = Duplicate
	case verdict.First != 0:
		verdict.Class = classOf(verdict.Basis, again, since, at.Sub(g.firstTime.time()))
	case e.Class != "":
		verdict.Class = Class(e.Class)
	}
	return verdict
}

// classOf classes a later event of a group. again says that this master has
// carried it before, sinceHere how long ago.
func classOf(basis Basis, again bool, sinceHere, sinceFirst time.Duration) Class {
	switch {
	case !again && (basis != SameContent || sinceFirst.Abs() <= event.ProbableWindow):
		return Copy
	case basis == SameOrigin || basis == SameReturn:
		return Duplicate
	case basis != SameContent && sinceHere.Abs() <= event.ProbableWindow:
		return ProbableDuplicate
	}
	return Repeat
}

func (g *group) carry(from string, stamp time.Time) (since time.Duration, again bool) {
	now := stamp.UnixNano()
	for b := &g.bus; b != nil; b = b.next {
		if b.source == from {
			since, b.last = time.Duration(now-b.last), now
			return since, true
		}
	}
	g.bus.next = &bus{from, now, g.bus.next}
	return 0, false
}

func (c *Classifier) find(key uint64) *group {
	if g := c.recent[key]; g != nil {
		return g
	}
	return c.older[key]
}

func (c *Classifier) remember(key uint64, g *group) {
	if len(c.recent) >= rememberedEvents {
		c.older, c.recent = c.recent, make(map[uint64]*group, rememberedEvents)
	}
	c.recent[key] = g
}

type identity struct {
	basis Basis // empty for none
	key   uint64
}

// identify returns what would make another event the same as e. Only a return can have two identities.
func (c *Classifier) identify(from string, e source.Event) (ids [2]identity) {
	named := func(basis Basis, parts ...string) identity {
		return identity{basis, c.hashTexts(c.hashTexts(0, string(basis), e.Minion()), parts...)}
	}
	origin := e.Data.Str(event.OriginKey)
	if jid, _, ok := e.Return(); ok {
		// A master gives each try of salt-call's return a new jid, so the tag is left out.
		if origin != "" {
			ids[0] = named(SameOrigin, origin)
		}
		ids[1] = named(SameReturn, jid)
		return ids
	}
	basis, scope := SameContent, ""
	switch {
	case e.ByMaster():
		scope = from
	case origin != "":
		return [2]identity{named(SameOrigin, origin, e.Tag)}
	case e.NamesItsJob():
		basis = SameJob
	case e.IsStart() && e.Data.Str("data") != "":
		basis = SameSentence
	}
	ids[0] = named(basis, scope, e.Tag)
	ids[0].key = c.mix(ids[0].key, c.hashDict(e.Data, true))
	return ids
}

func (c *Classifier) mix(a, b uint64) uint64 { return maphash.Comparable(c.seed, [2]uint64{a, b}) }

func (c *Classifier) hashTexts(hash uint64, texts ...string) uint64 {
	for _, text := range texts {
		hash = c.mix(hash, maphash.String(c.seed, text))
	}
	return hash
}

// hashDict ignores order, and the times that Salt adds on the way. Only the
// envelope's ts is Salt's: one further down is the sender's own data.
func (c *Classifier) hashDict(d *value.Dict, envelope bool) uint64 {
	var sum uint64
	for key, item := range d.All() {
		if name, _ := key.(value.Str); name != "_stamp" && (name != "ts" || !envelope) {
			sum += c.mix(c.hash(key), c.hash(item))
		}
	}
	return sum
}

func (c *Classifier) hash(v value.Value) uint64 {
	const text, integer, float, dict, list, other = 1, 2, 3, 4, 5, 6
	switch v := v.(type) {
	case value.Str:
		return c.hashTexts(text, string(v))
	case value.Int:
		return c.mix(integer, uint64(v))
	case value.Float:
		return c.mix(float, math.Float64bits(float64(v)))
	case *value.Dict:
		return c.mix(dict, c.hashDict(v, false))
	case *value.List:
		hash := uint64(list)
		for _, item := range v.Items {
			hash = c.mix(hash, c.hash(item))
		}
		return hash
	}
	return c.hashTexts(other, value.Repr(v))
}
