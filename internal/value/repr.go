package value

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text is Python's str(v).
func Text(v Value) string {
	if text, ok := v.(Str); ok {
		return string(text)
	}
	return Repr(v)
}

// Repr is Python's repr(v). A type from another package shows through fmt.Stringer.
func Repr(v Value) string {
	var r reprWriter
	r.write(v)
	return r.String()
}

type reprWriter struct {
	strings.Builder
	open []Value // the lists and maps being written, to show one inside itself as Python does
}

func (r *reprWriter) write(v Value) {
	switch v := v.(type) {
	case nil:
		r.WriteString("None")
	case Bool:
		if v {
			r.WriteString("True")
		} else {
			r.WriteString("False")
		}
	case Int:
		r.WriteString(strconv.FormatInt(int64(v), 10))
	case Float:
		r.WriteString(formatFloat(float64(v)))
	case Str:
		r.quote(string(v), false)
	case Bytes:
		r.WriteByte('b')
		r.quote(string(v), true)
	case spelledKey:
		r.WriteString(string(v))
	case Tuple:
		r.WriteByte('(')
		r.items(v)
		if len(v) == 1 {
			r.WriteByte(',')
		}
		r.WriteByte(')')
	case *List:
		r.enclose(v, '[', ']', func() { r.items(v.Items) })
	case *Dict:
		r.enclose(v, '{', '}', func() { r.entries(v) })
	case Ext:
		fmt.Fprintf(r, "ExtType(code=%d, data=%s)", v.Type, Repr(Bytes(v.Data)))
	case fmt.Stringer:
		r.WriteString(v.String())
	default:
		r.WriteString("<" + v.TypeName() + ">")
	}
}

func (r *reprWriter) enclose(container Value, opening, closing byte, body func()) {
	r.WriteByte(opening)
	if slices.Contains(r.open, container) {
		r.WriteString("...")
	} else {
		r.open = append(r.open, container)
		body()
		r.open = r.open[:len(r.open)-1]
	}
	r.WriteByte(closing)
}

func (r *reprWriter) items(items []Value) {
	for i, item := range items {
		if i > 0 {
			r.WriteString(", ")
		}
		r.write(item)
	}
}

func (r *reprWriter) entries(d *Dict) {
	separator := ""
	for key, item := range d.All() {
		r.WriteString(separator)
		r.write(key)
		r.WriteString(": ")
		r.write(item)
		separator = ", "
	}
}

func (r *reprWriter) quote(text string, binary bool) {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	r.WriteRune(quote)
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		raw := binary || c == utf8.RuneError && size == 1
		if raw {
			c, size = rune(text[0]), 1
		}
		text = text[size:]
		switch {
		case c == quote || c == '\\':
			r.WriteByte('\\')
			r.WriteRune(c)
		case c == '\n':
			r.WriteString(`\n`)
		case c == '\r':
			r.WriteString(`\r`)
		case c == '\t':
			r.WriteString(`\t`)
		case unicode.IsPrint(c) && (c < utf8.RuneSelf || !raw):
			r.WriteRune(c)
		case c <= 0xff:
			fmt.Fprintf(r, `\x%02x`, c)
		case c <= 0xffff:
			fmt.Fprintf(r, `\u%04x`, c)
		default:
			fmt.Fprintf(r, `\U%08x`, c)
		}
	}
	r.WriteRune(quote)
}

func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
