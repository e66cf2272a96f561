package source

import (
	"slices"
	"strings"

	"brine/internal/value"
)

// Mask stands in for a value that is not shown.
const Mask = "**********"

// Masked returns the event without the pillar values that it is known to carry:
// the returns of functions that read pillar, and pillar given as an argument or
// sent along with an event. Keys and shape stay. The event itself is not changed.
func (e Event) Masked() (_ Event, changed bool) {
	data := e.Data
	switch {
	case e.IsLinkReport():
		return e, false // its "pillar" is a status
	case e.Tag == "salt/auth/creds":
		data, _ = maskLeaves(data, hide).(*value.Dict)
	case readsPillar(data.Get("fun")) && data.Has("return"):
		data = data.Copy().Set("return", maskLeaves(data.Get("return"), hide))
	}
	if masked, found := maskPillarKeys(data); found {
		data, _ = masked.(*value.Dict)
	}
	changed, e.Data = data != e.Data, data
	return e, changed
}

// readsPillar takes a function's name, or the list of them in a compound job.
func readsPillar(fun value.Value) bool {
	if items, compound := value.AsItems(fun); compound {
		return slices.ContainsFunc(items, readsPillar)
	}
	name, _ := value.AsString(fun)
	module, function, _ := strings.Cut(strings.TrimPrefix(name, "runner."), ".")
	return module == "pillar" || module == "config" || module == "sdb" || function == "pillar"
}

// maskPillarKeys masks whatever is under a key "pillar", at any depth, and arguments that start "pillar=".
func maskPillarKeys(v value.Value) (_ value.Value, found bool) {
	if d, ok := v.(*value.Dict); ok {
		for key, item := range d.All() {
			masked, inside := maskPillarKeys(item)
			if name, _ := key.(value.Str); name == "pillar" && item != nil {
				masked, inside = maskLeaves(item, hide), true
			}
			if inside && !found {
				v, found = d.Copy(), true
			}
			if inside {
				v.(*value.Dict).SetKey(key, masked)
			}
		}
		return v, found
	}
	if items, ok := value.AsItems(v); ok {
		for i, item := range items {
			if masked, inside := maskPillarKeys(item); inside {
				if !found {
					v, found = value.NewList(slices.Clone(items)...), true
				}
				v.(*value.List).Items[i] = masked
			}
		}
		return v, found
	}
	if text, ok := v.(value.Str); ok && strings.HasPrefix(string(text), "pillar=") {
		return value.Str("pillar=" + Mask), true
	}
	return v, false
}

func hide(value.Value) value.Value { return value.Str(Mask) }

func maskLeaves(v value.Value, mask func(value.Value) value.Value) value.Value {
	if d, ok := v.(*value.Dict); ok {
		masked := value.NewDict()
		for key, item := range d.All() {
			masked.SetKey(key, maskLeaves(item, mask))
		}
		return masked
	}
	if items, ok := value.AsItems(v); ok {
		masked := value.NewList()
		for _, item := range items {
			masked.Append(maskLeaves(item, mask))
		}
		return masked
	}
	return mask(v)
}
