package metrics

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Text returns every metric in Prometheus's text format, sorted by name.
func (r *Registry) Text() []byte {
	r.mu.Lock()
	families := slices.Clone(r.families)
	r.mu.Unlock()
	slices.SortStableFunc(families, func(a, b family) int { return cmp.Compare(a.name, b.name) })

	var text []byte
	for i, f := range families {
		if i == 0 || families[i-1].name != f.name {
			text = fmt.Appendf(text, "# HELP %s ", f.name)
			text = appendEscaped(text, f.help, false)
			text = fmt.Appendf(text, "\n# TYPE %s %s\n", f.name, f.kind)
		}
		f.collect(func(suffix string) Emit {
			return func(amount float64, labels ...string) { text = appendSeries(text, f.name+suffix, amount, labels) }
		})
	}
	return text
}

func appendSeries(text []byte, name string, amount float64, labels []string) []byte {
	text = append(text, name...)
	opening := "{"
	for pair := range slices.Chunk(labels, 2) {
		text = append(text, opening+pair[0]+`="`...)
		text = append(appendEscaped(text, pair[1], true), '"')
		opening = ","
	}
	if len(labels) > 0 {
		text = append(text, '}')
	}
	return append(strconv.AppendFloat(append(text, ' '), amount, 'f', -1, 64), '\n')
}

func appendEscaped(text []byte, raw string, quoted bool) []byte {
	for _, c := range []byte(strings.ToValidUTF8(raw, "?")) {
		switch {
		case c == '\n':
			text = append(text, `\n`...)
		case c == '\\', c == '"' && quoted:
			text = append(text, '\\', c)
		default:
			text = append(text, c)
		}
	}
	return text
}
