package agent

import (
	"context"
	"log/slog"

	"brine/agent/modules"
	"brine/internal/config"
	"brine/internal/value"
)

// FunctionNames lists a minion's functions, without reading or running anything of this machine's.
func FunctionNames() []string {
	bare := &minion{config: &config.Minion{}, options: Options{Log: slog.New(slog.DiscardHandler)}}
	ctx := context.Background()
	return value.Strings(modules.New(&caller{minion: bare, ctx: ctx}).Run(ctx, nil, "sys.list_functions", nil).Return)
}
