package py

import (
	"fmt"
	"strings"

	"brine/internal/value"
)

// Undefined stands for a name, attribute or item that does not exist. Most
// uses of it are errors.
type Undefined struct {
	// Name is what was looked up, in Owner if HasOwner is set.
	Name, Owner Value
	HasOwner    bool
	// Hint replaces the usual message.
	Hint string
	// Cause does too, and stays reachable from the render's error.
	Cause error
	// ElseLine is the line of the inline if that had no else, if that is the cause.
	ElseLine int
	// Lenient lets it print, iterate and test as empty.
	Lenient bool
}

func (*Undefined) TypeName() string { return "StrictUndefined" }
func (*Undefined) String() string   { return "Undefined" }

func (u *Undefined) message(m *Machine) string {
	if u.Hint != "" {
		return u.Hint
	}
	if u.ElseLine > 0 {
		return fmt.Sprintf("the inline if-expression on line %d evaluated to false and no else section was defined.", u.ElseLine)
	}
	if !u.HasOwner {
		return m.Repr(u.Name) + " is undefined"
	}
	owner := "None"
	if u.Owner != nil {
		owner = u.Owner.TypeName() + " object"
	}
	if _, isText := AsText(u.Name); isText {
		return fmt.Sprintf("'%s' has no attribute %s", owner, m.Repr(u.Name))
	}
	return fmt.Sprintf("%s has no element %s", owner, m.Repr(u.Name))
}

// IsUndefined reports whether v is an *Undefined.
func IsUndefined(v Value) bool {
	_, ok := v.(*Undefined)
	return ok
}

// Missing returns an Undefined with a message of its own.
func (m *Machine) Missing(format string, args ...any) *Undefined {
	return &Undefined{Hint: fmt.Sprintf(format, args...), Lenient: m.Lenient}
}

// Defined raises if v is undefined, and otherwise returns it.
func (m *Machine) Defined(v Value) Value {
	if u, ok := v.(*Undefined); ok && u.Cause != nil {
		panic(&Exception{Kind: UndefinedName, Err: u.Cause})
	} else if ok {
		panic(UndefinedName.Errorf("%s", u.message(m)))
	}
	return v
}

// use raises if v is undefined, unless it may pass for empty.
func (m *Machine) use(v Value) {
	if u, ok := v.(*Undefined); ok && !u.Lenient {
		m.Defined(u)
	}
}

// Markup is text that is safe in HTML. Salt's json and yaml filters return it,
// which is why text added to their result with + comes out escaped.
type Markup string

func (Markup) TypeName() string { return "Markup" }

// AsText returns the content of a str or Markup.
func AsText(v Value) (string, bool) {
	switch v := v.(type) {
	case value.Str:
		return string(v), true
	case Markup:
		return string(v), true
	}
	return "", false
}

// Like returns text as the same type as model: Markup, bytes or else str.
func Like(model Value, text string) Value {
	switch model.(type) {
	case Markup:
		return Markup(text)
	case value.Bytes:
		return value.Bytes(text)
	}
	return value.Str(text)
}

// Escape makes v safe in HTML.
func (m *Machine) Escape(v Value) Markup {
	if safe, ok := v.(Markup); ok {
		return safe
	}
	text := m.Text(v)
	for _, pair := range [...][2]string{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {`"`, "&#34;"}} {
		text = Replace(text, pair[0], pair[1], -1)
	}
	return Markup(text)
}

// Replace is strings.Replace, for a result that must Fit.
func Replace(text, old, replacement string, count int) string {
	if len(replacement) > len(old) {
		found := strings.Count(text, old)
		if count >= 0 {
			found = min(found, count)
		}
		Fit(len(text) + Times(found, len(replacement)-len(old)))
	}
	return strings.Replace(text, old, replacement, count)
}

// Range is Python's range.
type Range struct{ Start, Stop, Step int }

func (Range) TypeName() string { return "range" }

func (r Range) String() string {
	if r.Step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.Start, r.Stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.Start, r.Stop, r.Step)
}

// Len is the number of integers in r, or more than MaxRange if there are too many to count.
func (r Range) Len() int {
	span, step := uint(r.Stop-r.Start), uint(r.Step)
	if r.Step < 0 {
		span, step = -span, -step
	}
	if r.Step == 0 || r.Start == r.Stop || (r.Start < r.Stop) != (r.Step > 0) {
		return 0
	}
	return int(min((span-1)/step, MaxRange)) + 1
}

// View is the result of a map's keys, values or items.
type View struct {
	Of   *value.Dict
	Part string
}

func (v View) TypeName() string { return "dict_" + v.Part }

// Generator yields its items once, on demand. It has no length, and is always true.
type Generator struct{ next Next }

func (*Generator) TypeName() string { return "generator" }
func (*Generator) String() string   { return "<generator object>" }

// Generate returns a Generator over next.
func (m *Machine) Generate(next Next) *Generator {
	m.Charge(2 * entryBytes)
	return &Generator{func() (Value, bool) {
		m.Enter()
		item, ok := next()
		m.Leave()
		return item, ok
	}}
}

// Object is a value with attributes of its own.
type Object interface {
	Value
	Attr(m *Machine, name string) (Value, bool)
}

// Container is an Object that answers the in operator.
type Container interface {
	Contains(m *Machine, item Value) bool
}

// Namespace is Jinja's object with attributes that a set tag may change.
type Namespace struct{ Attrs *value.Dict }

func (*Namespace) TypeName() string { return "jinja2.utils.Namespace" }

// Attr implements Object.
func (n *Namespace) Attr(_ *Machine, name string) (Value, bool) { return n.Attrs.Lookup(name) }

// Group is one result of the groupby filter: a pair whose parts also have names.
type Group struct {
	Grouper Value
	List    *value.List
}

func (*Group) TypeName() string { return "tuple" }

// Attr implements Object.
func (g *Group) Attr(_ *Machine, name string) (Value, bool) {
	if name == "grouper" {
		return g.Grouper, true
	}
	return g.List, name == "list"
}

// basic returns the str or tuple behind a value that only adds to one.
func basic(v Value) Value {
	switch v := v.(type) {
	case Markup:
		return value.Str(v)
	case *Group:
		return value.Tuple{v.Grouper, v.List}
	}
	return v
}
