package output

import (
	"strings"

	"brine/internal/value"
)

type nestedWriter struct {
	painter
	mapColor, listColor color
	lines               []string
}

func (p painter) nested(data value.Value, indent int, failed bool) string {
	w := nestedWriter{painter: p, mapColor: cyan, listColor: green}
	if failed {
		w.mapColor, w.listColor = red, red
	}
	w.write(data, indent, "")
	return strings.Join(w.lines, "\n")
}

func (w *nestedWriter) line(indent int, c color, text, suffix string) {
	w.lines = append(w.lines, strings.Repeat(" ", indent)+w.paint(c, text)+suffix)
}

func (w *nestedWriter) write(data value.Value, indent int, prefix string) {
	if raw, ok := data.(value.Bytes); ok {
		data = value.FromRaw(string(raw))
	}
	switch data := data.(type) {
	case value.Str:
		for _, line := range splitLines(string(data)) {
			w.line(indent, green, prefix+line, "")
			prefix = strings.Repeat(" ", len(prefix))
		}
	case *value.List, value.Tuple:
		items, _ := value.AsItems(data)
		w.list(items, indent)
	case *value.Dict:
		if indent > 0 {
			w.line(indent, w.mapColor, "----------", "")
		}
		for _, key := range sortedKeys(data) {
			w.line(indent, w.mapColor, value.Text(key), ":")
			item, _ := data.LookupKey(key)
			w.write(item, indent+4, "")
		}
	default:
		// Salt prints nothing for binary data; showing it loses less.
		w.line(indent, lightYellow, prefix+value.Repr(data), "")
	}
}

func (w *nestedWriter) list(items []value.Value, indent int) {
	for _, item := range items {
		switch item.(type) {
		case *value.Dict, *value.List, value.Tuple:
			w.line(indent, w.listColor, "|_", "")
			w.write(item, indent+2, "")
		default:
			w.write(item, indent, "- ")
		}
	}
}

// noReturn draws the note about a minion that did not answer.
func (p painter) noReturn(data value.Value, indent int) string {
	var text strings.Builder
	margin := strings.Repeat(" ", indent)
	d, ok := data.(*value.Dict)
	if !ok {
		for line := range strings.SplitSeq(value.Text(data), "\n") {
			text.WriteString(p.paint(red, margin+line) + "\n")
		}
	}
	for _, key := range sortedKeys(d) {
		item, _ := d.LookupKey(key)
		text.WriteString(p.paint(cyan, margin+value.Text(key)) + ":\n" + p.noReturn(item, indent+4))
	}
	return text.String()
}
