package builtin

import (
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

func defineKeyPaths(t py.Table) {
	t.DefFree("traverse", "key, default=None, delimiter=':'", traverse)
	const signature = "keys, value, delimiter=':', ordered_dict=False"
	t.DefFree("set_dict_key_value", signature, func(c py.Call) value.Value {
		parent, key := makePath(c)
		c.Store(parent, key, c.Args[1])
		return c.Self
	})
	t.DefFree("update_dict_key_value append_dict_key_value extend_dict_key_value", signature, func(c py.Call) value.Value {
		verb, _, _ := strings.Cut(c.Name, "_")
		parent, key := makePath(c)
		held, _ := parent.LookupKey(key)
		if held == nil {
			if held = value.NewList(); verb == "update" {
				held = newLevel(c)
			}
			c.Store(parent, key, held)
		}
		if c.MethodOf(held, verb) == nil {
			py.Raise("The last key contains a <class '%s'>, which cannot %s.", held.TypeName(), verb)
		}
		method(c, held, verb, c.Args[1])
		return c.Self
	})
}

func traverse(c py.Call) value.Value {
	var found value.Value
	var ok bool
	switch data := c.Defined(c.Self); {
	case isText(c.Args[0]):
		found, ok = value.Traverse(data, c.Str(0), c.Str(2))
	case py.IsInteger(c.Args[0]):
		found, ok = value.TraverseKeys(data, c.Args[:1])
	default:
		keys := c.Items(c.Args[0])
		for i, key := range keys {
			keys[i] = c.Key(key)
		}
		found, ok = value.TraverseKeys(data, keys)
	}
	if !ok {
		return c.Args[1]
	}
	return found
}

// makePath returns the map that holds the last key of a path, making maps on the way.
func makePath(c py.Call) (*value.Dict, value.Value) {
	parent := c.NeedDict(c.Self)
	keys := c.Items(method(c, value.Str(c.Str(0)), "split", c.Args[2]))
	for _, key := range keys[:len(keys)-1] {
		inner := parent.Dict(value.Text(key))
		if inner == nil {
			inner = newLevel(c)
			c.Store(parent, key, inner)
		}
		parent = inner
	}
	return parent, keys[len(keys)-1]
}

func newLevel(c py.Call) *value.Dict {
	if c.Bool(3) {
		return c.KeepOrder(value.NewDict())
	}
	return value.NewDict()
}
