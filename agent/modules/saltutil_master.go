package modules

import (
	"context"

	"brine/internal/function"
	"brine/internal/onmaster"
	"brine/internal/value"
)

func masterFunctions() []function.Function {
	name := function.Required("name", function.Text)
	return []function.Function{{
		Name: "saltutil.runner", Doc: "Runs a runner. It works only on a master, as in an orchestration's templates.",
		Params: function.Params(name, function.Optional("arg", function.List, nil), function.Optional("kwarg", function.Dict, nil),
			function.Optional("full_return", function.Bool, no), function.Optional("saltenv", function.Text, nil), function.Lacking("jid", nil), function.Keywords("kwargs")),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			master, err := onmaster.From(ctx)
			if err != nil {
				return nil, err
			}
			kwargs := c.Dict("kwarg").Copy().Update(c.Keywords)
			if c.Bool("saltenv") {
				kwargs.Set("saltenv", c.Value("saltenv"))
			}
			ended := master.Run(ctx, "runner", c.Text("name"), function.JoinArgs(c.Items("arg"), kwargs)).Clone()
			if text, isText := ended.Get("return").(value.Str); isText && !ended.Bool("success") && !c.Bool("full_return") {
				return nil, function.Errorf(function.Failed, "runner %s: %s", c.Text("name"), text) // a template must not take this for data
			} else if c.Bool("full_return") {
				return ended, nil
			}
			return ended.Get("return"), nil
		},
	}, {
		Name: "saltutil.wheel", Doc: "Runs a wheel function, and returns its `return` and `success`. It works only on a master.",
		Params: function.Params(name, function.Rest("args"), function.Keywords("kwargs")),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			master, err := onmaster.From(ctx)
			if err != nil {
				return nil, err
			}
			return master.Run(ctx, "wheel", c.Text("name"), function.JoinArgs(c.Rest, c.Keywords)).Clone(), nil
		},
	}}
}
