package builtin

import (
	"cmp"
	"fmt"
	"math"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

func defineNumbers(t py.Table) {
	t.Def("int", "default=0, base=10", toInt)
	t.Def("float", "default=?", func(c py.Call) value.Value {
		if f, ok := c.ToFloat(c.Self); ok {
			return value.Float(f)
		}
		if c.Given(0) {
			return c.Args[0]
		}
		return value.Float(0)
	})
	t.Def("abs", "", func(c py.Call) value.Value {
		if f, ok := c.Self.(value.Float); ok {
			return value.Float(math.Abs(float64(f)))
		}
		if number := c.Unary("+", c.Self); !c.Compare("<", number, value.Int(0)) {
			return number
		}
		return c.Unary("-", c.Self)
	})
	t.Def("round", "precision=0, method='common'", round)
	t.Def("filesizeformat", "binary=False", fileSize)
	t.DefFree("sum", "attribute=None, start=0", func(c py.Call) value.Value {
		total, pick := c.Args[1], getter(c, c.Args[0], nil)
		if isText(total) {
			py.Raise("sum() can't sum strings")
		}
		for item := range c.Each(c.Self) {
			total = c.Binary("+", total, pick(item))
		}
		return total
	})
}

func toInt(c py.Call) value.Value {
	n, ok := c.ToInt(c.Self)
	if text, isText := py.AsText(c.Self); isText {
		n, ok = py.ParseInt(text, c.Int(1))
	}
	if !ok {
		if f, isFloat := c.ToFloat(c.Self); isFloat {
			n, ok = c.ToInt(value.Float(f))
		}
	}
	if !ok {
		return c.Args[0]
	}
	return n
}

func round(c py.Call) value.Value {
	direction := math.Floor
	switch c.Str(1) {
	case "common":
		rounded := c.Round(c.Self, c.Index(cmp.Or[value.Value](c.Args[0], value.Int(0))))
		if c.Args[0] == nil {
			rounded, _ = c.ToInt(rounded)
		}
		return rounded
	case "ceil":
		direction = math.Ceil
	case "floor":
	default:
		py.Raise("method must be common, ceil or floor")
	}
	scale := c.Binary("**", value.Int(10), c.Args[0])
	whole, _ := c.ToInt(value.Float(direction(c.Float(c.Binary("*", c.Self, scale)))))
	return c.Binary("/", whole, scale)
}

func fileSize(c py.Call) value.Value {
	size, ok := c.ToFloat(c.Self)
	if !ok {
		py.Raise("could not convert %s to float", c.Repr(c.Self))
	}
	base, prefixes, unit := 1000.0, "kMGTPEZY", "B"
	if c.Bool(0) {
		base, prefixes, unit = 1024, "KMGTPEZY", "iB"
	}
	if size == 1 {
		return value.Str("1 Byte")
	}
	if size < base {
		return value.Str(fmt.Sprintf("%d Bytes", int64(size)))
	}
	i := 0
	for i < len(prefixes)-1 && size >= math.Pow(base, float64(i+2)) {
		i++
	}
	return value.Str(fmt.Sprintf("%.1f %c%s", base*size/math.Pow(base, float64(i+2)), prefixes[i], unit))
}
