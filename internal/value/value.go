// Package value is the one data model behind msgpack, YAML, Jinja and JSON.
//
// It follows Python, because Salt's data does: maps keep their order and take
// any hashable key, lists and maps are held by reference, and text is not
// bytes. Values are not safe for concurrent change; treat one as frozen once
// another goroutine can see it, and Clone it before changing it.
package value

import (
	"math/big"
	"unicode/utf8"
)

// Value is one datum. The nil Value is Python's None. Other packages may add
// types of their own, such as a template's macros; those cannot be encoded.
type Value interface {
	// TypeName is the name that Python gives the type.
	TypeName() string
}

type (
	// Bool is Python's bool.
	Bool bool
	// Int is an integer that fits in 64 bits.
	Int int64
	// BigInt is an integer that does not fit an Int. Make one with FromBig.
	BigInt struct{ *big.Int }
	// Float is Python's float.
	Float float64
	// Str is text.
	Str string
	// Bytes is binary data, held as a string so that it can be a map key.
	Bytes string
	// Tuple is an immutable sequence. It is a slice: compare Values with Equal, never ==.
	Tuple []Value
	// List is a mutable sequence, held by reference.
	List struct{ Items []Value }
	// Ext is a msgpack extension, passed through unchanged.
	Ext struct {
		Type int8
		Data string
	}
)

func (Bool) TypeName() string   { return "bool" }
func (Int) TypeName() string    { return "int" }
func (BigInt) TypeName() string { return "int" }
func (Float) TypeName() string  { return "float" }
func (Str) TypeName() string    { return "str" }
func (Bytes) TypeName() string  { return "bytes" }
func (Tuple) TypeName() string  { return "tuple" }
func (*List) TypeName() string  { return "list" }
func (*Dict) TypeName() string  { return "dict" }
func (Ext) TypeName() string    { return "ExtType" }

// TypeName is v.TypeName, also for None.
func TypeName(v Value) string {
	if v == nil {
		return "NoneType"
	}
	return v.TypeName()
}

// NewList returns a list that holds items.
func NewList(items ...Value) *List { return &List{Items: items} }

// Append adds items to the end of l.
func (l *List) Append(items ...Value) { l.Items = append(l.Items, items...) }

// FromStrings returns a list of text.
func FromStrings(texts []string) *List {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = Str(text)
	}
	return &List{Items: items}
}

// FromBig returns n as an Int where it fits, and otherwise as a BigInt.
func FromBig(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	return BigInt{n}
}

// FromRaw returns text if raw is valid UTF-8, and otherwise bytes, as Salt reads the network.
func FromRaw(raw string) Value {
	if utf8.ValidString(raw) {
		return Str(raw)
	}
	return Bytes(raw)
}

// AsString returns the content of a Str or Bytes.
func AsString(v Value) (string, bool) {
	switch v := v.(type) {
	case Str:
		return string(v), true
	case Bytes:
		return string(v), true
	}
	return "", false
}

// AsFloat returns an Int or Float as a float64.
func AsFloat(v Value) (float64, bool) {
	switch v := v.(type) {
	case Int:
		return float64(v), true
	case Float:
		return float64(v), true
	}
	return 0, false
}

// AsItems returns the elements of a List or Tuple.
func AsItems(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// Strings returns each element of a List or Tuple as Python's str shows it.
func Strings(v Value) []string {
	items, _ := AsItems(v)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = Text(item)
	}
	return texts
}

// Truthy is Python's bool(v).
func Truthy(v Value) bool {
	switch v := v.(type) {
	case nil:
		return false
	case Bool:
		return bool(v)
	case Int:
		return v != 0
	case Float:
		return v != 0
	case Str:
		return v != ""
	case Bytes:
		return v != ""
	case Tuple:
		return len(v) > 0
	case *List:
		return len(v.Items) > 0
	case *Dict:
		return v.Len() > 0
	}
	return true
}

// Clone returns a deep copy of v, which must not contain itself.
func Clone(v Value) Value {
	switch v := v.(type) {
	case *Dict:
		return v.Clone()
	case *List:
		return &List{Items: cloneItems(v.Items)}
	case Tuple:
		return Tuple(cloneItems(v))
	}
	return v
}

func cloneItems(items []Value) []Value {
	copied := make([]Value, len(items))
	for i, item := range items {
		copied[i] = Clone(item)
	}
	return copied
}
