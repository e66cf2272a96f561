package builtin

import (
	"slices"
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

func globals() py.Table {
	t := py.Table{}
	newDict := func(c py.Call) *value.Dict {
		return c.Update(value.NewDict(), py.Args{Positional: c.Rest, Named: c.Named})
	}
	t.Def("dict", "*, **", func(c py.Call) value.Value { return newDict(c) })
	t.Def("odict", "*, **", func(c py.Call) value.Value { return c.KeepOrder(newDict(c)) })
	t.Def("namespace", "*, **", func(c py.Call) value.Value { return &py.Namespace{Attrs: newDict(c)} })
	t.Def("range", "start, stop=?, step=1", newRange)
	t.Def("raise", "msg", func(c py.Call) value.Value { panic(py.Errorf("%s", c.Text(c.Args[0]))) })
	t.Def("lipsum", "n=5, html=True, min=20, max=100", lipsum)
	t.Def("cycler", "first, *", func(c py.Call) value.Value {
		return &cycler{items: c.Push(slices.Clip(c.Args), c.Rest...)}
	})
	t.Def("joiner", "sep=?", func(c py.Call) value.Value {
		var next, separator value.Value = value.Str(""), value.Str(", ")
		if c.Given(0) {
			separator = c.Args[0]
		}
		return py.Func(func(*py.Machine, py.Args) value.Value {
			result := next
			next = separator
			return result
		})
	})
	return t
}

func newRange(c py.Call) value.Value {
	r := py.Range{Stop: c.Int(0), Step: c.Int(2)}
	if c.Given(1) {
		r.Start, r.Stop = r.Stop, c.Int(1)
	}
	if r.Step == 0 {
		py.Raise("range() arg 3 must not be zero")
	}
	if r.Len() > py.MaxRange {
		panic(py.OverLimit.Errorf("Range too big: the limit is %d items", py.MaxRange))
	}
	return r
}

type cycler struct {
	items    []value.Value
	position int
}

func (*cycler) TypeName() string { return "Cycler" }

func (y *cycler) Attr(_ *py.Machine, name string) (value.Value, bool) {
	switch name {
	case "current":
		return y.items[y.position], true
	case "items":
		return value.Tuple(y.items), true
	case "reset":
		return py.Func(func(*py.Machine, py.Args) value.Value { y.position = 0; return nil }), true
	case "next":
		return py.Func(func(*py.Machine, py.Args) value.Value {
			item := y.items[y.position]
			y.position = (y.position + 1) % len(y.items)
			return item
		}), true
	}
	return nil, false
}

func lipsum(c py.Call) value.Value {
	words := strings.Fields("lorem ipsum dolor sit amet consectetur adipiscing elit sed eiusmod tempor labore magna aliqua")
	shortest, longest := c.Int(2), c.Int(3)
	if shortest < 1 || longest <= shortest {
		py.Raise("lipsum() needs 0 < min < max")
	}
	opening, closing, between := "", "", "\n\n"
	if c.Bool(1) {
		opening, closing, between = "<p>", "</p>", "\n"
	}
	var out py.Builder
	for paragraph := range c.Int(0) {
		if paragraph > 0 {
			out.Add(between)
		}
		out.Add(opening, "Lorem")
		for range shortest - 1 + c.Rand().IntN(longest-shortest) {
			out.Add(" ", words[c.Rand().IntN(len(words))])
		}
		out.Add(".", closing)
	}
	if c.Bool(1) {
		return py.Markup(out.String())
	}
	return value.Str(out.String())
}
