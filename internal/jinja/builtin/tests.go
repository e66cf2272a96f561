package builtin

import (
	"brine/internal/jinja/py"
	"brine/internal/value"
)

func isText(v value.Value) bool {
	_, ok := py.AsText(v)
	return ok
}

func (l *Library) defineTests() {
	t := py.Table{}
	l.tests = t
	for name, test := range map[string]func(value.Value) bool{
		"defined":   func(v value.Value) bool { return !py.IsUndefined(v) },
		"undefined": py.IsUndefined,
		"none":      func(v value.Value) bool { return v == nil },
		"true":      func(v value.Value) bool { return v == value.Bool(true) },
		"false":     func(v value.Value) bool { return v == value.Bool(false) },
		"integer":   func(v value.Value) bool { return isA[value.Int](v) || isA[value.BigInt](v) },
		"callable":  func(v value.Value) bool { return isA[py.Callable](v) || py.IsUndefined(v) },
		"boolean":   isA[value.Bool], "float": isA[value.Float], "number": py.IsNumber, "string": isText,
		"mapping": isA[*value.Dict], "list": isA[*value.List], "escaped": isA[py.Markup],
		"sequence": func(v value.Value) bool {
			undefined, _ := v.(*py.Undefined)
			return py.IsSequence(v) || isA[*value.Dict](v) || undefined != nil && undefined.Lenient
		},
	} {
		t.Def(name, "", func(c py.Call) value.Value { return value.Bool(test(c.Self)) })
	}
	for names, op := range map[string]string{
		"== eq equalto": "==", "!= ne": "!=", "> gt greaterthan": ">", ">= ge": ">=",
		"< lt lessthan": "<", "<= le": "<=", "in": "in",
	} {
		t.Def(names, "other", func(c py.Call) value.Value { return value.Bool(c.Compare(op, c.Self, c.Args[0])) })
	}
	leaves := func(c py.Call, divisor value.Value, remainder value.Int) value.Value {
		return value.Bool(c.Equal(c.Binary("%", c.Self, divisor), remainder))
	}
	t.Def("odd", "", func(c py.Call) value.Value { return leaves(c, value.Int(2), 1) })
	t.Def("even", "", func(c py.Call) value.Value { return leaves(c, value.Int(2), 0) })
	t.Def("divisibleby", "num", func(c py.Call) value.Value { return leaves(c, c.Args[0], 0) })
	t.Def("iterable", "", func(c py.Call) value.Value { return value.Bool(c.Iterable(c.Self)) })
	t.Def("sameas", "other", func(c py.Call) value.Value { return value.Bool(py.Same(c.Self, c.Args[0])) })
	t.Def("lower upper", "", func(c py.Call) value.Value { return method(c, softText(c, c.Self), "is"+c.Name) })
	t.Def("filter", "", func(c py.Call) value.Value { return value.Bool(l.filters[c.Text(c.Self)] != nil) })
	t.Def("test", "", func(c py.Call) value.Value { return value.Bool(t[c.Text(c.Self)] != nil) })
	t.Def("match", "rgx, ignorecase=False, multiline=False", func(c py.Call) value.Value {
		return value.Bool(py.Must(pattern(c, 1).Match(c.SelfText())) != nil)
	})
}
