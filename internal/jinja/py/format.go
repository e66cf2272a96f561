package py

import (
	"strconv"
	"strings"

	"brine/internal/value"
)

// formatter is one call of Python's str.format.
type formatter struct {
	*Machine
	args      Args
	escape    bool
	automatic int
	manual    bool
}

func (m *Machine) format(template Value, args Args) Value {
	_, escape := template.(Markup)
	f := formatter{Machine: m, args: args, escape: escape}
	return Like(template, f.expand(m.Text(template), 0))
}

func (f *formatter) expand(text string, depth int) string {
	var out Builder
	for {
		f.Step()
		i := strings.IndexAny(text, "{}")
		if i < 0 {
			out.Add(text)
			return out.String()
		}
		out.Add(text[:i])
		brace := text[i : i+1]
		text = text[i+1:]
		switch {
		case cutByte(&text, brace) != 0:
			out.Add(brace)
		case brace == "}" || text == "":
			Raise("Single '%s' encountered in format string", brace)
		case depth > 1:
			Raise("Max string recursion exceeded")
		default:
			end := closingBrace(text)
			out.Add(f.field(text[:end], depth))
			text = text[end+1:]
		}
	}
}

func closingBrace(text string) int {
	open := 1
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	panic(Errorf("expected '}' before end of string"))
}

// cutBefore removes text up to the first of the stops, and returns what it removed.
func cutBefore(text *string, stops string) string {
	end := strings.IndexAny(*text, stops)
	if end < 0 {
		end = len(*text)
	}
	head := (*text)[:end]
	*text = (*text)[end:]
	return head
}

func (f *formatter) field(text string, depth int) string {
	v := f.argument(cutBefore(&text, ".[!:"))
	for step := cutByte(&text, ".["); step != 0; step = cutByte(&text, ".[") {
		if step == '.' {
			v = f.Attr(v, cutBefore(&text, ".[!:"))
			continue
		}
		v = f.Item(v, IndexOrName(cutBefore(&text, "]")))
		if cutByte(&text, "]") == 0 {
			Raise("Missing ']' in format string")
		}
	}
	if cutByte(&text, "!") != 0 {
		conversion := cutByte(&text, "sra")
		if conversion == 0 {
			Raise("Unknown conversion specifier in format string")
		}
		v = value.Str(f.convert(v, conversion))
	}
	if cutByte(&text, ":") == 0 && text != "" {
		Raise("expected ':' before '%s' in format string", text)
	}
	result := f.Format(v, f.expand(text, depth+1))
	if f.escape {
		return string(f.Escape(Like(v, result)))
	}
	return result
}

// IndexOrName returns text as an integer if it is all digits.
func IndexOrName(text string) Value {
	if n, err := strconv.ParseUint(text, 10, 31); err == nil {
		return value.Int(n)
	}
	return value.Str(text)
}

func (f *formatter) argument(name string) Value {
	index, numbered := IndexOrName(name).(value.Int)
	if name != "" && !numbered {
		if !f.args.Named.Has(name) {
			Raise("KeyError: '%s'", name)
		}
		return f.args.Named.Get(name)
	}
	if f.manual = f.manual || numbered; !numbered {
		index = value.Int(f.automatic)
		f.automatic++
	}
	if f.manual && f.automatic > 0 {
		Raise("cannot switch between manual field specification and automatic field numbering")
	}
	if int(index) >= len(f.args.Positional) {
		Raise("Replacement index %d out of range for positional args tuple", index)
	}
	return f.args.Positional[index]
}
