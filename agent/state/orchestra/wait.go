package orchestra

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"brine/agent/state/step"
	"brine/internal/event"
	"brine/internal/target"
	"brine/internal/value"
)

func (c conductor) waitForEvent(ctx context.Context) (step.Result, error) {
	if c.Test {
		return step.Planned(fmt.Sprintf("Orchestration would wait for event '%s'", c.Name()), nil), nil
	}
	started := time.Now()
	limited, cancel := context.WithTimeout(ctx, c.Seconds("timeout"))
	defer cancel()
	subscription, err := c.client.Subscribe(limited)
	if err == nil {
		defer subscription.Close()
		c.announce(ctx, "wait_for_event", value.NewDict().Set("id_list", c.Value("id_list")))
	}
	awaited, seen, changes := slices.Clone(c.Items("id_list")), value.NewList(), value.NewDict()
	for len(awaited) > 0 && (err == nil || errors.Is(err, event.ErrMalformed)) {
		var e event.Event
		if e, err = subscription.Next(); err != nil || !target.Glob(c.Name(), e.Tag) {
			continue
		}
		for _, id := range idsIn(e.Data, c.Text("event_id")) {
			if i := slices.IndexFunc(awaited, func(other value.Value) bool { return value.Equal(id, other) }); i >= 0 {
				awaited = slices.Delete(awaited, i, i+1)
				seen.Append(id)
				changes.Set("minions_seen", seen)
			}
		}
	}
	switch {
	case len(awaited) == 0:
		return step.Changed(fmt.Sprintf("All events seen in %v seconds.", time.Since(started).Seconds()), changes), nil
	case limited.Err() != nil && ctx.Err() == nil:
		return step.Result{Outcome: step.Failed, Comment: "Timeout value reached.", Changes: changes}, nil
	}
	return step.Result{}, fmt.Errorf("lost the master's event bus: %w", err)
}

// idsIn returns what an event has under key, at its top or in the data that a minion sent.
func idsIn(data *value.Dict, key string) []value.Value {
	found := data.Get(key)
	if found == nil {
		found = data.Dict("data").Get(key)
	}
	if items, isList := value.AsItems(found); isList || found == nil {
		return items
	}
	return []value.Value{found}
}
