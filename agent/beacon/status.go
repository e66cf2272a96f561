package beacon

import (
	"context"
	"errors"
	"sync"
	"time"

	"brine/internal/value"
)

func status(options *value.Dict) watcher {
	if options.Len() == 0 {
		for _, name := range []string{"loadavg", "cpustats", "meminfo", "vmstats", "time"} {
			options.SetStr(name, "all")
		}
	}
	return func(_ context.Context, env Env, _ *sync.WaitGroup) look {
		return func(ctx context.Context, now time.Time) (_ []sighting, failures error) {
			report := value.NewDict()
			for name, wanted := range options.All() {
				whole, err := env.Call(ctx, "status."+value.Text(name))
				if failures = errors.Join(failures, err); err != nil {
					report.SetKey(name, value.NewDict())
				} else {
					report.SetKey(name, pick(whole, wanted))
				}
			}
			return []sighting{{now.UTC().Format("2006-01-02T15:04:05.000000"), value.NewDict().Set("data", report)}}, failures
		}
	}
}

// pick returns the wanted items of a status function's result: keys, positions or "all".
func pick(whole, wanted value.Value) value.Value {
	items, isList := value.AsItems(wanted)
	if !isList {
		items = []value.Value{wanted}
	}
	picked := value.NewDict()
	for _, item := range items {
		if item == value.Str("all") {
			return whole
		}
		found, ok := value.TraverseKeys(whole, []value.Value{value.Str(value.Text(item))})
		if !ok || value.CheckKey(item) != nil {
			return value.Str("Status beacon is incorrectly configured: " + value.Repr(item))
		}
		picked.SetKey(item, found)
	}
	return picked
}
