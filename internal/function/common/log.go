package common

import (
	"context"
	"log/slog"

	"brine/internal/function"
	"brine/internal/value"
)

func (e *Env) logFunctions() []function.Function {
	at := func(name string, level slog.Level) function.Function {
		return function.Function{
			Name: "log." + name, Doc: "Writes a message to the log at level " + level.String() + ".",
			Params: function.Params(function.Required("message", function.Any)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				e.Log.Log(ctx, level, value.Text(c.Value("message")))
				return yes, nil
			},
		}
	}
	return []function.Function{
		at("debug", slog.LevelDebug), at("info", slog.LevelInfo), at("warning", slog.LevelWarn),
		at("error", slog.LevelError), at("critical", slog.LevelError), at("exception", slog.LevelError),
	}
}
