package builtin

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

func defineSaltText(t py.Table) {
	t.Def("skip", "", func(py.Call) value.Value { return value.Str("") })
	t.Def("quote", "", shellQuote)
	t.Def("to_bool", "", toBool)
	t.Def("to_num str_to_num", "", func(c py.Call) value.Value { return toNumber(c, c.Self) })
	t.Def("to_bytes", "encoding=None, errors='strict'", func(c py.Call) value.Value {
		if isA[value.Bytes](c.Self) {
			return c.Self
		}
		return value.Bytes(py.Encode(c.SelfText(), c.NeedText(cmp.Or[value.Value](c.Args[0], value.Str("utf-8"))), c.Str(1)))
	})
	t.Def("is_hex", "", func(c py.Call) value.Value {
		text, _ := py.AsText(c.Self)
		_, ok := py.ParseInt(text, 16)
		return value.Bool(ok)
	})
	t.Def("contains_whitespace", "", func(c py.Call) value.Value {
		return value.Bool(strings.ContainsFunc(c.SelfText(), syntax.IsSpace))
	})
	t.Def("human_to_bytes", "default_unit='B', handle_metric=False", humanToBytes)
	t.Def("to_snake_case", "", snakeCase)
	t.Def("to_camelcase", "uppercamel=False", func(c py.Call) value.Value {
		var out py.Builder
		capitalize := c.Bool(0)
		for word := range strings.SplitSeq(c.SelfText(), "_") {
			if capitalize {
				word = py.Capitalize(word)
			}
			out.Add(word)
			capitalize = true
		}
		return value.Str(out.String())
	})
	t.Def("path_join", "*, **", func(c py.Call) value.Value {
		var out py.Builder
		out.Add(path.Clean(c.SelfText()))
		for _, part := range c.Rest {
			out.Add("/", path.Clean(c.NeedText(part)))
		}
		return value.Str(path.Clean(out.String()))
	})
	t.DefFree("method_call", "f_name, *, **", func(c py.Call) value.Value {
		if function, ok := c.OwnAttr(c.Self, c.Str(0)); ok {
			return c.Call(function, py.Args{Positional: c.Rest, Named: c.Named})
		}
		return nil
	})
}

func shellQuote(c py.Call) value.Value {
	if !c.Truth(c.Self) {
		return value.Str("''")
	}
	unsafe := func(r rune) bool {
		return r > unicode.MaxASCII || !py.IsWordRune(r) && !strings.ContainsRune("@%+=:,./-", r)
	}
	if !strings.ContainsFunc(c.SelfText(), unsafe) {
		return c.Self
	}
	return value.Str("'" + py.Replace(c.SelfText(), "'", `'"'"'`, -1) + "'")
}

func toBool(c py.Call) value.Value {
	if text, ok := py.AsText(c.Self); ok {
		return value.Bool(slices.Contains([]string{"yes", "1", "true"}, strings.ToLower(text)))
	}
	if py.IsInteger(c.Self) {
		return value.Bool(py.ToBig(c.Self).Sign() > 0)
	}
	return value.Bool(!c.Hashable(c.Self) && c.Truth(c.Self))
}

func toNumber(c py.Call, v value.Value) value.Value {
	if n, ok := c.ToInt(v); ok {
		return n
	}
	if f, ok := c.ToFloat(v); ok {
		return value.Float(f)
	}
	return value.Str(c.NeedText(v))
}

func humanToBytes(c py.Call) value.Value {
	const prefixes = "bkmgtpezy"
	text := py.TrimSpace(c.Text(c.Self))
	rest := strings.TrimLeft(text, "0123456789.")
	number := toNumber(c, value.Str(text[:len(text)-len(rest)]))
	unit := strings.ToLower(cmp.Or(py.TrimSpace(rest), c.Str(0), "?"))
	exponent := strings.IndexByte(prefixes, unit[0])
	if !py.IsNumber(number) || exponent < 0 || unit[1:] != "" && (exponent == 0 || unit[1:] != "b" && unit[1:] != "ib") {
		return value.Int(0)
	}
	base := value.Int(1024)
	if unit[1:] == "b" && c.Bool(1) {
		base = 1000
	}
	size, _ := c.ToInt(c.Binary("*", number, c.Binary("**", base, value.Int(exponent))))
	return size
}

func snakeCase(c py.Call) value.Value {
	var out py.Builder
	letters := []rune(c.SelfText())
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1])) {
			out.Add("_")
		}
		out.Add(string(unicode.ToLower(r)))
	}
	return value.Str(out.String())
}
