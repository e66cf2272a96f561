package common

import (
	"context"
	"time"

	"github.com/ncruces/go-strftime"

	"brine/internal/function"
	"brine/internal/value"
)

func statusFunctions() []function.Function {
	return []function.Function{{
		Name: "status.time", Doc: "Returns the local time in a strftime format.",
		Params: function.Params(function.Optional("format", function.Text, value.Str("%A, %d. %B %Y %I:%M%p"))),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return value.Str(strftime.Format(c.Text("format"), time.Now())), nil
		},
	}}
}
