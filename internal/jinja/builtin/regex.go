package builtin

import (
	"brine/internal/jinja/py"
	"brine/internal/pyre"
	"brine/internal/target"
	"brine/internal/value"
)

func defineRegex(t py.Table) {
	t.Def("regex_escape", "", func(c py.Call) value.Value { return value.Str(pyre.Escape(c.SelfText())) })
	t.Def("regex_search", "rgx, ignorecase=False, multiline=False", func(c py.Call) value.Value {
		return groups(c, py.Must(pattern(c, 1).Search(c.SelfText())))
	})
	t.Def("regex_match", "rgx, ignorecase=False, multiline=False", func(c py.Call) value.Value {
		return groups(c, py.Must(pattern(c, 1).Match(c.SelfText())))
	})
	t.Def("regex_replace", "rgx, val, ignorecase=False, multiline=False", func(c py.Call) value.Value {
		return value.Str(py.Must(pattern(c, 2).Sub(c.Str(1), c.SelfText(), 0)))
	})
	t.Def("check_whitelist_blacklist", "whitelist=None, blacklist=None", func(c py.Call) value.Value {
		return value.Bool((!c.Bool(0) || listed(c, c.Args[0])) && (!c.Bool(1) || !listed(c, c.Args[1])))
	})
}

// maxPattern keeps the compiling of a pattern, which cannot be interrupted, short.
const maxPattern = 64 << 10

func patternText(c py.Call, v value.Value) string {
	text := c.NeedText(v)
	if len(text) > maxPattern {
		panic(py.OverLimit.Errorf("a pattern is longer than %d KiB", maxPattern>>10))
	}
	return text
}

// pattern compiles the first argument. ignorecase is the argument at the given position, and multiline the next.
func pattern(c py.Call, ignorecase int) *pyre.Regexp {
	var flags pyre.Flags
	if c.Bool(ignorecase) {
		flags |= pyre.IgnoreCase
	}
	if c.Bool(ignorecase + 1) {
		flags |= pyre.Multiline
	}
	return py.Must(pyre.Compile(patternText(c, c.Args[0]), flags))
}

// groups returns what a match captured, or all of it if the pattern has no groups.
func groups(c py.Call, match *pyre.Match) value.Value {
	if match == nil {
		return nil
	}
	captured := match.Groups[min(1, len(match.Groups)-1):]
	texts := make(value.Tuple, len(captured))
	for i, group := range captured {
		if group.Matched {
			texts[i] = c.Made(value.Str(group.Text))
		}
	}
	return texts
}

// listed reports whether the subject matches any of the globs or regular expressions.
func listed(c py.Call, patterns value.Value) bool {
	if isText(patterns) {
		patterns = value.Tuple{patterns}
	}
	for item := range c.Each(patterns) {
		if target.GlobOrRegexp(patternText(c, item))(c.SelfText()) {
			return true
		}
	}
	return false
}
