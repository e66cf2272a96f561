package master

import (
	"time"

	"brine/internal/event"
	"brine/internal/value"
	"brine/master/store"
)

const trimmedValue = value.Str("VALUE_TRIMMED")

// outgoing is an event ready for the history and the bus.
type outgoing struct {
	event.Event
	packed []byte
	own    bool // no minion sent it
}

func (m *Master) prepare(e event.Event) (outgoing, error) {
	e.Data.Delete(event.ClusterKey)
	packed, err := value.Pack(e.Data)
	// As in Salt, ever smaller values give way until the event fits.
	for limit := m.config.MaxEventSize / 2; err == nil && len(packed) > m.config.MaxEventSize && limit > len(trimmedValue)*16; limit /= 2 {
		e.Data = trim(e.Data, limit)
		packed, err = value.Pack(e.Data)
	}
	// What is left is a great many small values.
	if err == nil && m.config.MaxEventSize > 0 && len(packed) > m.config.MaxEventSize {
		e.Data = trimFields(e.Data, m.config.MaxEventSize/2)
		packed, err = value.Pack(e.Data)
	}
	return outgoing{Event: e, packed: packed}, err
}

// trim replaces the values over limit, at any depth of maps.
func trim(data *value.Dict, limit int) *value.Dict {
	trimmed := value.NewDict()
	for key, item := range data.All() {
		if inner, isMap := item.(*value.Dict); isMap {
			item = trim(inner, limit)
		} else {
			item = trimValue(item, limit)
		}
		trimmed.SetKey(key, item)
	}
	return trimmed
}

// trimFields replaces the top-level values over limit, maps included.
func trimFields(data *value.Dict, limit int) *value.Dict {
	trimmed := value.NewDict()
	for key, item := range data.All() {
		trimmed.SetKey(key, trimValue(item, limit))
	}
	return trimmed
}

func trimValue(item value.Value, limit int) value.Value {
	if packed, _ := value.Pack(item); len(packed) > limit {
		return trimmedValue
	}
	return item
}

// fire stamps an event of the master's own and sends it. It takes over data.
func (m *Master) fire(tag string, data *value.Dict) { m.relay(event.Stamped(tag, data, time.Now())) }

// fireUnhurried is fire for the events of a whole fleet's sign-ins, which may share their commits.
func (m *Master) fireUnhurried(tag string, data *value.Dict) {
	m.relayThrough(m.store.QueueUnhurried, event.Stamped(tag, data, time.Now()))
}

// relay stores an event and then announces it. Nobody awaits an acknowledgement,
// so it is announced even if the disk fails.
func (m *Master) relay(e event.Event) { m.relayThrough(m.store.Queue, e) }

func (m *Master) relayThrough(queue func(func(*store.Tx) error, func(error)), e event.Event) {
	out, err := m.prepare(e)
	if err != nil {
		m.noise.Warn("dropped an event", "tag", clip(e.Tag), "error", err)
		return
	}
	out.own = true
	queue(func(tx *store.Tx) error { return tx.AddEvent(time.Now(), out.Tag, out.packed) }, func(err error) {
		if err != nil {
			m.noise.Warn("an event is not in the history", "tag", clip(e.Tag), "error", err)
		}
		m.announce(out)
	})
}

// tellListeners is all that is done with an event of another member of the cluster.
func (m *Master) tellListeners(tag string, packed []byte) {
	m.bus.Publish(tag, packed)
	m.guests.offer(tag, packed)
	m.tokenListeners.offer(tag, packed)
}

func (m *Master) announce(out outgoing) {
	m.tellListeners(out.Tag, out.packed)
	m.tally.Observe(out.Event)
	m.reactor.Offer(out.Event, !out.own)
	m.cluster.Wake()
}
