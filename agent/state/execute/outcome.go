package execute

import (
	"time"

	"brine/agent/state/compile"
	"brine/agent/state/step"
	"brine/internal/value"
)

// outcome is how one state ended.
type outcome struct {
	step.Result
	chunk    *compile.Chunk
	number   int64
	started  time.Time
	duration time.Duration
	// skipped is a state that its requisites kept from running; held, one that a condition did.
	skipped, held bool
	// watched is the outcome of a Watch, which Salt counts as a second state.
	watched bool
	// pending is a parallel state that has not ended yet.
	parallel, pending bool
}

func (o *outcome) changed() bool { return o.Changes.Len() > 0 }

func (o *outcome) result() value.Value {
	if o.Outcome == step.WouldChange {
		return nil
	}
	return value.Bool(o.Outcome == step.Succeeded)
}

// show gives the state's entry in a return.
func (o *outcome) show() *value.Dict {
	low := o.chunk.Low
	var changes, comment value.Value = o.Changes, value.FromRaw(o.Comment)
	if o.Changes == nil {
		changes = value.NewDict()
	}
	if low.Bool("no_log") {
		changes, comment = masked(changes), masked(comment)
	}
	shown := value.NewDict().Set("name", low.Get("name")).Set("changes", changes).Set("result", o.result()).Set("comment", comment).Update(o.Extra).
		Set("__sls__", low.Get("__sls__")).Set("__run_num__", value.Int(o.number)).
		SetStr("start_time", o.started.Format("15:04:05.000000")).Set("duration", value.Float(float64(o.duration.Microseconds())/1000)).
		Set("__id__", low.Get("__id__"))
	if o.skipped {
		shown.Set("__state_ran__", value.Bool(false))
	}
	if o.held {
		shown.Set("skip_watch", value.Bool(true))
	}
	if o.parallel {
		shown.Set("__parallel__", value.Bool(true))
	}
	return shown
}

func masked(v value.Value) value.Value {
	hidden, _ := mapText(v, -1, func(text string) (value.Value, error) {
		if text == "" {
			return value.Str(""), nil
		}
		return value.Str("**********"), nil
	})
	return hidden
}

// mapText copies v with its texts replaced, down to depth levels of lists and maps; all if that is negative.
func mapText(v value.Value, depth int, replace func(string) (value.Value, error)) (_ value.Value, err error) {
	if text, ok := value.AsString(v); ok {
		return replace(text)
	}
	if depth == 0 {
		return v, nil
	}
	if d, ok := v.(*value.Dict); ok {
		copied := value.NewDict()
		for key, item := range d.All() {
			if item, err = mapText(item, depth-1, replace); err != nil {
				return nil, err
			}
			copied.SetKey(key, item)
		}
		return copied, nil
	}
	items, ok := value.AsItems(v)
	if !ok {
		return v, nil
	}
	copied := value.NewList()
	for _, item := range items {
		if item, err = mapText(item, depth-1, replace); err != nil {
			return nil, err
		}
		copied.Append(item)
	}
	return copied, nil
}
