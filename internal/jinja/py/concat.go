package py

import (
	"slices"
	"strings"

	"brine/internal/value"
)

// Shorter text is cheaper to copy than to keep track of.
const shortText = 256

// growing holds the long texts that were last added to. A loop that adds to one
// goes on in the same memory, where copying would take quadratic time and budget.
type growing struct {
	texts [8]*strings.Builder
	next  int
}

// Concat is the ~ operator.
func (m *Machine) Concat(parts []Value) Value {
	head, isText := parts[0].(value.Str)
	if !isText || len(head) < shortText || m.Autoescape {
		return m.Made(m.Join(value.Str(""), parts, m.Autoescape))
	}
	return m.extend(head, m.Join(value.Str(""), parts[1:], false).(value.Str))
}

func (m *Machine) extend(head, tail value.Str) value.Str {
	size := len(head) + len(tail)
	Fit(size)
	g := &m.growing
	i := slices.IndexFunc(g.texts[:], func(text *strings.Builder) bool { return text != nil && text.String() == string(head) })
	if i < 0 || size > g.texts[i].Cap() {
		room := size
		if i < 0 {
			i, g.next = g.next, (g.next+1)%len(g.texts)
		} else {
			room = min(2*size, MaxBytes)
		}
		m.Charge(room)
		g.texts[i] = new(strings.Builder)
		g.texts[i].Grow(room)
		g.texts[i].WriteString(string(head))
	}
	g.texts[i].WriteString(string(tail))
	return value.Str(g.texts[i].String())
}
