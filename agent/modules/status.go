package modules

import (
	"context"

	"brine/internal/function"
	"brine/internal/value"
)

func (m *Modules) statusFunctions() []function.Function {
	return []function.Function{{
		Name: "status.master", Doc: "Reports whether the link to a configured master is up. `connected` changes nothing: links look after themselves.",
		Params: function.Params(function.Optional("master", function.Text, nil), function.Optional("connected", function.Bool, yes)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			if !c.Bool("master") {
				return nil, nil
			}
			return value.Bool(m.host.MasterConnected(c.Text("master"))), nil
		},
	}, {
		Name: "status.ping_master", Doc: "Reports whether a master answers a request now.",
		Params: function.Params(function.Required("master", function.Text)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return value.Bool(c.Bool("master") && m.host.PingMaster(ctx, c.Text("master"))), nil
		},
	}}
}
