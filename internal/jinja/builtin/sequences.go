package builtin

import (
	"slices"
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

func defineSequences(t py.Table) {
	t.Def("length count", "", func(c py.Call) value.Value { return value.Int(c.Len(c.Self)) })
	t.DefFree("list", "", func(c py.Call) value.Value { return value.NewList(c.Items(c.Self)...) })
	t.DefFree("first", "", func(c py.Call) value.Value {
		if item, ok := c.Iter(c.Self)(); ok {
			return item
		}
		return c.Missing("No first item, sequence was empty.")
	})
	t.DefFree("last", "", last)
	t.Def("reverse", "", reverse)
	t.Def("join", "d='', attribute=None", func(c py.Call) value.Value {
		items, pick := c.Items(c.Self), getter(c, c.Args[1], nil)
		for i, item := range items {
			items[i] = pick(item)
		}
		return c.Join(c.Args[0], items, c.Autoescape)
	})
	t.Def("items", "", func(c py.Call) value.Value {
		if py.IsUndefined(c.Self) {
			return c.Generate(py.Over(nil))
		}
		return c.Generate(c.Iter(py.View{Of: c.NeedDict(c.Self), Part: "items"}))
	})
	t.DefFree("attr", "name", func(c py.Call) value.Value {
		if v, ok := c.OwnAttr(c.Self, c.Str(0)); ok {
			return v
		}
		return c.Absent(c.Self, c.Args[0])
	})
	t.Def("batch", "linecount, fill_with=None", batch)
	t.Def("slice", "slices, fill_with=None", columns)
}

func last(c py.Call) value.Value {
	if isA[*py.Generator](c.Self) || isA[*py.Set](c.Self) {
		py.Raise("'%s' object is not reversible", c.Self.TypeName())
	}
	if c.Len(c.Self) == 0 {
		return c.Missing("No last item, sequence was empty.")
	}
	if py.IsSequence(c.Self) {
		return c.Item(c.Self, value.Int(-1))
	}
	items := c.Items(c.Self)
	return items[len(items)-1]
}

func reverse(c py.Call) value.Value {
	if isText(c.Self) {
		return c.Slice(c.Self, nil, nil, value.Int(-1))
	}
	items := c.Items(c.Self)
	slices.Reverse(items)
	if isA[*py.Generator](c.Self) || isA[*py.Set](c.Self) {
		return value.NewList(items...)
	}
	return c.Generate(py.Over(items))
}

func batch(c py.Call) value.Value {
	size := c.Int(0)
	if size < 1 {
		py.Raise("batch() needs a positive linecount")
	}
	var batches []value.Value
	for chunk := range slices.Chunk(c.Items(c.Self), size) {
		for c.Args[1] != nil && len(chunk) < size {
			chunk = c.Push(chunk, c.Args[1])
		}
		batches = c.Push(batches, value.NewList(chunk...))
	}
	return c.Generate(py.Over(batches))
}

func columns(c py.Call) value.Value {
	items, count := c.Items(c.Self), c.Int(0)
	if count == 0 {
		py.Raise("integer division or modulo by zero")
	}
	var result []value.Value
	size, longer := len(items)/count, len(items)%count
	for i := range count {
		end := size
		if i < longer {
			end++
		}
		column := value.NewList(items[:end:end]...)
		if items = items[end:]; c.Args[1] != nil && i >= longer {
			column.Append(c.Args[1])
		}
		result = c.Push(result, c.Made(column))
	}
	return c.Generate(py.Over(result))
}

// getter follows a dotted attribute, such as "address.0.city", from an item.
func getter(c py.Call, attribute, fallback value.Value) func(value.Value) value.Value {
	if attribute == nil {
		return py.Itself
	}
	var steps []value.Value
	if dotted, ok := py.AsText(attribute); ok {
		for part := range strings.SplitSeq(dotted, ".") {
			steps = c.Push(steps, py.IndexOrName(part))
		}
	} else {
		steps = append(steps, attribute)
	}
	return func(item value.Value) value.Value {
		for _, step := range steps {
			c.Step()
			if item = c.Item(item, step); fallback != nil && py.IsUndefined(item) {
				item = fallback
			}
		}
		return item
	}
}
