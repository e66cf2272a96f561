package builtin

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

func defineText(t py.Table) {
	t.DefFree("default d", "default_value='', boolean=False", func(c py.Call) value.Value {
		if py.IsUndefined(c.Self) || c.Bool(1) && !c.Truth(c.Self) {
			return c.Args[0]
		}
		return c.Self
	})
	t.Def("string", "", func(c py.Call) value.Value { return softText(c, c.Self) })
	t.DefFree("upper lower capitalize", "", func(c py.Call) value.Value { return method(c, softText(c, c.Self), c.Name) })
	t.DefFree("trim", "chars=None", func(c py.Call) value.Value { return method(c, softText(c, c.Self), "strip", c.Args[0]) })
	t.DefFree("center", "width=80", func(c py.Call) value.Value { return method(c, softText(c, c.Self), "center", c.Args[0]) })
	t.Def("title", "", title)
	t.Def("replace", "old, new, count=None", replace)
	t.DefFree("format", "*, **", func(c py.Call) value.Value {
		if c.Named == nil {
			return c.Binary("%", softText(c, c.Self), value.Tuple(c.Rest))
		}
		if len(c.Rest) > 0 {
			py.Raise("can't handle positional and keyword arguments at the same time")
		}
		return c.Binary("%", softText(c, c.Self), c.Named)
	})
	t.Def("indent", "width=4, first=False, blank=False", indent)
	t.Def("truncate", "length=255, killwords=False, end='...', leeway=None", truncate)
	t.Def("wordwrap", "width=79, break_long_words=True, wrapstring=None, break_on_hyphens=True", wordwrap)
	t.Def("wordcount", "", func(c py.Call) value.Value {
		count := 0
		for range strings.FieldsFuncSeq(c.Text(c.Self), func(r rune) bool { return !py.IsWordRune(r) }) {
			count++
		}
		return value.Int(count)
	})
}

func title(c py.Call) value.Value {
	var out py.Builder
	startsWord := true
	for _, r := range c.Text(c.Self) {
		if c.Step(); startsWord {
			out.Add(py.Upper(string(r)))
		} else {
			out.Add(py.Lower(string(r)))
		}
		startsWord = syntax.IsSpace(r) || strings.ContainsRune("-({[<", r)
	}
	return value.Str(out.String())
}

func replace(c py.Call) value.Value {
	count := -1
	if c.Args[2] != nil {
		count = c.Int(2)
	}
	if c.Autoescape && (isA[py.Markup](c.Self) || isA[py.Markup](c.Args[0]) || isA[py.Markup](c.Args[1])) {
		return method(c, c.Escape(c.Self), "replace", softText(c, c.Args[0]), softText(c, c.Args[1]), value.Int(count))
	}
	return value.Str(py.Replace(c.Text(c.Self), c.Text(c.Args[0]), c.Text(c.Args[1]), count))
}

func indent(c py.Call) value.Value {
	margin, ok := py.AsText(c.Args[0])
	if !ok {
		margin = py.Repeat(" ", c.Int(0))
	}
	var out py.Builder
	first, blank := c.Bool(1), c.Bool(2)
	for i, line := range py.SplitLines(c.SelfText()+"\n", false) {
		if i > 0 {
			out.Add("\n")
		}
		if i == 0 && first || i > 0 && (line != "" || blank) {
			out.Add(margin)
		}
		out.Add(line)
	}
	return py.Like(c.Self, out.String())
}

func truncate(c py.Call) value.Value {
	length, end, leeway := c.Int(0), c.Str(2), c.Index(cmp.Or[value.Value](c.Args[3], value.Int(5)))
	if length < utf8.RuneCountInString(end) || leeway < 0 {
		py.Raise("truncate() expected length >= %d and leeway >= 0", utf8.RuneCountInString(end))
	}
	if c.Len(c.Self)-leeway <= length {
		return c.Self
	}
	kept := py.Substring(c.SelfText(), 0, length-utf8.RuneCountInString(end))
	if space := strings.LastIndexByte(kept, ' '); space >= 0 && !c.Bool(1) {
		kept = kept[:space]
	}
	return py.Like(c.Self, kept+end)
}
