package builtin

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

func awkwardValues() []value.Value {
	return []value.Value{
		nil, value.Bool(true), value.Int(0), value.Int(-1), value.Int(2), value.Int(math.MinInt64), value.Float(math.NaN()),
		value.Float(math.Inf(-1)), value.Float(-2.5), value.Str(""), value.Str("é %s {}\n-"), value.Str("a"), value.Str("1"),
		value.Bytes("\xff"), py.Markup("<"), value.Tuple{}, value.Tuple{nil, value.Tuple{}}, value.NewList(),
		value.NewList(value.Str("a"), value.Int(1), value.NewDict()), value.NewDict(), value.NewDict().Set("a", value.NewList()),
		py.Range{Stop: 3, Step: 1}, py.View{Of: value.NewDict().Set("k", nil), Part: "items"},
		&py.Undefined{Hint: "gone"}, &py.Undefined{Hint: "gone", Lenient: true}, py.Func(func(*py.Machine, py.Args) value.Value { return nil }),
	}
}

// Whatever a builtin is given, it answers or raises: it never trips over a Go panic.
func TestBuiltinsSurviveAnyArguments(t *testing.T) {
	l, random := Standard(), rand.New(rand.NewPCG(1, 2))
	try := func(name string, run func(m *py.Machine, self value.Value, args py.Args) value.Value) {
		for round := range 78 {
			pool := awkwardValues()
			self, args := pool[round%len(pool)], py.Args{}
			for range random.IntN(4) {
				args.Positional = append(args.Positional, pool[random.IntN(len(pool))])
			}
			m, release := py.NewMachine(context.WithoutCancel(t.Context()))
			if fault := faultOf(func() { m.Repr(m.Export(run(m, self, args))) }); fault != nil {
				t.Errorf("%s of %s with %s: %v", name, value.Repr(self), value.Repr(value.Tuple(args.Positional)), fault)
			}
			release()
		}
	}
	for _, table := range []py.Table{l.filters, l.tests, l.Globals} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			try(name, table[name].Invoke)
		}
	}
	for name := range strings.FieldsSeq(`split rsplit splitlines partition rpartition startswith find rindex count strip
		replace center zfill expandtabs join format format_map maketrans translate encode decode index insert pop remove
		sort extend get setdefault update popitem fromkeys`) {
		for range 5 {
			try(name, func(m *py.Machine, self value.Value, args py.Args) value.Value {
				return m.Call(m.Attr(self, name), args)
			})
		}
	}
	for op := range strings.FieldsSeq("+ - * / // % **") {
		for range 5 {
			try(op, func(m *py.Machine, self value.Value, args py.Args) value.Value {
				return m.Binary(op, self, append(args.Positional, self)[0])
			})
		}
	}
}

func faultOf(run func()) (fault any) {
	defer func() {
		fault = recover()
		if _, raised := fault.(*py.Exception); raised {
			fault = nil
		}
	}()
	run()
	return nil
}
