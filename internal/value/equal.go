package value

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Equal is Python's ==: the order of a map does not count, and 1 == 1.0 == True.
// Neither value may contain itself.
func Equal(a, b Value) bool {
	switch a := a.(type) {
	case nil:
		return b == nil
	case Str, Bytes, Ext:
		return a == b
	case Bool, Int, Float, BigInt:
		switch b.(type) {
		case Bool, Int, Float, BigInt:
			return hashKey(a) == hashKey(b)
		}
		return false
	case Tuple:
		b, ok := b.(Tuple)
		return ok && slices.EqualFunc(a, b, Equal)
	case *List:
		b, ok := b.(*List)
		return ok && (a == b || slices.EqualFunc(a.Items, b.Items, Equal))
	case *Dict:
		b, ok := b.(*Dict)
		return ok && (a == b || equalDicts(a, b))
	}
	return reflect.ValueOf(a).Comparable() && a == b
}

func equalDicts(a, b *Dict) bool {
	if a.Len() != b.Len() {
		return false
	}
	for key, v := range a.All() {
		if other, ok := b.LookupKey(key); !ok || !Equal(v, other) {
			return false
		}
	}
	return true
}

// Digest is a SHA-256 of v in hex. It tells types apart and ignores the order of maps.
func Digest(v Value) string {
	hash := sha256.New()
	buffered := bufio.NewWriterSize(hash, 512)
	writeCanonical(buffered, v)
	_ = buffered.Flush() // a hash takes all
	return hex.EncodeToString(hash.Sum(nil))
}

func writeCounted(w *bufio.Writer, kind string, count int, text string) {
	_, _ = w.WriteString(kind)
	_, _ = w.Write(append(strconv.AppendInt(w.AvailableBuffer(), int64(count), 10), ':'))
	_, _ = w.WriteString(text)
}

func writeCanonical(w *bufio.Writer, v Value) {
	if items, ok := AsItems(v); ok {
		writeCounted(w, "[", len(items), "")
		for _, item := range items {
			writeCanonical(w, item)
		}
		return
	}
	d, ok := v.(*Dict)
	if !ok {
		text := Text(v)
		writeCounted(w, TypeName(v), len(text), text)
		return
	}
	type spelled struct {
		key   string
		value Value
	}
	sorted := make([]spelled, 0, d.Len())
	for key, item := range d.All() {
		sorted = append(sorted, spelled{Repr(key), item})
	}
	slices.SortFunc(sorted, func(a, b spelled) int { return strings.Compare(a.key, b.key) })
	writeCounted(w, "{", len(sorted), "")
	for _, e := range sorted {
		writeCounted(w, "", len(e.key), e.key)
		writeCanonical(w, e.value)
	}
}
