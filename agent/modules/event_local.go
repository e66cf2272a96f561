package modules

import (
	"context"
	"time"

	"brine/internal/event"
	"brine/internal/function"
	"brine/internal/value"
)

func (m *Modules) localEventFunctions() []function.Function {
	return []function.Function{{
		Name: "event.fire", Doc: "Fires an event on the running minion's own bus. No master sees it.",
		Params: function.Params(function.Required("data", function.Dict), function.Required("tag", function.Text)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			opts := m.host.Opts()
			_, pull := event.MinionSockets(opts.Str("sock_dir"), opts.Str("hash_type"), opts.Str("id"))
			err := event.Fire(ctx, pull, event.LengthFirst, event.Stamped(c.Text("tag"), c.Dict("data").Copy(), time.Now()))
			if err != nil {
				m.host.Log().Warn("the event was not fired; is the minion running?", "tag", c.Text("tag"), "error", err)
			}
			return value.Bool(err == nil), nil
		},
	}}
}
