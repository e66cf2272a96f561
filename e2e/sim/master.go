package sim

import (
	"fmt"
	"time"

	"brine/agent/outbox"
	"brine/internal/event"
	"brine/internal/value"
	"brine/master/duplicate"
)

// memory is a duplicate.Memory. Like a master's, it is on disk with what it guards, so crashes spare it.
type memory map[string]bool

func (m memory) Remember(_ time.Time, key string) (bool, error) {
	known := m[key]
	m[key] = true
	return !known, nil
}

type master struct {
	*world
	index  int
	name   string
	down   int // how many faults hold it down
	memory memory
	stored map[message]*value.Dict
}

// message is what an operator would call one message: an event's tag or a return's job id, and its sender.
type message struct {
	minion *minion
	name   string
}

func newMaster(w *world, i int) *master {
	return &master{world: w, index: i, name: fmt.Sprintf("master%d", i+1), memory: memory{}, stored: map[message]*value.Dict{}}
}

// take stores a request, unless it is a repeat.
func (m *master) take(from *minion, packed []byte) {
	load, err := value.UnpackDict(packed)
	if err != nil {
		m.violate("%s cannot read a message of %s: %v", m.name, from.name, err)
		return
	}
	key := message{from, load.Str("jid") + load.Str("tag")}
	if repeat, _ := duplicate.IsRepeat(m.memory, m.steady(), from.name, load); repeat {
		m.say("%s drops a repeat of %s from %s", m.name, key.name, from.name)
		m.totals.Retries++
		return
	}
	m.say("%s stores %s from %s", m.name, key.name, from.name)
	if key.name == dropsTag {
		counts := load.Dict("data")
		from.reported[load.Str(event.OriginKey)] = outbox.Dropped{Events: counts.Int("events"), Returns: counts.Int("returns")}
		return
	}
	if m.stored[key] != nil {
		m.violate("twice: %s stored %s from %s again", m.name, key.name, from.name)
	}
	m.stored[key] = load
}

func (m *master) publish(jid, once string) {
	if m.down > 0 {
		return
	}
	m.say("%s publishes %s %s", m.name, jid, once)
	job := outbox.Job{ID: jid, Master: m.name, Once: once, Fields: value.NewDict().SetStr("fun", "test.echo")}
	for _, to := range m.minions {
		if c := to.paths[m.index].conn; c != nil && c.subscribed {
			c.toMinion(func() { c.process.takeJob(job) })
		}
	}
}
