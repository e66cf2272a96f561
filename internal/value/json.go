package value

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// maxJSONDepth bounds nesting in both directions, and so also stops a value that contains itself.
	maxJSONDepth = 256
	extDateTime  = 78
)

// JSONOptions are the options of Python's json.dumps. The zero value is its
// default, except that text is not escaped to ASCII.
type JSONOptions struct {
	// Multiline puts each item on a line of its own. A non-empty Indent implies it.
	Multiline bool
	// Indent is written once for each level of nesting.
	Indent string
	// SortKeys orders the keys of maps.
	SortKeys bool
	// EnsureASCII escapes every character outside ASCII.
	EnsureASCII bool
	// ItemSeparator and KeySeparator replace Python's defaults when not empty.
	ItemSeparator, KeySeparator string
	// Strict never fails and always gives valid JSON that is safe on a terminal: bytes become
	// {"base64": "..."}, NaN and infinities become text, a date-time becomes its ISO form, and
	// any key or unknown type becomes its text.
	Strict bool
	// Default stands in for a value that JSON lacks, as Python's argument of that name does.
	Default func(Value) Value
}

// JSON returns v as valid JSON on one line with no spaces. See JSONOptions.Strict.
func JSON(v Value) string {
	// Strict encoding has no failures.
	text, _ := EncodeJSON(v, JSONOptions{Strict: true, ItemSeparator: ",", KeySeparator: ":"})
	return text
}

// EncodeJSON is Python's json.dumps.
func EncodeJSON(v Value, options JSONOptions) (string, error) {
	w := jsonWriter{JSONOptions: options}
	w.Multiline = w.Multiline || w.Indent != ""
	w.KeySeparator = cmp.Or(w.KeySeparator, ": ")
	if w.Multiline {
		w.ItemSeparator = cmp.Or(w.ItemSeparator, ",")
	}
	w.ItemSeparator = cmp.Or(w.ItemSeparator, ", ")
	w.out.Grow(64)
	if err := w.write(v); err != nil {
		return "", err
	}
	return w.out.String(), nil
}

// AsDateTime returns the time that Salt's date-time extension holds.
func AsDateTime(v Value) (time.Time, bool) {
	ext, ok := v.(Ext)
	if !ok || ext.Type != extDateTime {
		return time.Time{}, false
	}
	t, err := time.Parse("20060102T15:04:05.999999", ext.Data)
	return t, err == nil
}

type jsonWriter struct {
	JSONOptions
	out  strings.Builder
	open []Value // the containers being written
}

func (w *jsonWriter) write(v Value) error {
	switch v := v.(type) {
	case nil, Bool, Int, BigInt, Float:
		if f, ok := v.(Float); ok && w.Strict && (math.IsNaN(float64(f)) || math.IsInf(float64(f), 0)) {
			w.quote(jsonScalar(v))
		} else {
			w.out.WriteString(jsonScalar(v))
		}
	case Str:
		w.quote(string(v))
	case Tuple:
		return w.enclose(nil, "[]", len(v), func(i int) error { return w.write(v[i]) })
	case *List:
		return w.enclose(v, "[]", len(v.Items), func(i int) error { return w.write(v.Items[i]) })
	case *Dict:
		return w.dict(v)
	default:
		return w.foreign(v)
	}
	return nil
}

func jsonScalar(v Value) string {
	switch v := v.(type) {
	case Int:
		return strconv.FormatInt(int64(v), 10)
	case Bool:
		return strconv.FormatBool(bool(v))
	}
	switch text := Repr(v); text {
	case "None":
		return "null"
	case "nan":
		return "NaN"
	case "inf", "-inf":
		return strings.Replace(text, "inf", "Infinity", 1)
	default:
		return text
	}
}

func (w *jsonWriter) foreign(v Value) error {
	if w.Default != nil {
		return w.write(w.Default(v))
	}
	if !w.Strict {
		return fmt.Errorf("Object of type %s is not JSON serializable", v.TypeName())
	}
	if t, ok := AsDateTime(v); ok {
		return w.write(Str(t.Format("2006-01-02T15:04:05.000000")))
	}
	switch v := v.(type) {
	case Bytes:
		return w.write(NewDict().SetStr("base64", base64.StdEncoding.EncodeToString([]byte(v))))
	case Ext:
		return w.write(NewDict().Set("ext", Int(v.Type)).SetStr("base64", base64.StdEncoding.EncodeToString([]byte(v.Data))))
	}
	return w.write(Str(Text(v)))
}

func (w *jsonWriter) dict(d *Dict) error {
	var entries []entry
	if d != nil {
		entries = d.entries
	}
	if w.SortKeys {
		entries = slices.Clone(entries)
		var unordered error
		slices.SortStableFunc(entries, func(a, b entry) int {
			order, err := compareJSONKeys(a.key, b.key)
			unordered = cmp.Or(unordered, err)
			return order
		})
		if unordered != nil && !w.Strict {
			return unordered
		}
	}
	return w.enclose(d, "{}", len(entries), func(i int) error {
		if err := w.key(entries[i].key); err != nil {
			return err
		}
		w.out.WriteString(w.KeySeparator)
		return w.write(entries[i].value)
	})
}

func compareJSONKeys(a, b Value) (int, error) {
	x, aIsNumber := AsFloat(hashKey(a))
	y, bIsNumber := AsFloat(hashKey(b))
	switch {
	case aIsNumber && bIsNumber:
		return cmp.Compare(x, y), nil
	case TypeName(a) == TypeName(b):
		return strings.Compare(Text(a), Text(b)), nil
	}
	return strings.Compare(TypeName(a), TypeName(b)),
		fmt.Errorf("'<' not supported between instances of '%s' and '%s'", TypeName(a), TypeName(b))
}

func (w *jsonWriter) key(key Value) error {
	switch key.(type) {
	case nil, Bool, Int, BigInt, Float:
		w.quote(jsonScalar(key))
		return nil
	case Str:
	default:
		if !w.Strict {
			return fmt.Errorf("keys must be str, int, float, bool or None, not %s", key.TypeName())
		}
	}
	w.quote(Text(key))
	return nil
}

// enclose writes count items between two brackets. A tuple cannot hold itself and passes no container.
func (w *jsonWriter) enclose(container Value, brackets string, count int, item func(int) error) error {
	if len(w.open) >= maxJSONDepth || container != nil && slices.Contains(w.open, container) {
		switch {
		case w.Strict:
			w.quote("...")
			return nil
		case len(w.open) >= maxJSONDepth:
			return fmt.Errorf("cannot write JSON nested more than %d deep", maxJSONDepth)
		}
		return errors.New("Circular reference detected")
	}
	w.out.WriteByte(brackets[0])
	w.open = append(w.open, container)
	for i := range count {
		if i > 0 {
			w.out.WriteString(w.ItemSeparator)
		}
		w.newline()
		if err := item(i); err != nil {
			return err
		}
	}
	w.open = w.open[:len(w.open)-1]
	if count > 0 {
		w.newline()
	}
	w.out.WriteByte(brackets[1])
	return nil
}

func (w *jsonWriter) newline() {
	if w.Multiline {
		w.out.WriteByte('\n')
		for range w.open {
			w.out.WriteString(w.Indent)
		}
	}
}

func (w *jsonWriter) quote(text string) {
	const plain, escaped = "\"\\\n\r\t\b\f", `"\nrtbf`
	w.out.WriteByte('"')
	for _, c := range text {
		switch {
		case c >= ' ' && c < 0x7f && c != '"' && c != '\\':
			w.out.WriteByte(byte(c))
		case c < utf8.RuneSelf && strings.ContainsRune(plain, c):
			w.out.WriteByte('\\')
			w.out.WriteByte(escaped[strings.IndexRune(plain, c)])
		case c > 0xffff && w.EnsureASCII:
			high, low := utf16.EncodeRune(c)
			fmt.Fprintf(&w.out, `\u%04x\u%04x`, high, low)
		case c < ' ' || w.EnsureASCII || w.Strict && (c < 0xa0 || unicode.Is(unicode.Bidi_Control, c)):
			fmt.Fprintf(&w.out, `\u%04x`, c)
		default:
			w.out.WriteRune(c)
		}
	}
	w.out.WriteByte('"')
}
