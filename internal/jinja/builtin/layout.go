package builtin

import (
	"context"
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

// Pretty is Python's pprint.pformat. Data over a template's limits stays on one line.
func Pretty(v value.Value) string {
	if text, ok := outsideTemplate(func(m *py.Machine) string { return prettyPrint(py.Call{Machine: m, Self: v}) }); ok {
		return text
	}
	return value.Repr(v)
}

// Fill is Python's textwrap.fill. Text over a template's limits stays on one line.
func Fill(text string, width int) string {
	text = strings.ReplaceAll(text, "\n", " ")
	if filled, ok := outsideTemplate(func(m *py.Machine) string {
		w := wrapper{Machine: m, width: width, breakLong: true, hyphens: true}
		return strings.Join(value.Strings(value.Tuple(w.wrap(w.chunks([]rune(text))))), "\n")
	}); ok {
		return filled
	}
	return text
}

func outsideTemplate(work func(*py.Machine) string) (text string, ok bool) {
	machine, stop := py.NewMachine(context.Background())
	defer stop()
	defer func() { ok = recover() == nil }()
	return work(machine), true
}
