package source

import (
	"slices"
	"strings"

	"brine/internal/secret"
	"brine/internal/value"
)

// Mask stands in for a value that is not shown.
const Mask = secret.Mask

// Masked returns the event without the secrets that can be recognised: the returns of functions
// that read pillar, pillar given as an argument or sent along, and whatever package secret
// knows by its form. Keys and shape stay. The event itself is not changed.
func (e Event) Masked() (_ Event, changed bool) {
	data := e.Data
	switch {
	case e.IsLinkReport():
		return e, false // its "pillar" is a status
	case e.Tag == "salt/auth/creds":
		data, _ = maskLeaves(data, hide).(*value.Dict)
	}
	if masked, found := maskSecrets(data); found {
		data, _ = masked.(*value.Dict)
	}
	changed, e.Data = data != e.Data, data
	return e, changed
}

// namesAny takes a function's name, or the list of them in a compound job.
func namesAny(fun value.Value, wanted func(module, function string) bool) bool {
	if items, compound := value.AsItems(fun); compound {
		return slices.ContainsFunc(items, func(item value.Value) bool { return namesAny(item, wanted) })
	}
	name, _ := value.AsString(fun)
	module, function, dotted := strings.Cut(strings.TrimPrefix(name, "runner."), ".")
	return dotted && wanted(module, function)
}

func readsPillar(module, function string) bool {
	return module == "pillar" || module == "config" || module == "sdb" || function == "pillar"
}

// repeatsReturns is true of the functions that give other jobs' returns without saying whose they are.
func repeatsReturns(module, function string) bool {
	return module == "jobs" && slices.Contains([]string{"lookup_jid", "list_job", "print_job", "last_run"}, function)
}

// callsAnother is true of the functions that run the one named in their arguments.
func callsAnother(module, function string) bool {
	return module == "salt" || module == "survey" || module == "publish" || module == "saltutil" && function == "runner"
}

func takesSecret(module, function string) bool {
	return secret.IsName(function) || module == "sdb" && function == "set"
}

// holdsSecret reports whether all that d has under a key is to be masked.
func holdsSecret(d *value.Dict, key string) bool {
	switch fun := d.Get("fun"); key {
	case "pillar":
		return true
	case "arg", "fun_args":
		return namesAny(fun, takesSecret)
	case "return":
		return namesAny(fun, readsPillar) || namesAny(fun, repeatsReturns) ||
			namesAny(fun, callsAnother) && slices.ContainsFunc(d.Items("fun_args"), namesPillarReader)
	}
	_, isFlag := d.Get(key).(value.Bool)
	return secret.IsName(key) && !isFlag && d.Bool(key)
}

func namesPillarReader(arg value.Value) bool {
	if keywords, named := arg.(*value.Dict); named {
		return namesAny(value.Tuple{keywords.Get("fun"), keywords.Get("name")}, readsPillar)
	}
	text, _ := value.AsString(arg)
	return namesAny(value.Str(text[strings.IndexByte(text, '=')+1:]), readsPillar)
}

// maskSecrets works at any depth, since a job's fields also come inside returns and other events.
func maskSecrets(v value.Value) (_ value.Value, found bool) {
	if d, ok := v.(*value.Dict); ok {
		for key, item := range d.All() {
			masked, inside := item, item != nil
			if name, _ := key.(value.Str); inside && holdsSecret(d, string(name)) {
				masked = maskLeaves(item, hide)
			} else {
				masked, inside = maskSecrets(item)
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
			if masked, inside := maskSecrets(item); inside {
				if !found {
					v, found = value.NewList(slices.Clone(items)...), true
				}
				v.(*value.List).Items[i] = masked
			}
		}
		return v, found
	}
	text, _ := value.AsString(v)
	if strings.HasPrefix(text, "pillar=") {
		return value.Str("pillar=" + Mask), true
	}
	if hidden := secret.Hide(text); hidden != text {
		return value.FromRaw(hidden), true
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
