// Package output draws data as Salt's outputters do, byte for byte.
package output

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"brine/internal/jinja/builtin"
	"brine/internal/plain"
	"brine/internal/value"
	"brine/internal/yaml"
)

// Options are the choices of whoever reads the output.
type Options struct {
	// Format is the outputter that the user asked for. Empty leaves the choice to the data.
	Format string
	// Indent is --out-indent, for json and yaml. Negative means one line.
	Indent *int
	Color  bool
	// Terminal replaces every control character in the data, not only those that Salt does.
	Terminal bool
	States   StateOptions
}

// Formats lists the outputters that a user may ask for.
func Formats() []string {
	return []string{"nested", "highstate", "json", "yaml", "txt", "raw", "key", "quiet", "pprint", "newline_values_only"}
}

// Render returns data as it is printed, with its final newline, or "" if nothing is.
// hint is the outputter that the function suggests, and failed colours the frame red.
// Data that does not suit its outputter is drawn nested.
func Render(data value.Value, hint string, failed bool, options Options) string {
	format := options.Format
	if format == "" || format == "highstate" {
		format = cmp.Or(hint, "nested")
	}
	p := painter{color: options.Color, terminal: options.Terminal}
	text, ok := "", true
	switch format {
	case "quiet":
	case "json":
		text = renderJSON(data, options)
	case "yaml":
		text = p.harmless(renderYAML(data, options.Indent))
	case "txt":
		text = p.harmless(renderTxt(data))
	case "raw":
		text = p.harmless(value.Text(data))
	case "pprint":
		text = p.harmless(builtin.Pretty(data))
	case "newline_values_only":
		text = p.harmless(renderValues(data))
	case "key":
		text, ok = p.keys(data)
	case "highstate":
		text, ok = p.highstate(data, options.States, 0)
	case "no_return":
		text = p.noReturn(data, 0)
	default:
		ok = false
	}
	if !ok {
		text = p.nested(data, 0, failed)
	}
	if text = strings.TrimRightFunc(text, unicode.IsSpace); text == "" {
		return ""
	}
	return text + "\n"
}

func renderJSON(data value.Value, options Options) string {
	indent := 4
	if options.Indent != nil {
		indent = *options.Indent
	}
	json := value.JSONOptions{
		Multiline: indent >= 0, Indent: strings.Repeat(" ", max(indent, 0)),
		Default: func(v value.Value) value.Value { return value.Str(value.Repr(v)) },
	}
	text, err := value.EncodeJSON(data, json)
	if err != nil {
		// Salt prints {} for a key that JSON cannot hold, and so loses the whole return.
		json.Strict = true
		text, _ = value.EncodeJSON(data, json)
	}
	if !options.Terminal {
		return text
	}
	return plain.JSON(text)
}

func renderYAML(data value.Value, indent *int) string {
	options := yaml.DumpOptions{SortKeys: true}
	if indent != nil && *indent < 0 {
		options.Style = yaml.Flow
	} else if indent != nil {
		options.Indent = *indent
	}
	// The copy shares nothing, and so needs no anchors.
	return yaml.Dump(value.Clone(data), options)
}

func renderTxt(data value.Value) string {
	d, ok := data.(*value.Dict)
	if text, isText := data.(value.Str); isText {
		return string(text)
	}
	if !ok {
		return builtin.Pretty(data)
	}
	var text strings.Builder
	for key, v := range d.All() {
		lines := []string{value.Text(v)}
		if _, isText := v.(value.Str); isText {
			lines = splitLines(lines[0])
		}
		for _, line := range lines {
			text.WriteString(value.Text(key) + ": " + line + "\n")
		}
	}
	return text.String()
}

// renderValues gives each minion's result a line, or each item if the result is a list.
func renderValues(data value.Value) string {
	hosts, isMap := data.(*value.Dict)
	if !isMap {
		hosts = value.NewDict().Set("", data)
	}
	var lines []string
	for _, result := range hosts.All() {
		if _, isList := value.AsItems(result); isList {
			lines = append(lines, value.Strings(result)...)
		} else {
			lines = append(lines, value.Text(result))
		}
	}
	return strings.Join(lines, "\n")
}

// splitLines is Python's str.splitlines.
func splitLines(text string) []string {
	var lines []string
	start := 0
	for i, c := range text {
		switch c {
		case '\n', '\r', '\v', '\f', '\x1c', '\x1d', '\x1e', '\u0085', '\u2028', '\u2029':
			if c != '\n' || i == 0 || text[i-1] != '\r' {
				lines = append(lines, text[start:i])
			}
			start = i + len(string(c))
		}
	}
	if start < len(text) {
		lines = append(lines, text[start:])
	}
	return lines
}

// sortedKeys orders numbers by size, and any other mixture by its text.
func sortedKeys(d *value.Dict) []value.Value {
	keys := d.Keys()
	numeric := !slices.ContainsFunc(keys, func(key value.Value) bool {
		_, isNumber := value.AsFloat(key)
		return !isNumber
	})
	slices.SortStableFunc(keys, func(a, b value.Value) int {
		if numeric {
			x, _ := value.AsFloat(a)
			y, _ := value.AsFloat(b)
			return cmp.Compare(x, y)
		}
		return strings.Compare(value.Text(a), value.Text(b))
	})
	return keys
}
