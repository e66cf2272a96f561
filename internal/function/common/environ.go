package common

import (
	"context"
	"os"

	"brine/internal/function"
	"brine/internal/value"
)

func environFunctions() []function.Function {
	return []function.Function{{
		Name: "environ.get", Doc: "Returns a variable of this process's environment, or the default.",
		Params: function.Params(function.Required("key", function.Text), function.Optional("default", function.Any, empty)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			if text, set := os.LookupEnv(c.Text("key")); set {
				return value.FromRaw(text), nil
			}
			return c.Value("default"), nil
		},
	}}
}
