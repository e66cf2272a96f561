package py

import (
	"iter"
	"unicode/utf8"

	"brine/internal/value"
)

// Next returns the next item, or false at the end.
type Next func() (Value, bool)

// Over iterates over items.
func Over(items []Value) Next {
	return func() (Value, bool) {
		if len(items) == 0 {
			return nil, false
		}
		item := items[0]
		items = items[1:]
		return item, true
	}
}

// Iterable reports whether Iter accepts v.
func (m *Machine) Iterable(v Value) bool {
	m.use(v)
	switch basic(v).(type) {
	case *value.List, value.Tuple, *value.Dict, value.Str, value.Bytes, Range, View, *Set, *Generator, *Undefined:
		return true
	}
	return false
}

// Iter is Python's iter. It sees what is added to a list on the way.
func (m *Machine) Iter(v Value) Next {
	m.use(v)
	switch v := basic(v).(type) {
	case *value.List:
		return counted(func() int { return len(v.Items) }, func(i int) Value { return v.Items[i] })
	case value.Tuple:
		return Over(v)
	case *value.Dict:
		return m.overDict(View{v, "keys"})
	case View:
		return m.overDict(v)
	case *Set:
		return Over(v.ordered())
	case value.Str:
		return overRunes(string(v))
	case value.Bytes:
		return counted(func() int { return len(v) }, func(i int) Value { return value.Int(v[i]) })
	case Range:
		return counted(v.Len, func(i int) Value { return value.Int(v.Start + i*v.Step) })
	case *Generator:
		return v.next
	case *Undefined:
		return Over(nil)
	}
	panic(Errorf("'%s' object is not iterable", value.TypeName(v)))
}

func counted(length func() int, at func(int) Value) Next {
	i := 0
	return func() (Value, bool) {
		if i >= length() {
			return nil, false
		}
		i++
		return at(i - 1), true
	}
}

func overRunes(text string) Next {
	return func() (Value, bool) {
		_, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		text = text[size:]
		return value.Str(char), size > 0
	}
}

func (m *Machine) overDict(view View) Next {
	size := view.Of.Len()
	length := func() int {
		if view.Of.Len() != size {
			Raise("dictionary changed size during iteration")
		}
		return size
	}
	return counted(length, func(i int) Value {
		key, item := view.Of.At(i)
		switch view.Part {
		case "keys":
			return key
		case "values":
			return item
		}
		return value.Tuple{key, item}
	})
}

// Each yields the items of v, counting a step for each.
func (m *Machine) Each(v Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		next := m.Iter(v)
		for item, ok := next(); ok && yield(item); item, ok = next() {
			m.Step()
		}
	}
}

// Items returns the items of v in a new slice.
func (m *Machine) Items(v Value) []Value {
	if items, ok := value.AsItems(v); ok {
		return m.Push(nil, items...)
	}
	return m.Drain(m.Iter(v))
}

// Drain returns what is left in next.
func (m *Machine) Drain(next Next) []Value {
	items := make([]Value, 0, 4)
	for item, ok := next(); ok; item, ok = next() {
		m.Step()
		items = m.Push(items, item)
	}
	return items
}

// Push appends to items, within the budget.
func (m *Machine) Push(items []Value, more ...Value) []Value {
	Fit(ItemBytes * (len(items) + len(more)))
	m.Charge(2 * ItemBytes * len(more))
	return append(items, more...)
}

// Unpack returns the items of v, which must number count.
func (m *Machine) Unpack(v Value, count int) []Value {
	items, ok := v.(value.Tuple)
	if !ok {
		items = m.Items(v)
	}
	if len(items) > count {
		Raise("too many values to unpack (expected %d)", count)
	}
	if len(items) < count {
		Raise("not enough values to unpack (expected %d, got %d)", count, len(items))
	}
	return items
}

// Len is Python's len.
func (m *Machine) Len(v Value) int {
	m.use(v)
	switch v := basic(v).(type) {
	case value.Str:
		return utf8.RuneCountInString(string(v))
	case value.Bytes:
		return len(v)
	case *value.List:
		return len(v.Items)
	case value.Tuple:
		return len(v)
	case *value.Dict:
		return v.Len()
	case View:
		return v.Of.Len()
	case *Set:
		return v.members.Len()
	case *Undefined:
		return 0
	case interface{ Len() int }:
		return v.Len()
	}
	panic(Errorf("object of type '%s' has no len()", value.TypeName(v)))
}

// Truth is Python's bool.
func (m *Machine) Truth(v Value) bool {
	switch v := v.(type) {
	case value.Bool:
		return bool(v)
	case Markup:
		return v != ""
	case *Undefined, Range, View, *Set:
		return m.Len(v) > 0
	}
	return value.Truthy(v)
}
