package source

import (
	"slices"
	"strconv"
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

// Masked returns the grains without the secrets that can be recognised.
func (g Grains) Masked() Grains {
	masked, _ := maskSecrets(g.Data)
	g.Data, _ = masked.(*value.Dict)
	return g
}

// namesAny takes a function's name, or those of a compound job, as a list or with commas between.
func namesAny(fun value.Value, wanted func(module, function string) bool) bool {
	if items, compound := value.AsItems(fun); compound {
		return slices.ContainsFunc(items, func(item value.Value) bool { return namesAny(item, wanted) })
	}
	names, _ := value.AsString(fun)
	for name := range strings.SplitSeq(names, ",") {
		if module, function, dotted := strings.Cut(strings.TrimPrefix(name, "runner."), "."); dotted && wanted(module, function) {
			return true
		}
	}
	return false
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
		return namesAny(fun, takesSecret) || namesAny(fun, callsAnother) && anyNames(d.Items(key), takesSecret)
	case "Arguments": // as the jobs runners list them
		return holdsSecret(value.NewDict().Set("fun", d.Get("Function")).Set("arg", d.Get(key)), "arg")
	case "return":
		return namesAny(fun, readsPillar) || namesAny(fun, repeatsReturns) ||
			namesAny(fun, callsAnother) && anyNames(d.Items("fun_args"), readsPillar)
	}
	_, isFlag := d.Get(key).(value.Bool)
	return secret.IsName(key) && !isFlag && d.Bool(key)
}

// anyNames looks for a function's name among arguments.
func anyNames(args []value.Value, wanted func(module, function string) bool) bool {
	return slices.ContainsFunc(args, func(arg value.Value) bool {
		if keywords, named := arg.(*value.Dict); named {
			return namesAny(value.Tuple{keywords.Get("fun"), keywords.Get("name")}, wanted)
		}
		text, _ := value.AsString(arg)
		return namesAny(value.Str(text[strings.IndexByte(text, '=')+1:]), wanted)
	})
}

// maskSecrets works at any depth, since a job's fields also come inside returns and other events.
func maskSecrets(v value.Value) (_ value.Value, found bool) {
	if d, ok := v.(*value.Dict); ok {
		for key, item := range d.All() {
			var masked value.Value
			inside := item != nil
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
		if renamed, inKeys := maskKeys(v.(*value.Dict)); inKeys {
			return renamed, true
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

// maskKeys is for the results of states, whose keys repeat a command or an address between separators.
func maskKeys(d *value.Dict) (_ *value.Dict, found bool) {
	for key := range d.All() {
		found = found || maskKey(key) != nil
	}
	if !found {
		return d, false
	}
	masked := value.NewDict()
	for key, item := range d.All() {
		if hidden, changed := maskKey(key).(value.Str); changed {
			if key = hidden; masked.Has(string(hidden)) { // they differed only in their secrets
				key = value.Str(strings.Replace(string(hidden), Mask, Mask+strconv.Itoa(masked.Len()), 1))
			}
		}
		masked.SetKey(key, item)
	}
	return masked, true
}

// maskKey returns nil for a key that holds no secret.
func maskKey(key value.Value) value.Value {
	const separator = "_|-"
	text, _ := key.(value.Str)
	if secret.Hide(string(text)) == string(text) {
		return nil
	}
	parts := strings.Split(string(text), separator)
	for i := range parts {
		parts[i] = secret.Hide(parts[i])
	}
	return value.Str(strings.Join(parts, separator))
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
