package py

import (
	"encoding/hex"
	"maps"
	"strings"

	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

func textMethods() (str, bytes Table) {
	str = Table{}
	defineSearches(str)
	defineSplits(str)
	defineCases(str)
	defineEdits(str)
	bytes = maps.Clone(str)
	bytes.Def("decode", "encoding='utf-8', errors='strict'", func(c Call) Value {
		return value.Str(Decode(c.SelfText(), c.Str(0), c.Str(1)))
	})
	bytes.Def("hex", "", func(c Call) Value { return value.Str(hex.EncodeToString([]byte(c.SelfText()))) })
	str.Def("encode", "encoding='utf-8', errors='strict'", func(c Call) Value {
		return value.Bytes(Encode(c.SelfText(), c.Str(0), c.Str(1)))
	})
	str.Def("format", "*, **", func(c Call) Value { return c.format(c.Self, Args{c.Rest, c.Named}) })
	str.Def("format_map", "mapping", func(c Call) Value { return c.format(c.Self, Args{Named: c.NeedDict(c.Args[0])}) })
	str.Def("maketrans", "x, y=None, z=''", makeTranslation)
	str.Def("translate", "table", translate)
	return str, bytes
}

// window is the part of the subject between the start and end that follow the
// first argument, and its offset. It is not ok if they cross.
func (c Call) window() (text string, offset int, ok bool) {
	text = c.SelfText()
	if c.Args[1] == nil && c.Args[2] == nil {
		return text, 0, true
	}
	length := runeCount(text)
	start, end := c.bound(c.Args[1], length, 0, false), c.bound(c.Args[2], length, length, false)
	return Substring(text, start, end), start, start <= end && (c.Args[1] == nil || c.Int(1) <= length)
}

func defineSearches(t Table) {
	const signature = "sub, start=None, end=None"
	t.Def("startswith endswith", signature, func(c Call) Value {
		text, _, ok := c.window()
		has := strings.HasPrefix
		if c.Name == "endswith" {
			has = strings.HasSuffix
		}
		choices, isTuple := c.Args[0].(value.Tuple)
		if !isTuple {
			choices = c.Args[:1]
		}
		for _, choice := range choices {
			if has(text, c.NeedText(choice)) {
				return value.Bool(ok)
			}
		}
		return value.Bool(false)
	})
	t.Def("find rfind index rindex", signature, func(c Call) Value {
		text, offset, ok := c.window()
		search := strings.Index
		if c.Name[0] == 'r' {
			search = strings.LastIndex
		}
		if i := search(text, c.Str(0)); ok && i >= 0 {
			return value.Int(offset + runeCount(text[:i]))
		}
		if strings.HasSuffix(c.Name, "index") {
			Raise("substring not found")
		}
		return value.Int(-1)
	})
	t.Def("count", signature, func(c Call) Value {
		if text, _, ok := c.window(); ok {
			return value.Int(strings.Count(text, c.Str(0)))
		}
		return value.Int(0)
	})
}

func defineEdits(t Table) {
	edit := func(names, signature string, edited func(c Call, text string) string) {
		t.Def(names, signature, func(c Call) Value { return Like(c.Self, edited(c, c.SelfText())) })
	}
	edit("strip lstrip rstrip", "chars=None", func(c Call, text string) string {
		unwanted := syntax.IsSpace
		if c.Args[0] != nil {
			chars := c.Str(0)
			unwanted = func(r rune) bool { c.Step(); return strings.ContainsRune(chars, r) }
		}
		if c.Name != "rstrip" {
			text = strings.TrimLeftFunc(text, unwanted)
		}
		if c.Name != "lstrip" {
			text = strings.TrimRightFunc(text, unwanted)
		}
		return text
	})
	edit("removeprefix", "prefix", func(c Call, text string) string { return strings.TrimPrefix(text, c.Str(0)) })
	edit("removesuffix", "suffix", func(c Call, text string) string { return strings.TrimSuffix(text, c.Str(0)) })
	edit("replace", "old, new, count=-1", func(c Call, text string) string {
		replacement := c.Str(1)
		if _, escape := c.Self.(Markup); escape {
			replacement = string(c.Escape(c.Args[1]))
		}
		return Replace(text, c.Str(0), replacement, c.Int(2))
	})
	edit("center ljust rjust", "width, fillchar=?", justify)
	edit("zfill", "width", func(c Call, text string) string {
		sign := ""
		if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
			sign = text[:1]
		}
		return sign + Repeat("0", max(c.Int(0), 0)-runeCount(text)) + text[len(sign):]
	})
	edit("expandtabs", "tabsize=8", expandTabs)
	edit("join", "iterable", func(c Call, separator string) string {
		parts := c.Items(c.Args[0])
		if _, escape := c.Self.(Markup); escape {
			return c.Text(c.Join(c.Self, parts, true))
		}
		for i, part := range parts {
			parts[i] = value.Str(c.NeedText(part))
		}
		return c.Text(c.Join(value.Str(separator), parts, false))
	})
}

func justify(c Call, text string) string {
	fill, width := " ", max(c.Int(0), 0)
	if c.Given(1) {
		fill = c.Str(1)
	}
	if runeCount(fill) != 1 {
		Raise("The fill character must be exactly one character long")
	}
	gap := max(width-runeCount(text), 0)
	left := gap
	switch c.Name {
	case "ljust":
		left = 0
	case "center":
		left = gap/2 + gap&width&1
	}
	return Repeat(fill, left) + text + Repeat(fill, gap-left)
}

func expandTabs(c Call, text string) string {
	var out Builder
	size, column := c.Int(0), 0
	for _, r := range text {
		switch {
		case r != '\t':
			out.Add(string(r))
			column++
		case size > 0:
			out.Add(Repeat(" ", size-column%size))
			column = 0
		}
		if r == '\n' || r == '\r' {
			column = 0
		}
	}
	return out.String()
}

func makeTranslation(c Call) Value {
	table := value.NewDict()
	if c.Args[1] == nil {
		for key, v := range c.NeedDict(c.Args[0]).All() {
			if text, ok := AsText(key); ok && runeCount(text) == 1 {
				key = value.Int([]rune(text)[0])
			}
			table.SetKey(key, v)
		}
		return table
	}
	from, to := []rune(c.Str(0)), []rune(c.Str(1))
	if len(from) != len(to) {
		Raise("the first two maketrans arguments must have equal length")
	}
	for i := range from {
		table.SetKey(value.Int(from[i]), value.Int(to[i]))
	}
	for _, r := range c.Str(2) {
		table.SetKey(value.Int(r), nil)
	}
	return table
}

func translate(c Call) Value {
	var out Builder
	table := c.NeedDict(c.Args[0])
	for _, r := range c.SelfText() {
		c.Step()
		switch to, found := table.LookupKey(value.Int(r)); {
		case !found:
			out.Add(string(r))
		case IsInteger(to):
			out.Add(character(c.Index(to)))
		case to != nil:
			out.Add(c.NeedText(to))
		}
	}
	return Like(c.Self, out.String())
}
