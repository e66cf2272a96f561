package py

import (
	"slices"
	"strconv"
	"strings"

	"brine/internal/value"
	"brine/internal/yaml"
)

// Builder builds text that must Fit.
type Builder struct{ text strings.Builder }

// Add appends each part.
func (b *Builder) Add(parts ...string) {
	if b.text.Cap() == 0 {
		b.text.Grow(48)
	}
	for _, part := range parts {
		Fit(b.text.Len() + len(part))
		b.text.WriteString(part)
	}
}

func (b *Builder) String() string { return b.text.String() }

// Printable is a value whose str is not its repr.
type Printable interface{ Text() string }

// Text is Python's str.
func (m *Machine) Text(v Value) string {
	switch v := v.(type) {
	case value.Str:
		return string(v)
	case value.Int:
		return strconv.FormatInt(int64(v), 10)
	case Markup:
		return string(v)
	case *Undefined:
		m.use(v)
		return ""
	case Printable:
		return v.Text()
	}
	return m.Repr(v)
}

// Repr is Python's repr.
func (m *Machine) Repr(v Value) string {
	p := printer{Machine: m}
	p.write(v)
	return p.out.String()
}

// Output is v as {{ v }} shows it. Salt writes the text in a map so that the
// result is also YAML, and refuses a map that holds something undefined.
func (m *Machine) Output(v Value) string {
	switch v.(type) {
	case *value.Dict, *value.List, value.Tuple:
		_, isDict := v.(*value.Dict)
		p := printer{Machine: m, forYAML: true, strict: isDict}
		p.write(v)
		return p.out.String()
	}
	return m.Text(v)
}

type printer struct {
	*Machine
	out             Builder
	open            []Value
	forYAML, strict bool
}

func (p *printer) write(v Value) {
	p.Step()
	switch v := v.(type) {
	case *value.List:
		p.enclose(v, "[", "]", func() { p.items(v.Items) })
	case value.Tuple:
		p.enclose(nil, "(", ")", func() {
			if p.items(v); len(v) == 1 {
				p.out.Add(",")
			}
		})
	case *value.Dict:
		p.enclose(v, "{", "}", func() { p.entries(v) })
	case *Group:
		p.write(basic(v))
	case Markup:
		p.out.Add("Markup(", value.Repr(value.Str(v)), ")")
	case View:
		p.enclose(v, v.TypeName()+"([", "])", func() { p.items(p.Items(v)) })
	case *Set:
		if v.members.Len() == 0 {
			p.out.Add("set()")
		} else {
			p.enclose(v, "{", "}", func() { p.items(v.ordered()) })
		}
	case *Namespace:
		p.enclose(v, "<Namespace ", ">", func() { p.write(v.Attrs) })
	default:
		p.out.Add(value.Repr(v))
	}
}

func (p *printer) enclose(container Value, opening, closing string, body func()) {
	p.deeper(len(p.open))
	p.out.Add(opening)
	// Salt cannot print a value that contains itself; there it runs into the limit.
	if container != nil && !p.forYAML && slices.Contains(p.open, container) {
		p.out.Add("...")
	} else {
		p.open = append(p.open, container)
		body()
		p.open = p.open[:len(p.open)-1]
	}
	p.out.Add(closing)
}

func (p *printer) items(items []Value) {
	strict := p.strict
	p.strict = false
	for i, item := range items {
		if i > 0 {
			p.out.Add(", ")
		}
		p.write(item)
	}
	p.strict = strict
}

func (p *printer) entries(d *value.Dict) {
	separator := ""
	for key, item := range d.All() {
		p.out.Add(separator)
		separator = ", "
		p.write(key)
		p.out.Add(": ")
		if text, ok := AsText(item); ok && p.forYAML && strings.ContainsAny(text, "\n\r\t") {
			p.out.Add(yaml.DoubleQuoted(text, yaml.DumpOptions{}))
			continue
		}
		if p.strict {
			p.use(item)
		}
		p.write(item)
	}
}

// Join writes the parts with separator between them. If any is Markup and
// escape is set, the others are escaped and the result is Markup.
func (m *Machine) Join(separator Value, parts []Value, escape bool) Value {
	isMarkup := func(v Value) bool { _, ok := v.(Markup); return ok }
	escape = escape && (isMarkup(separator) || slices.ContainsFunc(parts, isMarkup))
	text := m.Text
	if escape {
		text = func(v Value) string { return string(m.Escape(v)) }
	}
	var out Builder
	between := text(separator)
	for i, part := range parts {
		if i > 0 {
			out.Add(between)
		}
		out.Add(text(part))
	}
	if escape {
		return Markup(out.String())
	}
	return value.Str(out.String())
}
