package builtin

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

const prettyWidth = 80

// pretty is Python's pprint: keys in order, and what is too wide spread over lines.
type pretty struct {
	*py.Machine
	out py.Builder
}

func prettyPrint(c py.Call) string {
	c.Inspect(c.Self)
	p := pretty{Machine: c.Machine}
	p.write(p.sorted(c.Self), 0, 0)
	return p.out.String()
}

// sorted copies v with the keys of each map in order.
func (p *pretty) sorted(v value.Value) value.Value {
	if items, ok := value.AsItems(v); ok {
		items = slices.Clone(items)
		for i, item := range items {
			items[i] = p.sorted(item)
		}
		if isA[value.Tuple](v) {
			return value.Tuple(items)
		}
		return value.NewList(items...)
	}
	d, ok := v.(*value.Dict)
	if !ok {
		return v
	}
	keys, copied := d.Keys(), value.NewDict()
	p.Sort(keys, func(key value.Value) value.Value {
		if py.IsNumber(key) {
			return value.Tuple{value.Str("int"), key}
		}
		return value.Tuple{value.Str(value.TypeName(key)), key}
	}, false)
	for _, key := range keys {
		item, _ := d.LookupKey(key)
		copied.SetKey(key, p.sorted(item))
	}
	return copied
}

// write starts at column indent, and leaves room for the brackets that will follow.
func (p *pretty) write(v value.Value, indent, after int) {
	flat := p.Repr(v)
	if utf8.RuneCountInString(flat) <= prettyWidth-indent-after {
		p.out.Add(flat)
		return
	}
	switch v := v.(type) {
	case *value.Dict:
		p.spread("{", "}", v.Len(), indent, after, func(i, after int) {
			key, item := v.At(i)
			label := p.Repr(key) + ": "
			p.out.Add(label)
			p.write(item, indent+1+utf8.RuneCountInString(label), after)
		})
	case *value.List:
		p.spread("[", "]", len(v.Items), indent, after, func(i, after int) { p.write(v.Items[i], indent+1, after) })
	case value.Tuple:
		closing := ")"
		if len(v) == 1 {
			closing = ",)"
		}
		p.spread("(", closing, len(v), indent, after, func(i, after int) { p.write(v[i], indent+1, after) })
	case value.Str:
		p.text(string(v), indent, after)
	default:
		p.out.Add(flat)
	}
}

func (p *pretty) spread(opening, closing string, count, indent, after int, item func(i, after int)) {
	p.out.Add(opening)
	for i := range count {
		if i < count-1 {
			item(i, 1)
			p.out.Add(",\n", py.Repeat(" ", indent+1))
		} else {
			item(i, after+len(closing))
		}
	}
	p.out.Add(closing)
}

// text writes long text as adjacent literals, split after lines and words.
func (p *pretty) text(text string, indent, after int) {
	outermost := indent == 0
	if outermost {
		indent, after = 1, 1
	}
	var chunks []value.Value
	lines := py.SplitLines(text, true)
	for i, line := range lines {
		chunk := ""
		for line != "" {
			word := line[:len(line)-len(strings.TrimLeftFunc(strings.TrimLeftFunc(line, notSpace), syntax.IsSpace))]
			room := prettyWidth - indent
			if line = line[len(word):]; line == "" && i == len(lines)-1 {
				room -= after
			}
			if utf8.RuneCountInString(p.Repr(value.Str(chunk+word))) > room && chunk != "" {
				chunks, chunk = p.Push(chunks, value.Str(p.Repr(value.Str(chunk)))), ""
			}
			chunk += word
		}
		chunks = p.Push(chunks, value.Str(p.Repr(value.Str(chunk))))
	}
	joined := cmp.Or(p.Text(p.Join(value.Str("\n"+py.Repeat(" ", indent)), chunks, false)), "''")
	if outermost && len(chunks) > 1 {
		joined = "(" + joined + ")"
	}
	p.out.Add(joined)
}

func notSpace(r rune) bool { return !syntax.IsSpace(r) }
