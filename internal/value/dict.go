package value

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Most maps on the wire are this small, and a scan beats building an index.
const scanLimit = 24

// Dict is a map that keeps insertion order. Reading a nil *Dict finds nothing.
// The methods that take a string serve the usual text keys; those ending in
// Key take any hashable Value.
type Dict struct {
	entries []entry
	index   *index // nil up to scanLimit entries
}

type entry struct{ key, value Value }

// NewDict returns an empty map.
func NewDict() *Dict { return &Dict{} }

// Len is the number of keys.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.entries)
}

// All yields keys and values in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := 0; i < d.Len(); i++ { //nolint:intrange // the length may change meanwhile
			if !yield(d.entries[i].key, d.entries[i].value) {
				return
			}
		}
	}
}

// Keys returns the keys in order.
func (d *Dict) Keys() []Value {
	keys := make([]Value, 0, d.Len())
	for key := range d.All() {
		keys = append(keys, key)
	}
	return keys
}

// Lookup returns the value under a text key.
func (d *Dict) Lookup(key string) (Value, bool) {
	if i := d.findText(key); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// LookupKey returns the value under any key.
func (d *Dict) LookupKey(key Value) (Value, bool) {
	if i := d.find(key); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// Has reports whether a text key is present.
func (d *Dict) Has(key string) bool { return d.findText(key) >= 0 }

// Get returns the value under key, or None.
func (d *Dict) Get(key string) Value {
	v, _ := d.Lookup(key)
	return v
}

// Str returns the text or bytes under key, or "".
func (d *Dict) Str(key string) string {
	text, _ := AsString(d.Get(key))
	return text
}

// Int returns the integer under key, or 0.
func (d *Dict) Int(key string) int64 {
	n, _ := d.Get(key).(Int)
	return int64(n)
}

// Bool returns the truth of the value under key.
func (d *Dict) Bool(key string) bool { return Truthy(d.Get(key)) }

// Dict returns the map under key, or nil.
func (d *Dict) Dict(key string) *Dict {
	inner, _ := d.Get(key).(*Dict)
	return inner
}

// Items returns the elements of the sequence under key, or nil.
func (d *Dict) Items(key string) []Value {
	items, _ := AsItems(d.Get(key))
	return items
}

// Set stores v under a text key and returns d, so that calls chain.
func (d *Dict) Set(key string, v Value) *Dict { return d.SetKey(Str(key), v) }

// SetStr stores text under a text key and returns d.
func (d *Dict) SetStr(key, text string) *Dict { return d.SetKey(Str(key), Str(text)) }

// SetKey stores v under key and returns d. A key from outside must pass CheckKey first.
func (d *Dict) SetKey(key, v Value) *Dict {
	if i := d.find(key); i >= 0 {
		d.entries[i].value = v
		return d
	}
	if d.entries == nil {
		d.entries = make([]entry, 0, 4)
	}
	d.entries = append(d.entries, entry{key, v})
	if d.index != nil {
		d.index.positions[hashKey(key)] = len(d.entries) - 1 + len(d.index.removed)
	} else {
		d.reindex()
	}
	return d
}

// Update stores every entry of other in d and returns d.
func (d *Dict) Update(other *Dict) *Dict {
	for key, v := range other.All() {
		d.SetKey(key, v)
	}
	return d
}

// Delete removes a text key and reports whether it was there.
func (d *Dict) Delete(key string) bool { return d.DeleteKey(Str(key)) }

// DeleteKey removes any key and reports whether it was there.
func (d *Dict) DeleteKey(key Value) bool {
	i := d.find(key)
	if i < 0 {
		return false
	}
	if i == 0 {
		d.entries[0], d.entries = entry{}, d.entries[1:]
	} else {
		d.entries = slices.Delete(d.entries, i, i+1)
	}
	if d.index != nil && len(d.index.removed) < len(d.entries) {
		d.index.remove(hashKey(key))
	} else {
		d.reindex()
	}
	return true
}

// Copy returns a new map that shares d's values.
func (d *Dict) Copy() *Dict {
	if d == nil {
		return NewDict()
	}
	const roomToAdd = 2 // most copies are made to add something
	copied := &Dict{entries: append(make([]entry, 0, len(d.entries)+roomToAdd), d.entries...)}
	copied.reindex()
	return copied
}

// Clone returns a deep copy of d.
func (d *Dict) Clone() *Dict {
	copied := d.Copy()
	for i := range copied.entries {
		copied.entries[i].value = Clone(copied.entries[i].value)
	}
	return copied
}

func (d *Dict) reindex() {
	d.index = nil
	if len(d.entries) > scanLimit {
		d.index = newIndex(d.entries)
	}
}

func (d *Dict) findText(key string) int {
	if d == nil {
		return -1
	}
	if d.index != nil {
		return d.index.find(Str(key))
	}
	for i := range d.entries {
		if text, ok := d.entries[i].key.(Str); ok && string(text) == key {
			return i
		}
	}
	return -1
}

func (d *Dict) find(key Value) int {
	if text, ok := key.(Str); ok {
		return d.findText(string(text))
	}
	if d == nil {
		return -1
	}
	hashed := hashKey(key)
	if d.index == nil {
		return slices.IndexFunc(d.entries, func(e entry) bool { return hashKey(e.key) == hashed })
	}
	return d.index.find(hashed)
}

// CheckKey returns Python's error for a value that cannot be a map key.
func CheckKey(key Value) error {
	switch key := key.(type) {
	case nil, Bool, Int, BigInt, Float, Str, Bytes, Ext:
		return nil
	case Tuple:
		for _, item := range key {
			if err := CheckKey(item); err != nil {
				return err
			}
		}
		return nil
	}
	return fmt.Errorf("unhashable type: '%s'", key.TypeName())
}

// spelledKey stands in for keys that Go cannot compare with ==.
type spelledKey string

func (spelledKey) TypeName() string { return "key" }

// hashKey makes keys that Python holds equal, such as 1, 1.0 and True, identical.
func hashKey(key Value) Value {
	switch k := key.(type) {
	case nil, Int, Str, Bytes, Ext:
		return key
	case Bool:
		if k {
			return Int(1)
		}
		return Int(0)
	case Float:
		if f := float64(k); f == math.Trunc(f) && math.Abs(f) < 1<<63 {
			return Int(k)
		}
		return key
	case Tuple:
		parts := make([]string, len(k))
		for i, item := range k {
			parts[i] = strconv.Quote(Repr(hashKey(item)))
		}
		return spelledKey("(" + strings.Join(parts, ",") + ")")
	}
	return spelledKey(Repr(key))
}
