package py

import "brine/internal/value"

// Inspection is what a walk through all of a value found.
type Inspection struct {
	// Bytes is the size of the value with everything that it shares written out.
	Bytes int
	// Indents is the sum of the depths of its items, and so the cost of indenting it.
	Indents int
	// Undefined is the first such value inside, or nil.
	Undefined *Undefined
	// Foreign is set if it holds a type that only templates know.
	Foreign bool
}

// Inspect walks v. It raises if v contains itself or does not Fit, so code
// with no budget of its own may safely be given whatever passes.
func (m *Machine) Inspect(v Value) Inspection {
	var found Inspection
	m.inspect(v, 0, &found)
	return found
}

func (m *Machine) inspect(v Value, depth int, found *Inspection) {
	depth = m.deeper(depth)
	found.Bytes += ItemBytes
	found.Indents += depth
	switch v := v.(type) {
	case nil, value.Bool, value.Int, value.Float, value.Ext:
	case value.Str:
		found.Bytes += len(v)
	case value.Bytes:
		found.Bytes += len(v)
	case value.BigInt:
		found.Bytes += v.BitLen()
	case *value.List, value.Tuple:
		items, _ := value.AsItems(v)
		for _, item := range items {
			m.inspect(item, depth, found)
		}
	case *value.Dict:
		for key, item := range v.All() {
			m.inspect(key, depth, found)
			m.inspect(item, depth, found)
		}
	case *Undefined:
		if found.Undefined == nil {
			found.Undefined = v
		}
	case Markup, *Group:
		found.Foreign = true
		m.inspect(basic(v), depth, found)
	case View, *Set, Range:
		found.Foreign = true
		m.inspect(value.Tuple(m.Items(v)), depth, found)
	default:
		found.Foreign = true
	}
	Fit(found.Bytes)
}

// Export returns v in the types of package value, as far as it can: text for
// Markup, and a list for any other iterable. Lists and maps are changed in
// place, so that a function can still change what its caller passed.
func (m *Machine) Export(v Value) Value {
	if !m.Inspect(v).Foreign {
		return v
	}
	v = m.export(v, 0)
	m.Inspect(v)
	return v
}

func (m *Machine) export(v Value, depth int) Value {
	depth = m.deeper(depth)
	each := func(items []Value) []Value {
		for i, item := range items {
			items[i] = m.export(item, depth)
		}
		return items
	}
	switch v := basic(v).(type) {
	case *value.List:
		each(v.Items)
		return v
	case value.Tuple:
		return value.Tuple(each(m.Items(v)))
	case *value.Dict:
		for key, item := range v.All() {
			v.SetKey(key, m.export(item, depth))
		}
		return v
	case View, *Set, Range, *Generator:
		return value.NewList(each(m.Items(v))...)
	default:
		return v
	}
}

// Adopt charges for the whole of a value that was made elsewhere, and returns it.
func (m *Machine) Adopt(v Value) Value {
	m.Charge(m.Inspect(v).Bytes)
	return v
}

// KeepOrder makes d an OrderedDict, whose keys the yaml filter does not sort, and returns it.
func (m *Machine) KeepOrder(d *value.Dict) *value.Dict {
	if m.ordered == nil {
		m.ordered = map[*value.Dict]bool{}
	}
	m.ordered[d] = true
	return d
}

// KeepsOrder reports whether KeepOrder was called for d.
func (m *Machine) KeepsOrder(d *value.Dict) bool { return m.ordered[d] }
