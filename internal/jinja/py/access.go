package py

import (
	"strings"
	"unicode/utf8"

	"brine/internal/value"
)

// MethodOf returns the method of a built-in type, or nil.
func (m *Machine) MethodOf(owner Value, name string) *Builtin {
	switch owner.(type) {
	case *value.Dict:
		return m.methods.dict[name]
	case value.Str, Markup:
		return m.methods.str[name]
	case *value.List:
		return m.methods.list[name]
	case value.Tuple, Range:
		return m.methods.tuple[name]
	case value.Bytes:
		return m.methods.bytes[name]
	case *Set:
		return m.methods.set[name]
	case value.Int, value.BigInt, value.Bool:
		return m.methods.integer[name]
	case value.Float:
		return m.methods.float[name]
	}
	return nil
}

// OwnAttr is Python's getattr: it does not look among a map's keys.
func (m *Machine) OwnAttr(owner Value, name string) (Value, bool) {
	if method := m.MethodOf(owner, name); method != nil {
		return &Method{method, owner}, true
	}
	if object, ok := m.Defined(owner).(Object); ok {
		return object.Attr(m, name)
	}
	return nil, false
}

// Attr is Jinja's owner.name: an attribute, or else an item.
func (m *Machine) Attr(owner Value, name string) Value {
	if v, ok := m.OwnAttr(owner, name); ok {
		return v
	}
	if d, isDict := owner.(*value.Dict); isDict {
		if v, ok := d.Lookup(name); ok {
			return v
		}
	}
	return m.Absent(owner, value.Str(name))
}

// Item is Jinja's owner[key]: an item, or else an attribute.
func (m *Machine) Item(owner, key Value) Value {
	if v, ok := m.ownItem(m.Defined(owner), key); ok {
		return v
	}
	if name, isText := AsText(key); isText {
		if v, ok := m.OwnAttr(owner, name); ok {
			return v
		}
	}
	return m.Absent(owner, key)
}

// Absent returns the Undefined for what owner lacks.
func (m *Machine) Absent(owner, key Value) Value {
	return &Undefined{Name: key, Owner: owner, HasOwner: true, Lenient: m.Lenient}
}

func (m *Machine) ownItem(owner, key Value) (Value, bool) {
	if d, ok := owner.(*value.Dict); ok {
		if !m.Hashable(key) {
			return nil, false
		}
		return d.LookupKey(m.Key(key))
	}
	index, isIndex := promote(key).(value.Int)
	if !isIndex || !IsSequence(owner) {
		return nil, false
	}
	i, length := int(index), m.Len(owner)
	if i < 0 {
		i += length
	}
	if i < 0 || i >= length {
		return nil, false
	}
	switch v := basic(owner).(type) {
	case value.Str:
		return Like(owner, Substring(string(v), i, i+1)), true
	case value.Bytes:
		return value.Int(v[i]), true
	case Range:
		return value.Int(v.Start + i*v.Step), true
	}
	items, _ := value.AsItems(basic(owner))
	return items[i], true
}

// IsSequence reports whether v has items by position.
func IsSequence(v Value) bool {
	switch basic(v).(type) {
	case *value.List, value.Tuple, value.Str, value.Bytes, Range:
		return true
	}
	return false
}

// Substring returns the characters of text from start up to stop.
func Substring(text string, start, stop int) string {
	text = text[byteOffset(text, start):]
	return text[:byteOffset(text, stop-start)]
}

func byteOffset(text string, chars int) int {
	for offset := range text {
		if chars <= 0 {
			return offset
		}
		chars--
	}
	return len(text)
}

// bound resolves one end of a slice of length items, as Python does.
func (m *Machine) bound(v Value, length, fallback int, backwards bool) int {
	if v == nil {
		return fallback
	}
	i := m.Index(v)
	if i < 0 {
		i += length
	}
	if backwards {
		return min(max(i, -1), length-1)
	}
	return min(max(i, 0), length)
}

// Slice is owner[start:stop:step].
func (m *Machine) Slice(owner, start, stop, stride Value) Value {
	if !IsSequence(m.Defined(owner)) {
		Raise("'%s' object is not subscriptable", value.TypeName(owner))
	}
	length, step := m.Len(owner), 1
	if stride != nil {
		step = min(max(m.Index(stride), -MaxBytes), MaxBytes)
	}
	first, last := 0, length
	switch {
	case step == 0:
		Raise("slice step cannot be zero")
	case step < 0:
		first, last = length-1, -1
	}
	span := Range{m.bound(start, length, first, step < 0), m.bound(stop, length, last, step < 0), step}
	switch v := basic(owner).(type) {
	case value.Str:
		if step == 1 {
			return Like(owner, Substring(string(v), span.Start, span.Stop))
		}
		return m.Made(Like(owner, string(pick([]rune(v), span))))
	case value.Bytes:
		return m.Made(value.Bytes(pick([]byte(v), span)))
	case Range:
		return Range{v.Start + span.Start*v.Step, v.Start + span.Stop*v.Step, v.Step * step}
	case value.Tuple:
		return m.Made(pick(v, span))
	}
	return m.Made(value.NewList(pick(owner.(*value.List).Items, span)...))
}

func pick[S ~[]E, E any](items S, span Range) S {
	var picked S
	for i := span.Start; span.Step > 0 && i < span.Stop || span.Step < 0 && i > span.Stop; i += span.Step {
		picked = append(picked, items[i])
	}
	return picked
}

// Hashable is Python's isinstance(v, Hashable), which does not look inside a tuple.
func (m *Machine) Hashable(v Value) bool {
	switch v.(type) {
	case *value.List, *value.Dict, *Set, View:
		return false
	}
	return true
}

// maxKeyDepth bounds tuples within a key, which cost more with each level.
const maxKeyDepth = 4

// Key returns v as a key for a map, or raises.
func (m *Machine) Key(v Value) Value {
	if _, isText := v.(value.Str); isText {
		return v
	}
	size := 0
	return m.key(v, 0, &size)
}

func (m *Machine) key(v Value, depth int, size *int) Value {
	m.Step()
	v = basic(m.Defined(v))
	tuple, isTuple := v.(value.Tuple)
	if !isTuple {
		text, _ := value.AsString(v)
		*size += (ItemBytes + len(text)) << (2 * depth)
		Fit(*size)
		return Must(v, value.CheckKey(v))
	}
	if depth == maxKeyDepth {
		panic(OverLimit.Errorf("a key is nested more than %d levels deep", maxKeyDepth))
	}
	parts := make(value.Tuple, len(tuple))
	for i, item := range tuple {
		parts[i] = m.key(item, depth+1, size)
	}
	return parts
}

// Store is d[key] = v.
func (m *Machine) Store(d *value.Dict, key, v Value) {
	before := d.Len()
	key = m.Key(key)
	if d.SetKey(key, v).Len() == before {
		return
	}
	m.Charge(entryBytes)
	if _, isTuple := key.(value.Tuple); isTuple {
		// The map keeps such a key spelled out.
		m.Charge(len(m.Repr(key)))
	}
}

// Contains is Python's item in container.
func (m *Machine) Contains(container, item Value) bool {
	switch c := basic(container).(type) {
	case value.Str:
		part, ok := AsText(item)
		if !ok {
			Raise("'in <string>' requires string as left operand, not %s", value.TypeName(m.Defined(item)))
		}
		return strings.Contains(string(c), part)
	case value.Bytes:
		if part, ok := item.(value.Bytes); ok {
			return strings.Contains(string(c), string(part))
		}
	case *value.Dict:
		if m.use(item); IsUndefined(item) {
			return false
		}
		_, found := c.LookupKey(m.Key(item))
		return found
	case View:
		if c.Part == "keys" {
			return m.Contains(c.Of, item)
		}
	case *Set:
		return m.Contains(c.members, item)
	case *value.List:
		return m.listContains(c.Items, item)
	case Container:
		return c.Contains(m, item)
	}
	if !m.Iterable(container) {
		Raise("argument of type '%s' is not iterable", value.TypeName(container))
	}
	for candidate := range m.Each(container) {
		if m.Equal(candidate, item) {
			return true
		}
	}
	return false
}

// listContains counts no step for comparing two texts, so that the usual way to
// drop duplicates, "if name not in seen", stays within the budget on long lists.
func (m *Machine) listContains(items []Value, item Value) bool {
	wanted, wantsText := item.(value.Str)
	for _, candidate := range items {
		if text, isText := candidate.(value.Str); isText && wantsText && len(text) < 1<<10 {
			if text == wanted {
				return true
			}
		} else if m.Equal(candidate, item) {
			return true
		}
	}
	return false
}

func runeCount(text string) int { return utf8.RuneCountInString(text) }
