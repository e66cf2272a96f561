package agent

import (
	"time"

	"brine/internal/bus"
	"brine/internal/event"
	"brine/internal/value"
)

// openBus serves the minion's event sockets. The minion works without them.
func (a *Agent) openBus() {
	pub, pull := event.MinionSockets(a.config.SockDir, a.config.HashType, a.config.ID)
	a.keepTrying("local programs will not hear this minion's events", func() error {
		opened, err := bus.ListenAt(pub, pull, a.Log())
		if err == nil {
			a.bus.Store(opened)
			a.tasks.Go(func() { opened.Serve(a.ctx, a.hear) })
		}
		return err
	})
}

// keepTrying makes a socket at once or, after logging the consequence, when its folder or a descriptor allows.
func (a *Agent) keepTrying(consequence string, listen func() error) {
	err := listen()
	if err == nil {
		return
	}
	a.Log().Error(consequence, "error", err)
	a.tasks.Go(func() {
		for pause(a.ctx, time.Second) {
			if listen() == nil {
				a.Log().Warn("made a socket that could not be made at the start", "was", err)
				return
			}
		}
	})
}

// hear takes what a local program writes. As in Salt, fire_master asks for an event to be sent on.
func (a *Agent) hear(e event.Event) {
	a.announce(e)
	if e.Tag != "fire_master" {
		return
	}
	load := eventRequest(e.Data.Str("tag"), e.Data.Get("data")).Set("pretag", e.Data.Get("pretag"))
	if e.Data.Bool("events") {
		load.Set("events", e.Data.Get("events"))
	}
	if err := a.queueEvent(load); err != nil {
		a.Log().Warn("a local program's event was not sent", "tag", load.Str("tag"), "error", err)
	}
}

// fire stamps an event and tells local listeners. It never blocks.
func (a *Agent) fire(tag string, data *value.Dict) {
	a.announce(event.Stamped(tag, data.Copy(), time.Now()))
}

func (a *Agent) announce(e event.Event) {
	if packed, err := value.Pack(e.Data); err == nil && a.bus.Load() != nil {
		a.bus.Load().Publish(e.Tag, packed)
	}
}

func (a *Agent) announceLink(t event.Transition) {
	if t.To == event.LinkUp {
		a.fire("__master_connected", value.NewDict().SetStr("master", t.Master))
	} else if t.From == event.LinkUp {
		a.fire("__master_disconnected", value.NewDict().SetStr("master", t.Master))
	}
}
